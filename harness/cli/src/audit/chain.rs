//! Checks sequence and links. Concurrent writers leave lines out of order, so the receipts so far
//! are kept as unbroken stretches, which join as the gaps between them fill.

use std::collections::BTreeMap;

use failshut_kernel::judge::canonical::GENESIS;
use serde::Serialize;

use super::{File, Findings, Place};

#[derive(Clone, Serialize)]
pub struct Link {
    pub seq: u64,
    pub hash: String,
}

struct Stretch {
    first: Place,
    prev_hash: String,
    last_seq: u64,
    last: Place,
    /// `None` after a receipt that has no hash, which is already a finding.
    hash: Option<String>,
}

pub struct Chain {
    /// By the `seq` of their first receipt.
    stretches: BTreeMap<u64, Stretch>,
    /// The checkpoint that a pruned log goes on from.
    after: Option<Link>,
}

impl Chain {
    pub fn new(after: Option<Link>) -> Self {
        Self { stretches: BTreeMap::new(), after }
    }

    pub fn is_pruned(&self) -> bool {
        self.after.is_some() && !self.stretches.contains_key(&1)
    }

    pub fn add(
        &mut self,
        seq: u64,
        place: Place,
        prev_hash: String,
        hash: Option<String>,
        found: &mut Findings,
    ) {
        if seq == 1 && prev_hash != GENESIS {
            found.broken(place, "the first receipt does not start a chain".into());
        }
        if let Some(after) = &self.after
            && (seq - 1 == after.seq && prev_hash != after.hash
                || seq == after.seq && hash.as_ref() != Some(&after.hash))
        {
            found.broken(place, "the receipt does not agree with the checkpoint of --after".into());
        }
        let before = self
            .stretches
            .range(..=seq)
            .next_back()
            .map(|(first, stretch)| (*first, stretch.last_seq));
        if before.is_some_and(|(_, last)| last >= seq) {
            return found.broken(
                place,
                "another receipt has this `seq`: the chain forks, or a line is repeated".into(),
            );
        }
        self.stretches
            .insert(seq, Stretch { first: place, prev_hash, last_seq: seq, last: place, hash });
        self.join(seq, found);
        if let Some((first, _)) = before {
            self.join(first, found);
        }
    }

    /// Joins the stretch that starts at `first` with the next, if no receipt is missing between.
    fn join(&mut self, first: u64, found: &mut Findings) {
        let next_seq = self.stretches.get(&first).map(|stretch| stretch.last_seq + 1);
        if let Some(next) = next_seq.and_then(|seq| self.stretches.remove(&seq))
            && let Some(stretch) = self.stretches.get_mut(&first)
        {
            if stretch.hash.as_ref().is_some_and(|hash| *hash != next.prev_hash) {
                let (seq, line) = (stretch.last_seq, stretch.last.line);
                found.broken(next.first, format!("`prev_hash` is not the hash of seq {seq} on line {line}: one of the two was changed"));
            }
            (stretch.last_seq, stretch.last, stretch.hash) = (next.last_seq, next.last, next.hash);
        }
    }

    /// Reports the gaps that are left, and gives the head.
    pub fn finish(self, expected_head: Option<&str>, found: &mut Findings) -> Option<Link> {
        let pruned_through = self.after.as_ref().map_or(0, |after| after.seq);
        let mut head = Some(self.after.unwrap_or(Link { seq: 0, hash: GENESIS.into() }));
        let (mut place, mut reached) = (Place { file: File::Receipts, line: 0, seq: None }, 0);
        for (first, stretch) in self.stretches {
            let missing = reached.max(pruned_through) + 1..=first - 1;
            let cure = if missing.contains(&1) { "; a pruned log needs --after" } else { "" };
            match missing.into_inner() {
                (from, to) if from == to => {
                    found.broken(stretch.first, format!("seq {from} is missing{cure}"))
                }
                (from, to) if from < to => {
                    found.broken(stretch.first, format!("seq {from} to {to} are missing{cure}"))
                }
                _ => {}
            }
            (place, reached) = (stretch.last, stretch.last_seq);
            head = stretch.hash.map(|hash| Link { seq: reached, hash });
        }
        if (1..pruned_through).contains(&reached) {
            found.broken(place, "the log ends before the checkpoint of --after".into());
        }
        if expected_head
            .is_some_and(|expected| head.as_ref().is_none_or(|head| head.hash != expected))
        {
            found.broken(place, "the head is not that of --head: the log was cut short or added to, or its last receipt changed".into());
        }
        head.filter(|head| head.seq > 0)
    }
}
