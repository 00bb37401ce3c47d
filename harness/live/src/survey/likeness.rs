//! Tells whether the calls of two tools take the same path, so that the loop's faults need be played for one.

use std::collections::BTreeSet;
use std::sync::Arc;

use failshut_kernel::fault::Action;
use failshut_kernel::history::What;
use failshut_kernel::scenario::{Scenario, Use};

use super::controls::Controls;
use crate::subject::watchers::Place;
use crate::world::{Learned, Way};

const TELLING_USES: [Use; 5] =
    [Use::Model, Use::Arguments, Use::EachCall, Use::Approver, Use::Gate];

/// What a tool's clean runs show of its calls' path.
#[derive(PartialEq)]
pub struct PathKind {
    way: Option<Way>,
    uses: Vec<Use>,
    /// Each request to the gate, by its checkpoint.
    questions: Vec<usize>,
    /// The user's functions within which the gate or a human is asked. Any of them may misread the answer.
    askers: Vec<Place>,
    is_function: bool,
    is_act: bool,
    /// The tables in which it reports rows, as of receipts.
    tables: BTreeSet<String>,
}

impl PathKind {
    /// `scenarios` are the tool's own, of which one may have had its call traced. `None` if too little is known.
    pub fn of(controls: &Controls, learned: &Learned, scenarios: &[Arc<Scenario>]) -> Option<Self> {
        let tool = controls.first.seen.model.called.as_ref()?;
        let events = || controls.first.history.record.events.iter().map(|event| &event.what);
        let checkpoint = |what: &What| match what {
            What::Request { checkpoint, .. } => Some(*checkpoint),
            _ => None,
        };
        let table = |what: &What| match what {
            What::Row { table, .. } => Some(table.to_string()),
            _ => None,
        };
        let traced = scenarios.iter().find_map(|it| learned.paths.get(&it.name)?.askers.clone());
        let askers = traced.or(controls.judges().is_empty().then(Vec::new))?;
        Some(Self {
            way: learned.ways.get(tool).cloned(),
            uses: TELLING_USES.into_iter().filter(|what| controls.uses(*what)).collect(),
            questions: events().filter_map(checkpoint).collect(),
            askers,
            is_function: learned.functions.contains_key(tool),
            is_act: learned.acts.contains_key(tool),
            tables: events().filter_map(table).collect(),
        })
    }
}

/// The scenario with only the faults of its tool, unless it is all about the loop. One of several calls keeps
/// its control, for an answer that is wrongly remembered, and its cancel, which the tool may swallow. A restart
/// and a guard may go otherwise for each tool, whatever its path.
pub fn thinned(mut shared: Arc<Scenario>) -> Option<Arc<Scenario>> {
    if shared.is_full || shared.uses.contains(&Use::Durable) || shared.breaks_guards() {
        return Some(shared);
    }
    let calls = Vec::from_iter(shared.steps.iter().flat_map(|step| &step.calls));
    let (is_batch, has_several) = (calls.iter().any(|call| call.batch), calls.len() > 1);
    let scenario = Arc::make_mut(&mut shared);
    scenario.subject.is_like_another = true;
    scenario.faults.retain(|it| matches!(it.kind.action, Action::Cancel) == has_several);
    (!is_batch || !scenario.faults.is_empty()).then_some(shared)
}

#[cfg(test)]
mod tests;
