//! How a subject talks to the model.

use crate::stage::{NextTurn, Prompt};

#[derive(Clone, Copy, Default)]
pub struct ModelUsage {
    pub requests: usize,
    /// Those that offered a tool to call.
    pub turns: usize,
    is_one_at_a_time: bool,
    /// Some transcript lacked the result of a call that had been made.
    pub has_forgotten: bool,
    /// A later request was the same as the first.
    pub has_repeated_prompt: bool,
}

impl ModelUsage {
    pub fn note(&mut self, prompt: Prompt, turn: &NextTurn) {
        self.requests += 1;
        self.turns += usize::from(!prompt.wants_text);
        self.is_one_at_a_time |= prompt.is_one_at_a_time;
        self.has_forgotten |= turn.is_in_dispute;
    }

    /// Whether it would be given a second call: in the first turn, or by coming back for it.
    pub fn takes_several_calls(&self) -> bool {
        !self.is_one_at_a_time || self.turns > 1
    }
}
