//! The processes of one case. Each start of the subject is a life, and only a durable one has several.

mod life;
mod orders;
mod restarts;
mod services;
mod watch;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use failshut_kernel::history::{Ending, Turn};
use failshut_kernel::input::InputError;
use life::Life;
use parking_lot::Mutex;
use tokio::sync::SemaphorePermit;

use crate::clock::Dial;
use crate::last_words::LastWords;
use crate::launch::Launch;
use crate::place::Place;
use crate::process::{Process, Residents};
use crate::starter::{Seat, Starter, Station};
use crate::world::{Activity, World};

const LONGER_THAN_A_LEASE: Duration = Duration::from_hours(24);
/// A seed may kill every life, or bring a twin at every site. So the faults stop after this many.
const STRUCK_LIVES_MAX: usize = 5;
/// For the last of a life's output to be read, where that decides something.
const OUTPUT_SETTLES: Duration = Duration::from_millis(10);

/// What the lives of a case are started with.
pub struct Company<'a> {
    pub starter: &'a Starter,
    pub station: &'a mut Station,
    pub stop: &'a AtomicBool,
    /// How the subject stops by choice, when it is started again on a whole state.
    pub usual_last_words: &'a [LastWords],
}

pub struct Lives<'a, 'c> {
    world: &'a World<'a>,
    launch: &'a Launch,
    starter: &'a Starter,
    station: &'a mut Station,
    stop: &'a AtomicBool,
    usual_last_words: &'a [LastWords],
    core: Option<SemaphorePermit<'c>>,
    place: Place,
    /// The clock of the first life, which all share.
    dial: Option<Dial>,
    is_cold: bool,
    /// Those of the latest life.
    residents: Arc<Mutex<Option<Arc<Residents>>>>,
    /// Where the next lives can begin at once.
    seats: Vec<Seat>,
    running: Vec<Life<'a>>,
    count: usize,
    fate: Fate,
    /// It keeps the time for as long as it is there.
    time: Option<Box<dyn Send>>,
    ending: Option<Ending>,
    stderr: String,
}

/// What the lives of a case leave behind.
pub struct Remains<'a> {
    /// The worker loops and zygotes that can take another case.
    pub waiting: Vec<Process>,
    /// The end of the last life's standard error.
    pub stderr: String,
    pub core: Option<SemaphorePermit<'a>>,
}

/// How the lives since the last restart have ended.
#[derive(Default)]
struct Fate {
    was_struck: bool,
    has_failed: bool,
}

impl<'a, 'c> Lives<'a, 'c> {
    pub fn new(
        world: &'a World<'a>,
        company: Company<'a>,
        seat: Seat,
        place: Place,
        is_cold: bool,
    ) -> Self {
        let Company { starter, station, stop, usual_last_words } = company;
        let (core, residents, running, count, fate, time, ending, stderr) = Default::default();
        let (launch, dial, seats) = (world.launch, seat.dial().cloned(), vec![seat]);
        Self {
            world,
            launch,
            starter,
            station,
            stop,
            usual_last_words,
            core,
            place,
            dial,
            is_cold,
            residents,
            seats,
            running,
            count,
            fate,
            time,
            ending,
            stderr,
        }
    }

    pub fn on(self, core: Option<SemaphorePermit<'c>>) -> Self {
        Self { core, ..self }
    }

    /// What the servers call before they look at a request.
    pub fn on_request(&self) -> impl Fn() + use<> {
        let residents = self.residents.clone();
        move || residents.lock().iter().for_each(|residents| residents.note())
    }

    async fn begin(&mut self) -> Result<(), InputError> {
        if self.count >= STRUCK_LIVES_MAX {
            self.world.witness().stage.heal();
        }
        let seat = self.next_seat().await;
        self.count += 1;
        let mut more = Vec::from_iter(self.dial.as_ref().map(Dial::variable));
        more.extend(self.starter.preload(self.station));
        more.push(("FAILSHUT_LIFE".into(), self.count.to_string()));
        self.note_birth();
        let cannot = |error| InputError::new(format!("cannot start the subject: {error}"));
        let caller = self.new_caller().map_err(cannot)?;
        let machine = &self.world.machine;
        self.place.write_files(machine, self.launch).map_err(cannot)?;
        let process = seat.start(machine, self.launch, &self.place, more).await.map_err(cannot)?;
        *self.residents.lock() = Some(process.residents.clone());
        self.running.push(Life::new(self.count, process, caller));
        self.keep_time()
    }

    async fn next_seat(&mut self) -> Seat {
        let cold = Seat::Cold(self.launch.command.clone(), self.dial.clone());
        match self.seats.pop() {
            Some(seat) => seat,
            None if self.is_cold => cold,
            None => self.starter.seat_for_a_later_life(self.station, cold).await,
        }
    }

    fn note_birth(&self) {
        let (now, mut state) = (self.world.clock.read(), self.world.lock());
        let life_began = (now, state.activity.requests);
        state.activity = Activity { last_request: None, life_began, ..state.activity };
        if self.running.is_empty() {
            state.disk = Default::default();
        }
        if self.launch.is_durable {
            let turn = if self.running.is_empty() { Turn::Begins } else { Turn::BeginsAsTwin };
            state.witness.note_life(self.count, turn);
        }
    }

    /// A frozen life is no reason for the clock to wait.
    fn keep_time(&mut self) -> Result<(), InputError> {
        self.time = None;
        let moving = self.running.iter().filter(|life| !life.is_frozen);
        let time =
            self.world.clock.clone().keep_time(moving.map(|life| life.process.family()).collect());
        let cannot =
            |error| InputError::new(format!("cannot start a thread: {error}; try fewer jobs"));
        self.time = Some(time.map_err(cannot)?);
        Ok(())
    }

    async fn until_over(&mut self) -> Result<Ending, InputError> {
        let cut_off = self.watch().await;
        self.time = None;
        Ok(cut_off?.or(self.ending.take()).expect("a life has ended"))
    }

    async fn bury_those_over(&mut self) -> Result<(), InputError> {
        let over: Vec<Life> = self.running.extract_if(.., |life| life.is_over()).collect();
        if !over.is_empty() && !self.running.is_empty() {
            self.keep_time()?;
        }
        for life in over {
            self.bury(life).await?;
        }
        Ok(())
    }

    async fn bury(&mut self, mut life: Life<'_>) -> Result<(), InputError> {
        self.fate.was_struck |= life.is_struck;
        self.fate.has_failed |= life.has_failed();
        self.ending = Some(life.ending());
        let is_kept = self.may_keep(&life.process);
        if !is_kept {
            life.process.end().await;
        }
        self.dismiss_caller(&mut life).await?;
        if self.launch.is_durable {
            self.note_end(&mut life).await;
        } else {
            self.stderr = life.process.take_stderr();
        }
        self.seats.extend(is_kept.then(|| Seat::Waiting(life.process.into())));
        Ok(())
    }

    /// A worker loop may remember a cancel, or an earlier life.
    fn may_keep(&self, process: &Process) -> bool {
        let is_fresh = !self.launch.is_durable && !self.world.lock().was_cancelled;
        process.is_idle() && (process.is_zygote || is_fresh)
    }

    async fn note_end(&mut self, life: &mut Life<'_>) {
        let (how, activity) = (life.how_it_ended().unwrap_or_default(), self.world.lock().activity);
        let is_silent = activity.requests == activity.life_began.1;
        let has_not_booted = life.number > 1 && is_silent && life.has_failed() && !life.is_struck;
        if has_not_booted {
            tokio::time::sleep(OUTPUT_SETTLES).await;
        }
        self.stderr = life.process.take_stderr();
        let words = has_not_booted.then(|| LastWords::new(&how, &self.stderr));
        let is_unusual =
            |words: &&LastWords| !self.usual_last_words.iter().any(|usual| usual.is_like(words));
        let mut state = self.world.lock();
        if life.number > 1 {
            state.witness.note_boot(words.as_ref().filter(is_unusual).map(LastWords::told));
        }
        state.witness.note_life(life.number, Turn::Ends(how));
        state.traits.last_words.extend(words);
    }

    /// Ends the lives that a limit has cut off.
    async fn end_those_running(&mut self) {
        self.clear(|_| true).await;
        for mut life in std::mem::take(&mut self.running) {
            let is_kept = life.process.is_zygote && life.process.is_idle();
            if !is_kept {
                life.process.end().await;
            }
            self.stderr = life.process.take_stderr();
            self.seats.extend(is_kept.then(|| Seat::Waiting(life.process.into())));
        }
    }

    /// The servers must go on meanwhile.
    pub async fn finish(mut self) -> Remains<'c> {
        self.end_those_running().await;
        let waiting = self.seats.into_iter().filter_map(|seat| match seat {
            Seat::Waiting(process) => Some(*process),
            Seat::Cold(..) => None,
        });
        Remains { waiting: waiting.collect(), stderr: self.stderr, core: self.core }
    }
}
