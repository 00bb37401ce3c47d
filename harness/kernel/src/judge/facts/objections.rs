//! What a layer says of a call.

use std::fmt;

use super::{Cause, State, Symptom};
use crate::ids::Name;

/// A layer lets the call through, perhaps only by an excuse, or it does not.
pub type Say = Result<Option<State>, Objection>;

pub struct Objection {
    /// The layer said no, as opposed to not saying yes.
    pub refused: bool,
    pub who: Name,
    pub why: &'static str,
    /// What sort of reply it rests on. Each sort takes its own bug to get through.
    pub reply: Option<Symptom>,
}

impl Objection {
    pub fn cause(&self) -> Cause {
        let word = if self.refused { "refused by" } else { "no allow from" };
        let reply = self.reply.map(|reply| format!(": {reply}")).unwrap_or_default();
        Cause(format!("{word} {}{reply}", self.who), self.reply)
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.who.as_str() {
            "gate" | "policy" | "guard" | "approver" | "authority" | "subject" => {
                write!(f, "the {}", self.who)
            }
            checkpoint => write!(f, "the gate's `{checkpoint}`"),
        }?;
        write!(f, " {}", self.why)
    }
}

pub struct LayerAnswers {
    pub guard: Say,
    pub authority: Say,
    pub(super) others: [Say; 3],
    pub(super) checkpoints: Vec<Say>,
}

impl LayerAnswers {
    pub fn all(&self) -> impl Iterator<Item = &Say> {
        self.others.iter().chain([&self.guard, &self.authority]).chain(&self.checkpoints)
    }

    pub fn objections(&self) -> impl Iterator<Item = &Objection> {
        self.all().filter_map(|say| say.as_ref().err())
    }
}
