//! The ids that the subject's threads know themselves by, which are those in the page. In a sandbox they
//! differ from the ids that failshut sees, and a signal sent to one would hit a stranger.

use std::collections::BTreeMap;

/// For each thread of the latest census, by the id that failshut sees.
#[derive(Default)]
pub struct InnerIds(BTreeMap<u32, Thread>);

#[derive(Clone, Copy)]
struct Thread {
    inner: u32,
    pid: u32,
}

impl InnerIds {
    /// Forgets all threads but those of these processes.
    pub fn update<'a>(&mut self, processes: impl Iterator<Item = &'a (u32, Vec<u32>)>) {
        let threads = processes.flat_map(|(pid, threads)| threads.iter().map(|tid| (*pid, *tid)));
        let known = |(pid, tid)| {
            let before = self.0.get(&tid).filter(|thread| thread.pid == pid).copied();
            Some((tid, before.or_else(|| Some(Thread { inner: read_inner(pid, tid)?, pid }))?))
        };
        self.0 = threads.filter_map(known).collect();
    }

    /// A process has the id of its first thread.
    pub fn of(&self, id: u32) -> Option<u32> {
        self.0.get(&id).map(|thread| thread.inner)
    }

    /// Each thread, as the ids of its process and of itself that failshut sees.
    pub fn threads(&self) -> impl Iterator<Item = (u32, u32)> {
        self.0.iter().map(|(tid, thread)| (thread.pid, *tid))
    }
}

/// The line has an id for each nested namespace, the innermost last.
fn read_inner(pid: u32, tid: u32) -> Option<u32> {
    let status = std::fs::read(format!("/proc/{pid}/task/{tid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let line = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
    line.map_or(Some(tid), |ids| ids.split_whitespace().last()?.parse().ok())
}
