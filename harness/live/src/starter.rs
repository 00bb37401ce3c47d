//! Finds a machine and a process for each case: a waiting worker loop or zygote, or else a new one.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use futures_util::future::join_all;
use parking_lot::Mutex;

use crate::clock::{CaseClock, Dial, Library, RealClock};
use crate::environment;
use crate::forks::{Forks, Zygote};
use crate::launch::Launch;
use crate::place::Place;
use crate::process::{PRELOAD, Process};
use crate::subject::{Carry, Found, Machine, Machines};

pub struct Starter {
    pub has_virtual_clock: bool,
    /// A durable subject's files are watched by the clock's library, on either clock.
    watches_files: bool,
    forks: Mutex<Option<Arc<Forks>>>,
    has_met_worker_loop: AtomicBool,
    /// Those that have no case.
    stations: Mutex<Vec<Station>>,
    pub machines: Machines,
}

/// A machine that has one case at a time, with the processes that wait there for the next.
pub struct Station {
    /// Worker loops and zygotes.
    waiting: Vec<Process>,
    importing: Option<Zygote>,
    /// What a zygote's imports wrote stays, so it is no place for a cold start.
    has_had_zygote: bool,
    library: Option<Library>,
    pub machine: Arc<Machine>,
}

/// The process in which a life will run.
pub enum Seat {
    Waiting(Box<Process>),
    Cold(Vec<OsString>, Option<Dial>),
}

impl Starter {
    /// It opens the first machine, so that a system that allows no sandbox says so at once.
    pub fn new(machines: Machines, watches_files: bool) -> io::Result<Self> {
        Ok(Self {
            has_virtual_clock: false,
            watches_files,
            forks: Mutex::default(),
            has_met_worker_loop: false.into(),
            stations: vec![Station::new(machines.open()?)].into(),
            machines,
        })
    }

    /// The latest of its kind to be given back, among those that are up to date.
    async fn take_station(&self, is_warm: bool) -> Option<Station> {
        loop {
            let station = {
                let mut all = self.stations.lock();
                let at = all.iter().rposition(|station| station.is_warm() == is_warm)?;
                all.remove(at)
            };
            if !station.machine.is_outdated() {
                return Some(station);
            }
            station.close().await;
        }
    }

    pub async fn empty_station(&self) -> io::Result<Station> {
        match self.take_station(false).await {
            Some(station) => Ok(station),
            None => self.machines.open().map(Station::new),
        }
    }

    pub async fn cold_seat(&self, command: Vec<OsString>) -> io::Result<(Station, Seat)> {
        let station = self.empty_station().await?;
        let seat = Seat::Cold(command, self.new_dial(&station)?);
        Ok((station, seat))
    }

    /// `None` if nothing waits, and nothing is forked. The error says why a zygote failed.
    pub async fn warm_seat(&self) -> Result<Option<(Station, Seat)>, String> {
        loop {
            let mut station = match self.take_station(true).await {
                Some(station) => station,
                None if self.is_forking() => self.station_with_zygote().await?,
                None => return Ok(None),
            };
            station.await_imports().await?;
            if let Some(seat) = station.take_waiting().await {
                return Ok(Some((station, seat)));
            }
        }
    }

    /// The next warm seat is then a fork. The error says why there can be none.
    pub async fn await_a_zygote(&self) -> Result<(), String> {
        if let Some((station, Seat::Waiting(zygote))) = self.warm_seat().await? {
            self.give_back(station, vec![*zygote]).await;
        }
        Ok(())
    }

    /// A zygote if any can be had, which must be on the same machine. No worker loop can take another clock.
    pub async fn seat_for_a_later_life(&self, station: &mut Station, cold: Seat) -> Seat {
        if !self.is_forking() {
            return cold;
        }
        if let Some(seat) = station.take_waiting().await {
            return seat;
        }
        let ready = async { self.start_zygote(station).await?.ready().await };
        ready.await.map_or(cold, |zygote| Seat::Waiting(zygote.into()))
    }

    /// The variable that has a keeper preload the library, with or without a clock.
    pub fn preload(&self, station: &Station) -> Option<(String, String)> {
        let library = station.library.as_ref().filter(|_| self.watches_files);
        library.map(|library| (PRELOAD.into(), library.path()))
    }

    /// Takes a station back after its case, with the processes that can take another.
    pub async fn give_back(&self, mut station: Station, waiting: Vec<Process>) {
        let has_worker_loop = waiting.iter().any(|process| !process.is_zygote);
        self.has_met_worker_loop.fetch_or(has_worker_loop, Relaxed);
        station.waiting.extend(waiting);
        match station.machine.renew(Carry::Bytecode) {
            // Its current folder would still be in the layer that was thrown away.
            Ok(Found::Written) if has_worker_loop => station.end_processes().await,
            Ok(Found::Written | Found::Untouched) => {}
            Ok(Found::Strays) | Err(_) => return station.close().await,
        }
        if station.is_warm() || !station.has_had_zygote {
            self.stations.lock().push(station);
        }
    }

    pub fn has_met_worker_loop(&self) -> bool {
        self.has_met_worker_loop.load(Relaxed)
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
            let station = self.station_with_zygote().await?;
            self.stations.lock().push(station);
        }
        Ok(())
    }

    async fn station_with_zygote(&self) -> Result<Station, String> {
        let mut station = self.empty_station().await.map_err(|error| error.to_string())?;
        station.importing = Some(self.start_zygote(&station).await?);
        station.has_had_zygote = true;
        Ok(station)
    }

    async fn start_zygote(&self, station: &Station) -> Result<Zygote, String> {
        let forks = self.forks.lock().clone().ok_or("forking has ended")?;
        let start =
            || forks.start_zygote(&station.machine, self.new_dial(station)?, self.preload(station));
        start().map_err(|error| format!("a process did not start ({error})"))
    }

    /// Ends every process that waits. No more are forked.
    pub async fn dismiss_all(&self) {
        let warm: Vec<_> = self.stations.lock().extract_if(.., |it| it.is_warm()).collect();
        join_all(warm.into_iter().map(Station::close)).await;
        *self.forks.lock() = None;
    }

    fn new_dial(&self, station: &Station) -> io::Result<Option<Dial>> {
        let new = || station.library.as_ref().ok_or(io::ErrorKind::OutOfMemory)?.new_dial();
        self.has_virtual_clock.then(new).transpose()
    }
}

impl Station {
    fn new(machine: Machine) -> Self {
        Self {
            waiting: Vec::new(),
            importing: None,
            has_had_zygote: false,
            library: Library::load(machine.shelf()).ok(),
            machine: machine.into(),
        }
    }

    fn is_warm(&self) -> bool {
        !self.waiting.is_empty() || self.importing.is_some()
    }

    async fn await_imports(&mut self) -> Result<(), String> {
        let Some(zygote) = self.importing.take() else { return Ok(()) };
        self.waiting.push(zygote.ready().await?);
        let renewed = self.machine.renew(Carry::Everything);
        renewed
            .map(drop)
            .map_err(|error| format!("what its imports wrote cannot be kept ({error})"))
    }

    async fn take_waiting(&mut self) -> Option<Seat> {
        while let Some(mut process) = self.waiting.pop() {
            if matches!(process.exit(), Ok(None)) {
                return Some(Seat::Waiting(process.into()));
            }
            process.end().await;
        }
        None
    }

    async fn end_processes(&mut self) {
        let mut all = std::mem::take(&mut self.waiting);
        all.extend(self.importing.take().map(|zygote| zygote.process));
        join_all(all.iter_mut().map(Process::end)).await;
    }

    async fn close(mut self) {
        self.end_processes().await;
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
        machine: &Machine,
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
            Self::Cold(command, dial) => {
                let words = place.fill_command(launch, &command);
                Process::start(machine, &words, &launch.folder, &variables, dial)
            }
        }
    }
}
