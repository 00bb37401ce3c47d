//! What runs a case: the simulator, or the runner of a command.

use crate::fault::{Capabilities, ClockKind};
use crate::generate::Repertoire;
use crate::history::Record;
use crate::input::InputError;
use crate::report::Sandboxing;
use crate::scenario::Scenario;
use crate::stage::Case;

/// Gives up on a running case from another thread, and returns its history so far.
pub type Abandon = Box<dyn FnOnce(String) -> Record + Send>;

/// What a report says of where its cases ran. The search decides nothing by it.
#[derive(Clone, Default, Hash)]
pub struct Description {
    pub engine: &'static str,
    pub subject: String,
    /// It tells `billing/agent.py` from `support/agent.py`, and is the same on any machine.
    pub agent: String,
    /// What else tells this subject from another, for shards to agree on. It is only ever hashed.
    pub arguments: String,
    pub clock: ClockKind,
    pub needs_command: bool,
    /// `None` if the subject could touch nothing real anyway.
    pub sandbox: Option<Sandboxing>,
}

pub trait Backend: Send + Sync + 'static {
    fn describe(&self) -> Description;

    fn capabilities(&self) -> &'static Capabilities;

    /// What the subject has tried to reach so far, and was kept from.
    fn blocked(&self) -> Vec<String> {
        Vec::new()
    }

    /// What its cases so far have shown that only the user can judge.
    fn questions(&self) -> Vec<String> {
        Vec::new()
    }

    /// What may be generated for the subject.
    fn repertoire(&self) -> Option<Repertoire> {
        None
    }

    /// A generated scenario, with what has been learned of the subject's calls.
    fn fit(&self, scenario: Scenario) -> Scenario {
        scenario
    }

    /// Runs one case. A backend that cannot keep a time limit itself first hands `watch` a way to
    /// give up on it.
    fn run(&self, case: &Case, watch: &dyn Fn(Abandon)) -> Result<Record, InputError>;
}
