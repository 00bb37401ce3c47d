//! The simulator, as the search sees it.

use std::path::PathBuf;
use std::sync::Arc;

use failshut_kernel::fault::{Capabilities, ClockKind};
use failshut_kernel::files::{Library, Overrides, SIMULATED, check_faults};
use failshut_kernel::generate::Repertoire;
use failshut_kernel::history::Record;
use failshut_kernel::ids::Name;
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::Scenario;
use failshut_kernel::search::{Abandon, Backend, Description};
use failshut_kernel::stage::Case;
use failshut_kernel::text::count;
use parking_lot::Mutex;

use crate::engine;
use crate::world::{Sim, Subject, simulate};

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

    /// The scenarios named, or else the built-in ones that fit the subject, with notes on the rest.
    pub fn select(
        &self,
        names: &[PathBuf],
        overrides: Overrides,
    ) -> Result<(Vec<Arc<Scenario>>, Vec<String>), InputError> {
        let mut library = Library::new(SIMULATED, overrides);
        if names.is_empty() {
            let (scenarios, left_out) = library.fitting(&self.subject.parts)?;
            let some = count(left_out, "built-in scenario");
            let note = format!("{some} left out, as the subject lacks their parts.");
            return Ok((scenarios, (left_out > 0).then_some(note).into_iter().collect()));
        }
        let scenarios = library.load(names)?;
        scenarios.iter().try_for_each(|it| check_faults(it, self.capabilities(), &[]))?;
        Ok((scenarios, library.skipped))
    }
}

impl Backend for Simulator {
    fn describe(&self) -> Description {
        let (engine, subject) = (engine::NAME, self.subject.name.clone());
        Description { engine, subject, clock: ClockKind::Virtual, ..Description::default() }
    }

    fn capabilities(&self) -> &'static Capabilities {
        &Capabilities::ALL
    }

    fn repertoire(&self) -> Option<Repertoire> {
        Some(Repertoire::Parts(self.subject.parts.clone()))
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
