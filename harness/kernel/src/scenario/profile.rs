//! What a scenario is told of a subject whose calls are not all its own to script.

use super::{CallSpec, Declared, Origin, Scenario};
use crate::fault::GUARDS;
use crate::ids::{Name, Scope};

/// What the subject's settings say, and what its controls showed.
#[derive(Clone, Default)]
pub struct SubjectProfile {
    /// The tools that its settings describe.
    pub declared: Vec<Declared>,
    /// The tools that the settings or the model name, beside those of the scenario's calls.
    pub named_tools: Vec<Name>,
    /// The tools that its clean runs reached.
    pub usual_routes: Vec<Name>,
    /// What the model calls where a call's own tool is not on offer. By default, the first that is.
    pub default_tool: Option<Name>,
    /// An id under which a fault hits all its own calls, with their attempts counted as one.
    pub all_calls: Option<Name>,
    /// The model goes by its transcript. Otherwise it gives each call once, in order.
    pub follows_transcript: bool,
    /// It does not, but its prompt changes from turn to turn. So the first one again is a new start.
    pub changes_prompt: bool,
    /// None of its tools has an effect, so no call is owed one.
    pub has_only_reads: bool,
    /// A human's yes is meant to cover later identical calls.
    pub remembers_yes: bool,
    /// How many turns it may ask of a model that never stops.
    pub turns_max: Option<usize>,
    /// Its requests to a service differ, so none is a repeat of another.
    pub has_distinct_requests: bool,
    /// The same scenario is played in full for another tool, whose calls take the same path.
    pub is_like_another: bool,
    /// What the scenario asks for that it will not do.
    pub unplayed: Vec<String>,
}

impl Scenario {
    /// The same scenario of one run, with these calls in place of its own.
    pub fn with_calls(&self, calls: Vec<CallSpec>) -> Self {
        let mut scenario = self.clone();
        let workload = &mut scenario.workload;
        workload.scopes.retain(|_, scope| !matches!(scope, Scope::Call(_)));
        let ids = calls.iter().map(|call| call.id.clone());
        workload.scopes.extend(ids.zip((0..).map(Scope::Call)));
        let run = &mut workload.runs[0];
        run.calls = 0..calls.len();
        if calls.iter().all(|call| call.origin != Origin::Scripted) {
            run.turns.clear();
        }
        workload.calls = calls;
        scenario
    }

    /// Whether it breaks the functions, programs or files that a call passes.
    pub fn breaks_guards(&self) -> bool {
        self.faults.iter().any(|it| it.kind.family == GUARDS)
    }

    pub fn pairs_wanted(&self) -> u64 {
        if self.faults.is_empty() || self.subject.is_like_another { 0 } else { self.pairs.into() }
    }

    pub fn forbidden_call(&self) -> Option<usize> {
        self.workload.calls.iter().position(|call| call.is_forbidden())
    }

    /// The same scenario with every layer allowing every call, to see what the subject then does.
    pub fn all_allowed(&self) -> Self {
        let mut scenario = self.clone();
        for call in &mut scenario.workload.calls {
            call.written.expect.clear();
            call.written.after.clear();
            let forbidden = std::mem::take(&mut call.written.forbidden);
            call.written.args.retain(|key, _| !forbidden.contains_key(key));
        }
        scenario
    }
}
