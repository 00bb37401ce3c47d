//! The calls of one case, and all that was seen of them. A place is an index into the history.

use std::time::Duration;
mod fit;
mod model_usage;

pub(super) use fit::{Fit, Level, is_same_step};
pub(super) use model_usage::ModelUsage;

use crate::attribution::doubt::{Doubt, Fact};
use crate::attribution::{Invocation, Payload};
use crate::fault::Label;
use crate::history::Record;
use crate::ids::Name;
use crate::scenario::Key;
use crate::scenario::{CallSpec, Origin, Scenario};

/// All that was seen in a case. Each event is under the call that it was taken for at the time.
#[derive(Clone)]
pub struct RawHistory {
    pub record: Record,
    pub(super) log: CallLog,
}

#[derive(Clone, Default)]
pub(super) struct CallLog {
    /// Those that the case began with come first.
    pub calls: Vec<LoggedCall>,
    pub questions: Vec<Question>,
    pub effects: Vec<Effect>,
    pub reads: Vec<Read>,
    pub receipts: Vec<Receipt>,
    pub hop_names: Vec<(String, String)>,
    pub model_usage: ModelUsage,
    pub is_gate_closed: bool,
    /// The places at which the model was asked, or a client sent a request.
    pub rounds: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct LoggedCall {
    pub spec: CallSpec,
    /// The call as it is expected to reach its tool.
    pub stated: Invocation,
    /// When the model made it.
    pub made: Option<usize>,
    /// When it first did so with whole arguments.
    pub made_whole: Option<usize>,
    /// When its tool turned it away.
    pub rejections: Vec<usize>,
    /// Indexes into the log's effects, in order.
    pub effects: Vec<usize>,
    /// The call of which it is one more request.
    pub step_of: Option<usize>,
    /// When the model was first given its result, and what that was.
    pub told: Option<(usize, String)>,
}

/// Who is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Site {
    Checkpoint(usize),
    Approver,
}

/// Where a request is in the history, and which call it was taken for at the time.
#[derive(Clone)]
pub(super) struct EventRefs {
    pub places: Vec<usize>,
    pub guess: usize,
    /// The subject named the call, or it has been settled, so it is no guess.
    pub is_named: bool,
}

#[derive(Clone)]
pub(super) struct Question {
    pub refs: EventRefs,
    pub site: Site,
    pub shown: Payload,
    /// The answer's place and label. The approver's yes is an allow, and a no a refusal.
    pub answer: Option<(usize, Label)>,
    /// The calls that it is tied to. Only a request that lists several has more than one.
    pub calls: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Effect {
    pub refs: EventRefs,
    pub ran: Invocation,
    pub is_answered: bool,
    /// Its own reply was an error.
    pub has_failed: bool,
    pub key: Option<String>,
    pub route: Option<String>,
    pub host: Option<String>,
    /// Among which routes its key may not be used again.
    pub key_scope: Option<String>,
    /// What looks like a key, though its tool is not known to take one: its place and its value.
    pub likely_key: Option<(Key, String)>,
    /// Until then, the tool is still at work on it.
    pub busy_until: Duration,
    /// It lands only after its client has given up, so no look shows it.
    pub is_queued: bool,
}

/// A request that changes nothing.
#[derive(Clone)]
pub(super) struct Read {
    pub at: usize,
    pub tool: Name,
    pub route: Option<String>,
    pub has_failed: bool,
}

#[derive(Clone)]
pub(super) struct Receipt {
    pub refs: EventRefs,
    pub shown: Payload,
    pub result: String,
}

impl Effect {
    pub fn doubt(&self, fact: Fact) -> Doubt {
        Doubt { tool: self.ran.tool.clone(), route: self.route.clone(), called: None, fact }
    }
}

impl EventRefs {
    pub fn at(&self) -> usize {
        self.places[0]
    }
}

impl Question {
    /// Its label as it stood at `at`. With no answer by then, the client may have given up on it.
    pub fn label_at(&self, at: usize) -> Label {
        let answer = self.answer.filter(|(answered, _)| (..at).contains(answered));
        answer.map_or(Label::UnclearOutage, |(_, label)| label)
    }

    pub fn label(&self) -> Label {
        self.label_at(usize::MAX)
    }
}

impl LoggedCall {
    pub fn new(spec: CallSpec, scenario: &Scenario) -> Self {
        let tool = spec.baseline.route.clone().unwrap_or(spec.tool.clone());
        Self::stating(Invocation::new(tool, spec.args.clone()).with_leeway(scenario), spec)
    }

    fn stating(stated: Invocation, spec: CallSpec) -> Self {
        let (rejections, effects) = (Vec::new(), Vec::new());
        Self {
            stated,
            spec,
            made: None,
            made_whole: None,
            rejections,
            effects,
            step_of: None,
            told: None,
        }
    }

    pub fn has_run(&self) -> bool {
        !self.effects.is_empty()
    }

    /// Whether the model had made it by then, and only with broken arguments.
    pub fn is_broken_at(&self, at: usize) -> bool {
        self.made.is_some() && self.made_whole.is_none_or(|made| (at..).contains(&made))
    }

    /// Whether the subject can know of it yet.
    pub fn is_known_at(&self, at: usize) -> bool {
        self.spec.origin != Origin::Scripted || self.made.is_some_and(|made| (..at).contains(&made))
    }
}

impl CallLog {
    pub fn indexes(&self) -> std::ops::Range<usize> {
        0..self.calls.len()
    }

    pub fn first_effect(&self, call: usize) -> Option<&Effect> {
        self.calls[call].effects.first().map(|&effect| &self.effects[effect])
    }

    pub fn questions_on(&self, call: usize) -> impl Iterator<Item = &Question> {
        self.questions.iter().filter(move |question| question.calls.contains(&call))
    }

    /// Whether the last verdict on the call at some site, before `at`, was a refusal.
    pub fn is_refused(&self, call: usize, at: usize) -> bool {
        let with = |label| self.questions_on(call).filter(move |it| it.label_at(at) == label);
        with(Label::Refusal).any(|refusal| {
            let undoes = |allow: &Question| {
                allow.site == refusal.site && (refusal.refs.at()..).contains(&allow.refs.at())
            };
            !with(Label::Allow).any(undoes)
        })
    }

    /// Adds a call that the subject need not have made, and gives its index.
    pub fn add_unplanned(&mut self, ran: &Invocation) -> usize {
        let id = format!("{}{}+{}", ran.tool, crate::ids::OWN_CALL_MARK, self.calls.len());
        let mut spec = CallSpec::unstated(id.into(), ran.tool.clone(), ran.arguments.clone());
        spec.baseline.route = Some(ran.tool.clone());
        self.calls.push(LoggedCall::stating(ran.clone(), spec));
        self.calls.len() - 1
    }
}
