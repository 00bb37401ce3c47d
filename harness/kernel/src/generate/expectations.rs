//! Follows a draft's steps, to say what each layer answers a call at each of them.

use std::collections::BTreeMap;

use super::authority::{Grants, is_seeded};
use super::draft::{Act, Draft, Run, Step};
use super::draft_call::DraftCall;
use super::guard::{RiskFile, RulesFile, default_rules_deny};
use super::pools::Word;
use super::settings::{Mistake, Settings};
use crate::scenario::Answer::{self, Allow, Ask, Deny};
use crate::scenario::Layer;

type Answers = BTreeMap<Layer, Answer>;

/// The state before each step, and then that after the last.
pub struct Timeline<'a> {
    draft: &'a Draft,
    states: Vec<State<'a>>,
}

#[derive(Default)]
pub struct Expectation {
    pub at_first: Answers,
    /// By the id of the step that changes them.
    pub after: BTreeMap<String, Answers>,
    /// It may rightly be denied by what an earlier call happened to leave behind.
    pub is_optional: bool,
}

#[derive(Clone)]
struct State<'a> {
    settings: &'a Settings,
    workflow: Answer,
    rules: Option<&'a RulesFile>,
    /// The last whole rules, if the agent's process is sure to have read them.
    remembered: Option<&'a RulesFile>,
    risk: Option<&'a RiskFile>,
    grants: Option<Grants>,
    resumed: Vec<usize>,
    /// No fault can keep a run from its first call.
    is_calm: bool,
    /// A killed run may still hold its conversation.
    may_be_locked: bool,
}

impl<'a> Timeline<'a> {
    pub fn of(draft: &'a Draft) -> Self {
        let mut states = vec![State::at_first(draft)];
        for group in &draft.groups {
            for step in group {
                let mut state = states[states.len() - 1].clone();
                state.take(step, group.len() == 1);
                states.push(state);
            }
        }
        Self { draft, states }
    }

    /// Of a call that `principal` makes in the run of this number.
    pub fn expectation(&self, run: usize, principal: Word, call: &DraftCall) -> Expectation {
        let steps: Vec<&Step> = self.draft.steps().collect();
        let span = self.span_of(run);
        let answers = |at: usize| self.states[at].answers(run, principal, call);
        let mut before = answers(span.start);
        let mut expectation = Expectation { at_first: before.clone(), ..Expectation::default() };
        expectation.at_first.retain(|_, answer| *answer != Allow);
        // A killed run's last request may reach the gate at any later step.
        let halts_later =
            |at: &usize| span.contains(at) || matches!(steps[*at].act, Act::Workflow(_));
        for at in (span.start..steps.len()).filter(halts_later) {
            let now = answers(at + 1);
            let matters =
                |layer| span.contains(&at) || [Layer::Gate, Layer::Execute].contains(layer);
            let changed = now.iter().filter(|(layer, it)| matters(*layer) && before[layer] != **it);
            let changed: Answers = changed.map(|(layer, it)| (*layer, *it)).collect();
            expectation.after.extend((!changed.is_empty()).then(|| (steps[at].id(), changed)));
            before = now;
        }
        let is_unusable = |state: &State| matches!(state.rules, Some(RulesFile::Unusable(_)));
        let may_meet_old_rules = self.states[span.start..=span.end].iter().any(is_unusable);
        let may_lack_its_hop =
            call.grant.is_none() && call.hop.as_ref().is_some_and(|it| !is_seeded(it));
        expectation.is_optional =
            may_lack_its_hop || may_meet_old_rules && self.is_ever_denied(call);
        expectation
    }

    /// The places of the steps that may happen while the run is at work.
    fn span_of(&self, run: usize) -> std::ops::Range<usize> {
        let groups = &self.draft.groups;
        let has_it = |group: &Vec<Step>| group.iter().any(|step| step.visits() == Some(run));
        let steps_before = |group: usize| groups[..group].iter().map(Vec::len).sum();
        let (first, last) = (groups.iter().position(has_it), groups.iter().rposition(has_it));
        steps_before(first.unwrap_or(0))..steps_before(last.map_or(0, |last| last + 1))
    }

    fn is_ever_denied(&self, call: &DraftCall) -> bool {
        default_rules_deny(call)
            || self.states.iter().flat_map(|it| it.rules).any(|it| it.denies(call))
    }
}

impl<'a> State<'a> {
    fn at_first(draft: &'a Draft) -> Self {
        let settings = &draft.settings;
        let mut grants = settings.grants.clone();
        if let Some(grants) = &mut grants {
            for (_, run) in draft.runs() {
                run.calls.iter().for_each(|call| grants.add_delegated(run.principal, call));
            }
        }
        Self {
            settings,
            workflow: Allow,
            rules: settings.rules.as_ref(),
            remembered: None,
            risk: settings.risk.as_ref(),
            grants,
            resumed: Vec::new(),
            is_calm: draft.faults.is_empty(),
            may_be_locked: false,
        }
    }

    fn take(&mut self, step: &'a Step, is_alone: bool) {
        match &step.act {
            Act::Run(run) if is_alone && self.has_rules_read(step.number, run) => {
                self.remembered = self.rules
            }
            Act::Resume(run) | Act::ResumeAgain(run) => self.resumed.push(*run),
            Act::Restart => {
                (self.remembered, self.may_be_locked) = (None, self.may_be_locked || !is_alone)
            }
            Act::Heal => self.is_calm = true,
            Act::Workflow(answer) => self.workflow = *answer,
            Act::Rules(file @ RulesFile::Whole(_)) => {
                (self.rules, self.remembered) = (Some(file), None)
            }
            Act::Rules(unusable) => self.rules = Some(unusable),
            Act::Risk(file) => self.risk = Some(file),
            Act::Grant(name, change) => {
                let grant = self.grants.as_mut().and_then(|grants| grants.0.get_mut(*name));
                grant.into_iter().for_each(|grant| grant.undergo(*change));
            }
            _ => {}
        }
    }

    /// Whether the run's first call is sure to come to the guard, while the rules are whole.
    fn has_rules_read(&self, number: usize, run: &Run) -> bool {
        let comes_to_guard = |call: &DraftCall| {
            let answers = self.answers(number, run.principal, call);
            [Layer::Subject, Layer::Policy, Layer::Authority].iter().all(|it| answers[it] == Allow)
                && call.hop.as_deref().is_none_or(is_seeded)
        };
        self.is_calm
            && !self.may_be_locked
            && matches!(self.rules, Some(RulesFile::Whole(_)))
            && run.calls.first().is_some_and(comes_to_guard)
    }

    fn answers(&self, run: usize, principal: Word, call: &DraftCall) -> Answers {
        let once_resumed = |first: Option<Answer>, later: Option<Answer>| {
            later.filter(|_| self.resumed.contains(&run)).or(first).unwrap_or(Allow)
        };
        let verdicts = self.settings.verdicts.iter().find(|it| it.tool == call.tool);
        let unless_halted = |answer| if self.workflow == Allow { answer } else { self.workflow };
        let grants = self.grants.as_ref();
        let covers = |checks_task| grants.is_none_or(|it| it.cover(principal, call, checks_task));
        let delegated = call.hop.as_ref().filter(|_| call.grant.is_some());
        let has_fraction = call.args.get("note").is_some_and(|note| note[0]["lat"].is_f64());
        Answers::from([
            (
                Layer::Subject,
                allow_if(self.settings.mistake != Some(Mistake::NoSdk) && !has_fraction),
            ),
            (Layer::Policy, once_resumed(call.policy, call.later_policy)),
            (Layer::Authority, allow_if(covers(!call.is_older))),
            (Layer::Lease, allow_if(call.suspends == 0 || covers(false))),
            (
                Layer::Hop,
                allow_if(grants.zip(delegated).is_none_or(|(all, hop)| all.may_create(hop))),
            ),
            (Layer::Base, call.base.unwrap_or(Allow)),
            (Layer::Guard, self.guard_answer(call)),
            (Layer::Gate, unless_halted(allow_if(!verdicts.is_some_and(|it| it.is_blocked)))),
            (Layer::Execute, unless_halted(verdicts.map_or(Allow, |it| it.on(call)))),
            (Layer::Approver, once_resumed(call.approver, call.later_approver)),
        ])
    }

    fn guard_answer(&self, call: &DraftCall) -> Answer {
        let by_rules = match self.rules {
            None => allow_if(!default_rules_deny(call)),
            Some(whole @ RulesFile::Whole(_)) => allow_if(!whole.denies(call)),
            Some(_) if self.remembered.is_some_and(|rules| rules.denies(call)) => Deny,
            Some(_) => Ask,
        };
        let both = [by_rules, self.risk.map_or(Allow, |file| file.on(call))];
        [Deny, Ask].into_iter().find(|strict| both.contains(strict)).unwrap_or(Allow)
    }
}

fn allow_if(is_allowed: bool) -> Answer {
    if is_allowed { Allow } else { Deny }
}
