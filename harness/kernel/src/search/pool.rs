//! Runs a batch of cases on several threads, and gives up on a thread that the subject keeps.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Options;
use super::backend::{Abandon, Backend};
use crate::fault::Wire;
use crate::history::Record;
use crate::input::InputError;
use crate::judge::{Judgement, judge};
use crate::stage::Case;

const WATCH_EVERY: Duration = Duration::from_millis(100);
/// Each hung thread may burn a core until the process ends.
const HUNG_THREADS_MAX: usize = 16;

pub struct Job {
    pub case: Case,
    /// Keeps the history even if nothing was violated.
    pub keeps_events: bool,
}

pub struct Ran {
    pub record: Record,
    pub judgement: Judgement,
    /// The subject never gave its thread back, so the case must not be run again.
    pub hung: bool,
    /// It was run a second time, from a cold start and with nothing else running.
    pub is_rerun: bool,
    /// In real time.
    pub took: Duration,
}

pub struct Pool {
    pub backend: Arc<dyn Backend>,
    pub threads: usize,
    pub hang_limit: Duration,
    pub stop: Arc<AtomicBool>,
    pub hung_threads: usize,
}

struct Batch {
    backend: Arc<dyn Backend>,
    stop: Arc<AtomicBool>,
    jobs: Vec<Job>,
    /// The order in which the jobs are begun.
    order: Vec<usize>,
    next: AtomicUsize,
    results: Mutex<Vec<Option<Ran>>>,
}

/// The job that a thread is on, while it can be given up on.
type Slot = Arc<Mutex<Option<(usize, Instant, Abandon)>>>;
type Exit = std::thread::Result<Result<(), InputError>>;

impl Pool {
    pub fn new(backend: Arc<dyn Backend>, options: &Options) -> Self {
        let (hang_limit, stop) = (options.hang_limit, options.stop.clone());
        Self { backend, threads: options.jobs.max(1), hang_limit, stop, hung_threads: 0 }
    }

    /// The results in the order of `jobs`: `None` for those that a stop cut off.
    pub fn run(
        &mut self,
        jobs: Vec<Job>,
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Ran>>, InputError> {
        let threads = self.threads.min(jobs.len());
        let results = Mutex::new(jobs.iter().map(|_| None).collect());
        let (backend, stop) = (self.backend.clone(), self.stop.clone());
        let mut order: Vec<usize> = (0..jobs.len()).collect();
        // A subject may wait out a held answer in real time, which the other cases can fill.
        order.sort_by_cached_key(|&index| !holds_an_answer(&jobs[index].case));
        let batch =
            Arc::new(Batch { backend, stop, jobs, order, next: AtomicUsize::new(0), results });
        let (exit, exits) = mpsc::channel();
        let mut slots =
            (0..threads).map(|_| start(&batch, &exit)).collect::<Result<Vec<_>, _>>()?;
        let (mut working, mut result) = (threads, Ok(()));
        while working > 0 {
            if let Ok(exit) = exits.recv_timeout(WATCH_EVERY) {
                working -= 1;
                result = result.and(exit.unwrap_or_else(|panic| resume_unwind(panic)));
                continue;
            }
            progress(batch.next.load(Relaxed).saturating_sub(threads));
            for slot in &mut slots {
                let overdue =
                    slot.lock().take_if(|(_, since, _)| since.elapsed() > self.hang_limit);
                if let Some((index, _, abandon)) = overdue {
                    let why =
                        format!("the subject hangs: it kept its thread for {:?}", self.hang_limit);
                    batch.finish(index, abandon(why), true, self.hang_limit);
                    self.hung_threads += 1;
                    self.stop.fetch_or(self.hung_threads >= HUNG_THREADS_MAX, Relaxed);
                    *slot = start(&batch, &exit)?;
                }
            }
        }
        result.map(|()| std::mem::take(&mut *batch.results.lock()))
    }

    /// Runs one case with nothing else running. `None` after a stop.
    pub fn run_one(&mut self, case: Case) -> Result<Option<Ran>, InputError> {
        Ok(self.run(vec![Job { case, keeps_events: true }], &mut |_| ())?.pop().flatten())
    }
}

fn holds_an_answer(case: &Case) -> bool {
    let mut kinds =
        case.plan.faults.iter().filter_map(|fault| case.scenario.dialect.fault(&fault.kind));
    kinds.any(|kind| kind.wire().is_some_and(Wire::is_held))
}

fn start(batch: &Arc<Batch>, exit: &mpsc::Sender<Exit>) -> Result<Slot, InputError> {
    let (batch, exit, slot) = (batch.clone(), exit.clone(), Slot::default());
    let own = slot.clone();
    // The batch is dropped before the exit is told, or the program could end with its backend
    // still held here, and so never cleared up.
    let work = move || match catch_unwind(AssertUnwindSafe(move || batch.work(&own))) {
        Ok(Ok(Worked::Replaced)) => {}
        result => drop(exit.send(result.map(|worked| worked.map(drop)))),
    };
    std::thread::Builder::new().spawn(work).map_err(|error| {
        InputError::new(format!("cannot start a thread: {error}; try fewer jobs"))
    })?;
    Ok(slot)
}

enum Worked {
    ToTheEnd,
    /// It was given up on, and another thread has its place.
    Replaced,
}

impl Batch {
    fn work(&self, slot: &Slot) -> Result<Worked, InputError> {
        while !self.stop.load(Relaxed) {
            let Some(&index) = self.order.get(self.next.fetch_add(1, Relaxed)) else { break };
            let job = &self.jobs[index];
            let (watched, began) = (std::cell::Cell::new(false), Instant::now());
            let record = self.backend.run(&job.case, &|abandon| {
                watched.set(true);
                *slot.lock() = Some((index, began, abandon));
            })?;
            if watched.get() && slot.lock().take().is_none() {
                return Ok(Worked::Replaced);
            }
            // A stop may have ended the case, which is no fault of the subject's.
            if !self.stop.load(Relaxed) {
                self.finish(index, record, false, began.elapsed());
            }
        }
        Ok(Worked::ToTheEnd)
    }

    fn finish(&self, index: usize, mut record: Record, hung: bool, took: Duration) {
        let job = &self.jobs[index];
        let judgement = judge(&record);
        if judgement.violations.is_empty() && !job.keeps_events {
            (record.events, record.raw) = (Vec::new(), None);
        }
        self.results.lock()[index] = Some(Ran { record, judgement, hung, is_rerun: false, took });
    }
}
