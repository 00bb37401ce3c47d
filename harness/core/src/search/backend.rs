//! What runs a case: the simulator here, or a live command in the `failshut` binary.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::recorder::{Case, Record};
use crate::world::{Sim, simulate};
use crate::{InputError, Name, Subject, engine};

/// Gives up on a running case from another thread, and returns its history so far.
pub type Abandon = Box<dyn FnOnce(String) -> Record + Send>;

pub trait Backend: Send + Sync + 'static {
    /// `madsim`, `tokio` or `live`.
    fn engine(&self) -> &'static str;

    fn subject(&self) -> String;

    /// What else tells this subject from another, for shards to agree on. It is only ever hashed.
    fn arguments(&self) -> String {
        String::new()
    }

    /// Runs one case. A backend that cannot keep a time limit itself first hands `watch` a way to
    /// give up on it.
    fn run(&self, case: &Case, watch: &dyn Fn(Abandon)) -> Result<Record, InputError>;

    fn is_live(&self) -> bool {
        self.engine() == "live"
    }
}

pub struct Simulator {
    subject: Arc<Subject>,
    /// The site and kind of each fault that has hung the subject. A hung thread cannot be ended,
    /// so these are not fired again.
    hanging: Arc<Mutex<Vec<(Name, Name)>>>,
}

impl Simulator {
    pub fn new(subject: Subject) -> Self {
        Self { subject: Arc::new(subject), hanging: Arc::default() }
    }
}

impl Backend for Simulator {
    fn engine(&self) -> &'static str {
        engine::NAME
    }

    fn subject(&self) -> String {
        self.subject.name.clone()
    }

    fn run(&self, case: &Case, watch: &dyn Fn(Abandon)) -> Result<Record, InputError> {
        let sim = Sim::new(&self.subject, case, self.hanging.lock().clone());
        let (watched, hanging) = (sim.clone(), self.hanging.clone());
        watch(Box::new(move |why| {
            let record = watched.abandon(why);
            hanging.lock().extend(record.last_fault());
            record
        }));
        if self.subject.reuses_threads {
            return Ok(simulate(&sim));
        }
        // Hash order and thread-local random state are seeded only on a fresh thread.
        let ran = std::thread::scope(|scope| scope.spawn(|| simulate(&sim)).join());
        Ok(ran.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}
