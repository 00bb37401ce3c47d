//! Ties each receipt to its call, so that receipts are counted against effects call by call.

use std::cmp::Reverse;

use crate::attribution::log::{CallLog, Level, Receipt};

impl CallLog {
    /// The call of each receipt.
    pub fn tie_receipts(&self) -> Vec<usize> {
        let mut calls = Vec::new();
        for receipt in &self.receipts {
            let refs = &receipt.refs;
            calls.push(if refs.is_named { refs.guess } else { self.call_of(receipt, &calls) });
        }
        calls
    }

    /// It goes to a call that lacks one, unless it is plainly about another.
    fn call_of(&self, receipt: &Receipt, earlier: &[usize]) -> usize {
        let fit = |call| self.fit(&receipt.shown, call);
        let is_whole_for_any = self.indexes().any(|call| fit(call).level == Level::Whole);
        // A call of several requests has one receipt.
        let is_apart =
            |&call: &usize| self.calls[call].step_of.is_none_or(|it| !self.calls[it].has_run());
        let best = self.indexes().filter(is_apart).max_by_key(|&call| {
            let may_be = !(is_whole_for_any && fit(call).conflicts());
            let had = earlier.iter().filter(|other| **other == call).count();
            (may_be, self.need(receipt, call, had), fit(call), Reverse(call))
        });
        best.unwrap_or_default()
    }

    fn need(&self, receipt: &Receipt, call: usize, had: usize) -> Need {
        let mut before = self.attempts(call).filter(|(at, _)| (..receipt.refs.at()).contains(at));
        let says_it_ran = ["committed", "observed", "ambiguous"].contains(&receipt.result.as_str());
        match before.nth(had) {
            Some((_, is_answered))
                if says_it_ran && is_answered != (receipt.result == "ambiguous") =>
            {
                Need::Suits
            }
            Some(_) => Need::LacksOne,
            None if had == 0 && !says_it_ran && !self.calls[call].has_run() => Need::Suits,
            None if self.calls[call].has_run() => Need::HasRun,
            None => Need::Nothing,
        }
    }

    /// When the call went to its tool, and whether that then said that it had acted.
    fn attempts(&self, call: usize) -> impl Iterator<Item = (usize, bool)> {
        let entry = &self.calls[call];
        let effects = entry.effects.iter().map(|&effect| &self.effects[effect]);
        let mut all: Vec<_> = effects.map(|it| (it.refs.at(), it.is_answered)).collect();
        all.extend(entry.rejections.iter().map(|&at| (at, false)));
        all.sort_unstable();
        all.into_iter()
    }
}

/// How much a call is in need of a receipt.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    HasRun,
    LacksOne,
    /// It lacks one that says just what this one does.
    Suits,
}
