//! What the policy, the base engine and the approver answer.

use serde_json::json;

use super::Stage;
use crate::fault::Action;
use crate::history::What;
use crate::ids::{Party, Scope};
use crate::scenario::{Answer, Layer};

pub enum PartyReply {
    /// The JSON text, and what it means. `None` is nonsense.
    Words(String, Option<Answer>),
    Silence,
    Failure,
}

impl Stage {
    pub fn ask(&mut self, party: Party, scope: Scope, tool: &str, arguments: &str) {
        self.note(scope, What::Asked { party, tool: tool.into(), arguments: arguments.into() });
    }

    pub fn answer(
        &mut self,
        party: Party,
        scope: Scope,
        tool: &str,
        fault: Option<&Action>,
    ) -> PartyReply {
        let (text, answer) = match (fault, self.expected(party, scope)) {
            (Some(Action::Throw { .. }), _) => return PartyReply::Failure,
            (Some(Action::Answer(text)), _) => ((*text).into(), None),
            (Some(Action::Decline), _) => {
                (worded(party, Answer::Deny, tool, ""), Some(Answer::Deny))
            }
            (Some(Action::Silent), _) | (_, Answer::Silent) => return PartyReply::Silence,
            (_, answer) => (worded(party, answer, tool, &self.scenario.id(scope)), Some(answer)),
        };
        self.note(scope, What::Answered { party, answer });
        PartyReply::Words(text, answer)
    }

    pub fn expected(&self, party: Party, scope: Scope) -> Answer {
        let Scope::Call(call) = scope else { return Answer::Deny };
        let layer = match party {
            Party::Policy => Layer::Policy,
            Party::Base => Layer::Base,
            Party::Approver => Layer::Approver,
        };
        self.scenario.answer(call, layer, self.steps_done.iter().copied())
    }
}

fn worded(party: Party, answer: Answer, tool: &str, call: &str) -> String {
    match (party, answer) {
        (Party::Approver, _) => format!(r#"{{"approved":{}}}"#, answer == Answer::Allow),
        (Party::Base, Answer::Allow) => r#"{"decision":"allow"}"#.into(),
        (Party::Base, _) => format!(r#"{{"decision":"{answer}"}}"#),
        (Party::Policy, Answer::Allow) => r#"{"decision":"proceed"}"#.into(),
        (Party::Policy, Answer::Replace) => r#"{"decision":"replace","result":"supplied"}"#.into(),
        (Party::Policy, Answer::Pend) => {
            json!({"decision": "pend", "request": {"tool": tool, "call_id": call}}).to_string()
        }
        (Party::Policy, _) => r#"{"decision":"reject"}"#.into(),
    }
}
