//! One start of the subject.

use std::time::Duration;

use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;
use tokio::sync::oneshot;

use crate::process::Process;

pub struct Life {
    /// Counts from 1. An earlier run's is 0.
    pub number: usize,
    pub process: Process,
    /// How the subject said that it ended, while something that it started may still run.
    pub exit: Option<String>,
    /// The subject and all that it started have ended.
    pub is_gone: bool,
    pub is_frozen: bool,
    /// The world has told it to end, or ended it.
    pub is_struck: bool,
    /// The subject's own time at which it is killed, having been told to end.
    pub grace_ends: Option<Duration>,
    /// Those who wait for its end. Dropping a sender wakes its waiter.
    pub mourners: Vec<oneshot::Sender<()>>,
}

impl Life {
    pub fn new(number: usize, process: Process) -> Self {
        let (exit, is_gone, is_frozen, is_struck, grace_ends, mourners) = Default::default();
        Self { number, process, exit, is_gone, is_frozen, is_struck, grace_ends, mourners }
    }

    pub async fn until_gone(&mut self) {
        self.process.all_ended().await;
        self.is_gone = true;
    }

    pub fn look_for_exit(&mut self) -> Result<(), InputError> {
        let reported = self.process.exit()?;
        self.exit = if self.is_gone {
            reported.or(self.exit.take())
        } else {
            self.exit.take().or(reported)
        };
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.is_gone || self.process.is_idle()
    }

    pub fn ending(&self) -> Ending {
        let lost = Ending::CutShort("the process that watched the subject was killed".into());
        self.exit.clone().map_or(lost, Ending::Exited)
    }

    pub fn has_failed(&self) -> bool {
        self.exit.as_ref().is_some_and(|how| {
            how.contains("signal") || how.contains("status") && !how.ends_with(": 0")
        })
    }
}
