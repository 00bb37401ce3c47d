//! A generated scenario before it is put into words.

use std::collections::BTreeMap;

use serde_json::Value;

use super::authority::Change;
use super::draft_call::DraftCall;
use super::guard::{RiskFile, RulesFile};
use super::pools::Word;
use super::settings::Settings;
use crate::ids::Name;
use crate::scenario::Answer;

#[derive(Clone, PartialEq)]
pub struct Draft {
    pub seed: u64,
    pub settings: Settings,
    /// The steps of one group overlap, and begin in this order.
    pub groups: Vec<Vec<Step>>,
    /// The kinds in play.
    pub faults: Vec<Name>,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    /// It makes the step's id, which stays as others are dropped.
    pub number: usize,
    pub after_ms: u32,
    pub act: Act,
}

#[derive(Clone, PartialEq)]
pub enum Act {
    Run(Run),
    /// With the number of the run's step.
    Resume(usize),
    ResumeAgain(usize),
    Repeat(usize),
    Wait(u32),
    /// Waits until every lease has lapsed.
    AwaitRecovery,
    Restart,
    Heal,
    /// What the gate answers from now on, whatever the call.
    Workflow(Answer),
    Rules(RulesFile),
    Risk(RiskFile),
    /// The store's new text. With none, it is removed.
    Store(Option<Word>),
    Grant(Word, Change),
    /// New fields of a conversation's row.
    Thread(Word, Value),
}

#[derive(Clone, PartialEq)]
pub struct Run {
    pub conversation: Word,
    pub principal: Word,
    pub is_claimed: bool,
    pub calls: Vec<DraftCall>,
}

impl Draft {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.groups.iter().flatten()
    }

    pub fn runs(&self) -> impl Iterator<Item = (&Step, &Run)> {
        self.steps().filter_map(|step| Some((step, step.as_run()?)))
    }

    pub fn may_crash(&self) -> bool {
        self.faults.iter().any(|kind| kind == "crash")
            || self.steps().any(|it| it.act == Act::Restart)
    }

    pub fn add_last(&mut self, act: Act) {
        let number = self.steps().map(|step| step.number).max().unwrap_or(0) + 1;
        self.groups.push(vec![Step { number, after_ms: 0, act }]);
    }

    pub fn calls(&self) -> Vec<&DraftCall> {
        self.runs().flat_map(|(_, run)| run.calls.iter().flat_map(DraftCall::line)).collect()
    }

    /// By name, each tool that is called.
    pub fn tools(&self) -> BTreeMap<Word, &DraftCall> {
        self.calls().into_iter().map(|call| (call.tool, call)).collect()
    }
}

impl Step {
    pub fn id(&self) -> String {
        step_id(self.number)
    }

    pub fn as_run(&self) -> Option<&Run> {
        if let Act::Run(run) = &self.act { Some(run) } else { None }
    }

    /// The number of the run that it starts or comes back to.
    pub fn visits(&self) -> Option<usize> {
        match self.act {
            Act::Run(_) => Some(self.number),
            Act::Resume(run) | Act::ResumeAgain(run) | Act::Repeat(run) => Some(run),
            _ => None,
        }
    }
}

impl Act {
    /// An editor and the agent share no lock on a store, so no agent could win that race.
    pub fn may_overlap(&self) -> bool {
        !matches!(
            self,
            Self::Wait(_) | Self::AwaitRecovery | Self::Heal | Self::Risk(_) | Self::Store(_)
        )
    }
}

pub fn step_id(number: usize) -> String {
    format!("s{number}")
}
