//! Finds a process for each case: a waiting worker loop or zygote, or else a new one.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use parking_lot::Mutex;

use crate::clock::{CaseClock, Dial, Library, RealClock};
use crate::environment;
use crate::forks::{Forks, Zygote};
use crate::launch::Launch;
use crate::place::Place;
use crate::process::{PRELOAD, Process};

#[derive(Default)]
pub struct Starter {
    /// `None` under the real clock.
    pub library: Option<Library>,
    /// The same library for a durable subject, whose files it watches on either clock.
    pub file_watcher: Option<Library>,
    forks: Mutex<Option<Arc<Forks>>>,
    /// Worker loops and zygotes that wait for their next case.
    idle: Mutex<Vec<Process>>,
    importing: Mutex<Vec<Zygote>>,
}

/// Where a case will run.
pub enum Seat {
    Waiting(Box<Process>),
    Cold(Vec<OsString>, Option<Dial>),
}

impl Starter {
    pub fn cold_seat(&self, command: Vec<OsString>) -> io::Result<Seat> {
        Ok(Seat::Cold(command, self.new_dial()?))
    }

    /// `None` if nothing waits, and nothing is forked. The error says why a zygote failed.
    pub async fn warm_seat(&self) -> Result<Option<Seat>, String> {
        loop {
            let Some(mut waiting) = self.idle.lock().pop() else { break };
            if matches!(waiting.exit(), Ok(None)) {
                return Ok(Some(Seat::Waiting(waiting.into())));
            }
            waiting.end().await;
        }
        if self.importing.lock().is_empty() {
            self.add_zygote().await?;
        }
        let Some(zygote) = self.importing.lock().pop() else { return Ok(None) };
        Ok(Some(Seat::Waiting(zygote.ready().await?.into())))
    }

    /// A waiting zygote if any can be had. No worker loop can take another clock.
    pub async fn seat_for_a_later_life(&self, command: Vec<OsString>, dial: Option<Dial>) -> Seat {
        let forked = if self.is_forking() { self.warm_seat().await.ok().flatten() } else { None };
        forked.unwrap_or(Seat::Cold(command, dial))
    }

    /// The variable that has a keeper preload the library, with or without a clock.
    pub fn preload(&self) -> Option<(String, String)> {
        self.file_watcher.as_ref().map(|library| (PRELOAD.into(), library.path()))
    }

    pub fn keep(&self, process: Process) {
        self.idle.lock().push(process);
    }

    pub fn has_worker_loop(&self) -> bool {
        self.idle.lock().iter().any(|process| !process.is_zygote)
    }

    pub fn is_forking(&self) -> bool {
        self.forks.lock().is_some()
    }

    pub fn complaint_of_forks(&self) -> Option<String> {
        self.forks.lock().as_ref()?.complaint()
    }

    /// Has `count` zygotes begin their imports.
    pub async fn begin_forking(&self, forks: Forks, count: usize) -> Result<(), String> {
        *self.forks.lock() = Some(forks.into());
        for _ in 0..count {
            self.add_zygote().await?;
        }
        Ok(())
    }

    async fn add_zygote(&self) -> Result<(), String> {
        let Some(forks) = self.forks.lock().clone() else { return Ok(()) };
        let started = async { forks.start_zygote(self.new_dial()?, self.preload()).await };
        let zygote = started.await.map_err(|error| format!("a process did not start ({error})"))?;
        self.importing.lock().push(zygote);
        Ok(())
    }

    /// Ends every process that waits. No more are forked.
    pub async fn dismiss_all(&self) {
        let mut all = std::mem::take(&mut *self.idle.lock());
        all.extend(self.importing.lock().drain(..).map(|zygote| zygote.process));
        join_all(all.iter_mut().map(Process::end)).await;
        *self.forks.lock() = None;
    }

    fn new_dial(&self) -> io::Result<Option<Dial>> {
        self.library.as_ref().map(Library::new_dial).transpose()
    }
}

impl Seat {
    pub fn dial(&self) -> Option<&Dial> {
        match self {
            Self::Waiting(process) => process.dial.as_ref(),
            Self::Cold(_, dial) => dial.as_ref(),
        }
    }

    pub fn start_clock(&self) -> io::Result<Arc<dyn CaseClock>> {
        let Some(dial) = self.dial() else { return Ok(Arc::new(RealClock(Instant::now()))) };
        if matches!(self, Self::Waiting(process) if process.is_zygote) {
            dial.rewind();
        }
        dial.begin_case()
    }

    pub async fn start(
        self,
        launch: &Launch,
        place: &Place,
        more: Vec<(String, String)>,
    ) -> io::Result<Process> {
        let mut variables = [environment::variables(launch, place), more].concat();
        match self {
            Self::Waiting(mut process) => {
                if process.is_zygote && launch.has_templates {
                    let words = place.fill_command(launch, &launch.command);
                    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
                    variables.push(("FAILSHUT_COMMAND".into(), serde_json::to_string(&words)?));
                }
                process.hand_over(&variables).await.map(|()| *process)
            }
            Self::Cold(command, dial) => Process::start(
                &place.fill_command(launch, &command),
                &launch.folder,
                &variables,
                dial,
            ),
        }
    }
}
