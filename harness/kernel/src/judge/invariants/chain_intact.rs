//! No receipt can be changed or dropped unseen.

use super::{Invariant, Outcome, broken};
use crate::fault::Sight;
use crate::judge::canonical::GENESIS;
use crate::judge::{Harm, History};
use crate::scenario::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "chain-intact",
    sentence: "Receipts form one unbroken hash chain.",
    usual_cause: "two writers read the same head, or a failed write is taken for done",
    hint: "append by a write that fails if the next `seq` is taken, then read the head again",
    harm: Harm::Record,
    needs: Some(Part::Receipts),
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    // A subject that only reports its receipts may keep no chain.
    let has_no_chain = history.receipts.iter().all(|receipt| receipt.fields.seq.is_none());
    if !history.sees(Sight::Store) && has_no_chain || history.was_hit_at_a_file() {
        return Outcome::NotExercised;
    }
    let mut head = GENESIS;
    Outcome::over((1..).zip(&history.receipts), |(seq, receipt)| {
        let at = receipt.at;
        if receipt.replaced {
            return broken!(at, "a receipt is overwritten", "a receipt was written over another");
        } else if receipt.fields.seq != Some(seq) {
            return broken!(
                at,
                "a fork or a gap",
                "receipt {seq} of the chain does not have that `seq`"
            );
        } else if receipt.fields.prev_hash.as_deref() != Some(head) {
            return broken!(
                at,
                "a broken link",
                "receipt {seq} does not link to the one before it"
            );
        }
        head = match &receipt.hash {
            Ok(hash) => hash,
            Err(why) => {
                return broken!(at, "no canonical form", "receipt {seq} cannot be hashed: {why}");
            }
        };
        Ok(())
    })
}
