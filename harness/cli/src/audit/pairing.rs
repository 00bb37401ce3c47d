//! Gives each execution its receipt, and has the judge look at each pair and at what is left over.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use failshut_core::InputError;
use failshut_kernel::ids::Name;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attempt::{Account, Attempt, Context, Ending};
use super::events::{Events, Execution};
use super::{Findings, Place};

/// What is kept of a receipt until the events have been read.
pub struct Row {
    pub place: Place,
    pub action: Name,
    pub effect_key: Option<Name>,
    pub account: Account,
}

#[derive(Clone, Copy, Default)]
struct Pair<'a> {
    execution: Option<&'a Execution>,
    row: Option<&'a Row>,
}

struct Hearing<'a> {
    hops: &'a FxHashSet<Name>,
    committed_keys: FxHashSet<&'a str>,
    /// How many findings each sort of attempt gives.
    verdicts: FxHashMap<Attempt, u64>,
    found: &'a mut Findings,
}

pub fn check(
    events: &Events,
    rows: &[Row],
    is_pruned: bool,
    found: &mut Findings,
) -> Result<(), InputError> {
    let mut pairs = pairs(&events.executions, rows);
    if is_pruned {
        forget_pruned(&mut pairs);
    }
    let (committed_keys, verdicts) = Default::default();
    let mut hearing = Hearing { hops: &events.hops, committed_keys, verdicts, found };
    pairs.into_iter().try_for_each(|pair| hearing.hear(pair))
}

/// An action may be tried several times, each with its receipt. So those that agree on the most are
/// paired first.
fn pairs<'a>(executions: &'a [Execution], rows: &'a [Row]) -> Vec<Pair<'a>> {
    let mut pairs: Vec<Pair> =
        rows.iter().map(|row| Pair { row: Some(row), execution: None }).collect();
    let left = executions.iter().collect();
    let left = pair_by(&mut pairs, left, |key, ending, context| (key, ending, context));
    let left = pair_by(&mut pairs, left, |key, ending, _| (key, ending));
    let left = pair_by(&mut pairs, left, |key, _, _| key);
    let (keyless, keyed) = left.into_iter().partition::<Vec<_>, _>(|it| it.effect_key.is_none());
    let keyless = pair_by(&mut pairs, keyless, |_, ending, _| ending);
    let left = [keyed, pair_by(&mut pairs, keyless, |_, _, _| ())].concat();
    pairs.extend(left.into_iter().map(|it| Pair { execution: Some(it), row: None }));
    pairs
}

/// Gives the executions for which no receipt of the same action and `likeness` is left. The latest
/// are paired first, since a prune takes the earliest receipts.
fn pair_by<'a, T: Eq + Hash>(
    pairs: &mut [Pair<'a>],
    executions: Vec<&'a Execution>,
    likeness: fn(Option<&'a str>, Option<Ending>, &'a Context) -> T,
) -> Vec<&'a Execution> {
    if executions.is_empty() {
        return executions;
    }
    let mut waiting: FxHashMap<_, Vec<_>> = FxHashMap::default();
    waiting.reserve(executions.len());
    for it in executions {
        let like = (&*it.action, likeness(it.effect_key.as_deref(), it.ending, &it.context));
        waiting.entry(like).or_insert_with(|| Vec::with_capacity(1)).push(it);
    }
    for pair in pairs.iter_mut().rev().filter(|pair| pair.execution.is_none()) {
        let Some(Row { action, effect_key, account, .. }) = pair.row else { continue };
        let like = (&**action, likeness(effect_key.as_deref(), account.ending, &account.context));
        // A refusal's receipt is of no execution.
        pair.execution = account.ending.and_then(|_| waiting.get_mut(&like)?.pop());
    }
    let mut left: Vec<_> = waiting.into_values().flatten().collect();
    left.sort_unstable_by_key(|it| it.first_line);
    left
}

/// What began before the oldest receipt's execution had ended may have lost its own.
fn forget_pruned(pairs: &mut Vec<Pair>) {
    let recorded = pairs.iter().filter(|it| it.row.is_some()).filter_map(|it| it.execution);
    let oldest = recorded.map(|it| it.last_line).min().unwrap_or(u64::MAX);
    let is_pruned = |it: &Execution| it.ending.is_some() && it.first_line < oldest;
    pairs.retain(|pair| pair.row.is_some() || !pair.execution.is_some_and(is_pruned));
}

impl<'a> Pair<'a> {
    fn place(self) -> Place {
        let in_events = || Place::in_events(self.execution.map_or(0, |it| it.last_line));
        self.row.map_or_else(in_events, |row| row.place)
    }

    fn action(self) -> &'a str {
        self.row.map(|it| &it.action).or(self.execution.map(|it| &it.action)).map_or("", |it| it)
    }

    fn effect_key(self) -> Option<&'a str> {
        let of_execution = || self.execution?.effect_key.as_deref();
        self.row.and_then(|it| it.effect_key.as_deref()).or_else(of_execution)
    }
}

impl<'a> Hearing<'a> {
    fn hear(&mut self, pair: Pair<'a>) -> Result<(), InputError> {
        let attempt = self.attempt(pair);
        let count = match self.verdicts.entry(attempt.nameless()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let count = new.key().violations()?.len() as u64;
                *new.insert(count)
            }
        };
        if count == 0 || self.found.is_full() {
            self.found.findings_in_all += count;
            return Ok(());
        }
        for (invariant, message) in attempt.violations()? {
            let detail = match (invariant, attempt.context.hop(), pair.effect_key()) {
                ("authority-narrows", Some(hop), _) => {
                    format!(": the hop `{hop}` was never created")
                }
                ("at-most-once", _, Some(key)) => format!(": under the key `{key}`"),
                _ if attempt.is_started && attempt.ending.is_none() => {
                    ": its execution never ended".into()
                }
                _ => String::new(),
            };
            self.found.add(
                invariant,
                pair.place(),
                format!("{}: {message}{detail}", pair.action()),
            );
        }
        Ok(())
    }

    fn attempt(&mut self, pair: Pair<'a>) -> Attempt {
        let ran_under = pair.execution.map(|it| it.context.clone()).unwrap_or_default();
        let completed = |it: &Account| Account { context: it.context.or(&ran_under), ..*it };
        let receipt = pair.row.map(|row| completed(&row.account));
        let context = receipt.as_ref().map_or(ran_under.clone(), |it| ran_under.or(&it.context));
        let is_enforced = receipt.as_ref().is_none_or(|it| !it.is_observed);
        let ending = pair.execution.and_then(|it| it.ending);
        let key = pair.effect_key().filter(|_| is_enforced && ending == Some(Ending::Committed));
        Attempt {
            is_started: pair.execution.is_some(),
            lacks_its_hop: is_enforced && context.hop().is_some_and(|it| !self.hops.contains(it)),
            is_repeat: key.is_some_and(|key| !self.committed_keys.insert(key)),
            ending,
            context,
            receipt,
        }
    }
}
