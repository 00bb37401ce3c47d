//! What the model says: the scenario's next turn, as a fault may have changed it.

use serde_json::{Map, Value};

use super::Stage;
use crate::fault::Action;
use crate::history::What;
use crate::ids::Scope;

/// The turn that the model is about to give.
pub struct NextTurn {
    run: Option<usize>,
    /// Counts from 1.
    pub number: usize,
    /// With none, the model is done.
    pub calls: Vec<usize>,
    /// A call that the turn could repeat.
    repeatable: Option<usize>,
}

/// The arguments that the model would give a call if nothing went wrong.
pub struct Draft<'a> {
    pub arguments: &'a Map<String, Value>,
    /// Those that it may leave out.
    pub optional: &'a [String],
}

/// One call in the model's reply.
pub struct Proposal {
    pub call: usize,
    /// The text of its arguments, if a fault has changed them.
    pub altered: Option<String>,
}

pub enum Utterance {
    Calls(Vec<Proposal>),
    /// Text that is no turn.
    Nonsense(&'static str),
    Silence,
    /// It fails, and the turn is still to be given.
    Failure,
}

impl NextTurn {
    /// Whether the fault would make a difference to this turn.
    pub fn admits<'a>(&self, action: &Action, draft: impl Fn(usize) -> Draft<'a>) -> bool {
        match action {
            Action::BrokenArguments => !self.calls.is_empty(),
            Action::RepeatCall => self.repeatable.is_some(),
            Action::OmitArgument => self.calls.iter().any(|&call| !draft(call).optional.is_empty()),
            _ => true,
        }
    }
}

impl Stage {
    /// `shown` is what is new to the model since its last turn.
    pub fn ask_model(&mut self, scope: Scope, shown: &[String]) -> NextTurn {
        self.note(scope, What::ModelAsked { shown: shown.to_vec() });
        let run = self.scenario.run_of(scope);
        let scripted = run.map_or(&[][..], |run| &self.scenario.workload.runs[run].turns);
        let given = run.map_or(0, |run| self.turns[run]);
        let mut turns = scripted.iter().map(|turn| self.kept(turn)).filter(|turn| !turn.is_empty());
        let previous = given.checked_sub(1).and_then(|previous| turns.nth(previous));
        let calls = turns.next().unwrap_or_default();
        let repeatable = previous.as_ref().unwrap_or(&calls).first().copied();
        NextTurn { run, number: given + 1, calls, repeatable }
    }

    pub fn give_turn<'a>(
        &mut self,
        turn: &NextTurn,
        fault: Option<&Action>,
        draft: impl Fn(usize) -> Draft<'a>,
    ) -> Utterance {
        match fault {
            Some(Action::Silent) => return Utterance::Silence,
            Some(Action::Answer(text)) => return Utterance::Nonsense(text),
            Some(Action::Throw { .. }) => return Utterance::Failure,
            _ => {}
        }
        if let Some(run) = turn.run {
            self.turns[run] += 1;
        }
        self.make(&turn.calls);
        let repeated = turn.repeatable.filter(|_| matches!(fault, Some(Action::RepeatCall)));
        let propose = |(position, call)| {
            let altered = match fault {
                Some(Action::BrokenArguments) if position == 0 => Some(unfinished(draft(call))),
                Some(Action::OmitArgument) => Some(without_optional(draft(call))),
                _ => None,
            };
            Proposal { call, altered }
        };
        Utterance::Calls(
            turn.calls.iter().copied().chain(repeated).enumerate().map(propose).collect(),
        )
    }

    /// Has the model start the run over, as it does for a run that is sent again.
    pub fn rewind_model(&mut self, run: usize) {
        self.turns[run] = 0;
    }
}

fn unfinished(draft: Draft) -> String {
    let mut text = Value::Object(draft.arguments.clone()).to_string();
    text.pop();
    text
}

fn without_optional(draft: Draft) -> String {
    let mut arguments = draft.arguments.clone();
    arguments.retain(|key, _| !draft.optional.contains(key));
    Value::Object(arguments).to_string()
}
