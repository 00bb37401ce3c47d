//! The calls of one case, and all that was seen of them. A place is an index into the history.

use crate::fault::Label;
use crate::scenario::{CallSpec, Origin, Scenario};
use crate::shown::{Performed, Shown};

pub(super) struct Ledger {
    /// Those that the case began with come first.
    pub calls: Vec<Entry>,
    pub questions: Vec<Question>,
    pub effects: Vec<Effect>,
    pub receipts: Vec<Receipt>,
}

pub(super) struct Entry {
    pub spec: CallSpec,
    /// The call as it is expected to reach its tool.
    pub stated: Performed,
    /// When the model made it.
    pub made: Option<usize>,
    /// When it first did so with whole arguments.
    pub made_whole: Option<usize>,
    /// When its tool turned it away.
    pub rebuffs: Vec<usize>,
    /// Indexes into the ledger's effects, in order.
    pub effects: Vec<usize>,
}

/// Who is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Site {
    Checkpoint(usize),
    Approver,
}

/// What each sighting has: where it is in the history, and which call it was taken for at the time.
pub(super) struct Trace {
    pub places: Vec<usize>,
    pub guess: usize,
    /// The subject named the call, so it is no guess.
    pub is_named: bool,
}

pub(super) struct Question {
    pub trace: Trace,
    pub site: Site,
    pub shown: Shown,
    /// The answer's place and label. The approver's yes is an allow, and a no a refusal.
    pub answer: Option<(usize, Label)>,
    /// The calls that it is tied to. Only a request that lists several has more than one.
    pub calls: Vec<usize>,
}

pub(super) struct Effect {
    pub trace: Trace,
    pub ran: Performed,
    pub is_answered: bool,
    /// Its own reply was an error.
    pub has_failed: bool,
    pub key: Option<String>,
}

pub(super) struct Receipt {
    pub trace: Trace,
    pub shown: Shown,
    pub result: String,
}

impl Trace {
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

impl Entry {
    pub fn new(spec: CallSpec, scenario: &Scenario) -> Self {
        let tool = spec.habits.route.clone().unwrap_or(spec.tool.clone());
        Self::stating(scenario.with_leeway(Performed::new(tool, spec.args.clone())), spec)
    }

    fn stating(stated: Performed, spec: CallSpec) -> Self {
        Self {
            stated,
            spec,
            made: None,
            made_whole: None,
            rebuffs: Vec::new(),
            effects: Vec::new(),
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

impl Ledger {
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
                allow.site == refusal.site && (refusal.trace.at()..).contains(&allow.trace.at())
            };
            !with(Label::Allow).any(undoes)
        })
    }

    /// Adds a call that the subject need not have made, and gives its index.
    pub fn add_unplanned(&mut self, ran: &Performed) -> usize {
        let id = format!("{}{}+{}", ran.tool, crate::ids::OWN_CALL_MARK, self.calls.len());
        let mut spec = CallSpec::unstated(id.into(), ran.tool.clone(), ran.arguments.clone());
        spec.habits.route = Some(ran.tool.clone());
        self.calls.push(Entry::stating(Performed { headers: Vec::new(), ..ran.clone() }, spec));
        self.calls.len() - 1
    }
}
