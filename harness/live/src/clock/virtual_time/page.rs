//! The memory that is shared with the subject. `preload/preload.h` has its twin, and says what
//! each word means.

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use rustix::time::{ClockId, clock_gettime};

use super::system::SharedWords;

/// What a process that has the page finds at its start.
pub const MAGIC: i64 = i64::from_le_bytes(*b"failshut");

const NOW_NS: usize = 1;
const WALL_AHEAD_NS: usize = 2;
const CONNECTIONS: usize = 3;
const OUTSIDE_CONTACTS: usize = 4;
const HAS_MET_GO: usize = 5;
const PORTS: usize = 6;
const OWN_PORTS: usize = PORTS + 4;
const MEMBERS: usize = OWN_PORTS + 64;
const PLACES: usize = 1024;
const WORDS_A_PLACE: usize = 4;
const SLEEPERS: usize = MEMBERS + PLACES * WORDS_A_PLACE;
const WORDS: usize = SLEEPERS + PLACES * WORDS_A_PLACE;

type Place = [AtomicI64; WORDS_A_PLACE];

pub struct Page(SharedWords);

/// A process that has loaded the library.
pub struct Member<'a> {
    pub page_address: u64,
    alarm_at_ns: &'a AtomicI64,
    alarm_every_ns: &'a AtomicI64,
}

/// A thread in a timed wait.
pub struct Sleeper<'a> {
    tid: i64,
    pub due_ns: i64,
    pub missed_wakes: &'a AtomicI64,
}

impl Page {
    pub fn new(file: &File) -> io::Result<Self> {
        let page = Self(SharedWords::new(file, WORDS)?);
        page.word(0).store(MAGIC, SeqCst);
        Ok(page)
    }

    fn word(&self, index: usize) -> &AtomicI64 {
        &self.0.all()[index]
    }

    fn places(&self, first: usize) -> &[Place] {
        &self.0.all()[first..].as_chunks().0[..PLACES]
    }

    /// Sets the clock to the real time, unless it is running.
    pub fn start(&self) {
        let real_ns = |clock| {
            let time = clock_gettime(clock);
            time.tv_sec * 1_000_000_000 + time.tv_nsec
        };
        if self.now_ns() == 0 {
            let now = real_ns(ClockId::Monotonic);
            self.word(WALL_AHEAD_NS).store(real_ns(ClockId::Realtime) - now, SeqCst);
            self.advance_to(now);
        }
    }

    /// Stops the clock, and forgets every process.
    pub fn clear(&self) {
        let used = self.0.all()[NOW_NS..].iter().filter(|word| word.load(SeqCst) != 0);
        used.for_each(|word| word.store(0, SeqCst));
    }

    pub fn now_ns(&self) -> i64 {
        self.word(NOW_NS).load(SeqCst)
    }

    pub fn advance_to(&self, ns: i64) {
        self.word(NOW_NS).fetch_max(ns, SeqCst);
    }

    pub fn set_ports(&self, ports: [u16; 4]) {
        (PORTS..).zip(ports).for_each(|(at, port)| self.word(at).store(port.into(), SeqCst));
    }

    pub fn connections(&self) -> i64 {
        self.word(CONNECTIONS).load(SeqCst)
    }

    /// Whether the subject has dealt with anyone else since this was last asked.
    pub fn take_outside_contacts(&self) -> bool {
        self.word(OUTSIDE_CONTACTS).swap(0, SeqCst) != 0
    }

    pub fn has_met_go(&self) -> bool {
        self.word(HAS_MET_GO).load(SeqCst) != 0
    }

    pub fn member(&self, pid: u32) -> Option<Member<'_>> {
        let [holder, address, alarm_at_ns, alarm_every_ns] =
            &self.places(MEMBERS)[pid as usize % PLACES];
        let is_here = holder.load(SeqCst) == i64::from(pid);
        let page_address = address.load(SeqCst) as u64;
        is_here.then_some(Member { page_address, alarm_at_ns, alarm_every_ns })
    }

    pub fn sleeper(&self, tid: u32) -> Option<Sleeper<'_>> {
        let place = &self.places(SLEEPERS)[tid as usize % PLACES];
        Sleeper::at(place).filter(|sleeper| sleeper.tid == i64::from(tid))
    }
}

impl Member<'_> {
    pub fn alarm_at_ns(&self) -> Option<i64> {
        Some(self.alarm_at_ns.load(SeqCst)).filter(|at| *at != 0)
    }

    /// Says whether its alarm is due, and if so sets the next one.
    pub fn take_alarm(&self, now_ns: i64) -> bool {
        let Some(at) = self.alarm_at_ns().filter(|at| *at <= now_ns) else { return false };
        let next = match self.alarm_every_ns.load(SeqCst) {
            0 => 0,
            every => at.saturating_add(every).max(now_ns + 1),
        };
        self.alarm_at_ns.compare_exchange(at, next, SeqCst, SeqCst).is_ok()
    }
}

impl<'a> Sleeper<'a> {
    fn at([tid, due_ns, missed_wakes, _]: &'a Place) -> Option<Self> {
        let due_ns = Some(due_ns.load(SeqCst)).filter(|due| *due != 0)?;
        // It may have left its wait just now.
        let tid = Some(tid.load(SeqCst)).filter(|tid| *tid != 0)?;
        Some(Self { tid, due_ns, missed_wakes })
    }
}
