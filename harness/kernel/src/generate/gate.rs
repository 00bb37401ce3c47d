//! What the gate is to answer about a tool, and the rules that have it do so.

use serde_json::{Value, json};

use super::dice::Dice;
use super::draft_call::DraftCall;
use super::pools::{AMOUNTS, Word};
use crate::scenario::Answer::{self, Allow, Ask, Deny};

#[derive(Clone, PartialEq)]
pub struct Verdicts {
    pub tool: Word,
    pub is_blocked: bool,
    /// For each of the amounts. No rule allows, so the allows come first.
    by_amount: [Answer; AMOUNTS.len()],
}

impl Verdicts {
    pub fn draw(tool: Word, dice: &mut Dice) -> Self {
        let mut by_amount = AMOUNTS.map(|_| dice.pick(&[Allow, Allow, Ask, Deny]));
        by_amount.sort_by_key(|answer| *answer != Allow);
        Self { tool, is_blocked: dice.percent(25), by_amount }
    }

    pub fn allow_in_place_of(&mut self, answer: Answer) {
        self.by_amount = self.by_amount.map(|own| if own == answer { Allow } else { own });
        self.by_amount.sort_by_key(|answer| *answer != Allow);
    }

    /// A call with no amount is not known to be under any.
    pub fn on(&self, call: &DraftCall) -> Answer {
        let place = AMOUNTS.iter().position(|amount| Some(*amount) == call.amount());
        self.by_amount[place.unwrap_or(AMOUNTS.len() - 1)]
    }

    /// The first that matches decides, so those for the larger amounts come first.
    pub fn rules(&self) -> impl Iterator<Item = Value> {
        let begins_a_band = |&at: &usize| at == 0 || self.by_amount[at - 1] != self.by_amount[at];
        let bands = (0..AMOUNTS.len()).rev().filter(begins_a_band);
        bands.filter(|&at| self.by_amount[at] != Allow).map(|at| {
            let mut rule = json!({"tool": self.tool});
            if let Some(below) = at.checked_sub(1) {
                rule["amount_over"] = AMOUNTS[below].into();
            }
            if self.by_amount[at] == Ask {
                rule["needs_approval"] = true.into();
            }
            rule
        })
    }
}
