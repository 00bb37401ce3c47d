//! Looks at what every thread of the subject is doing, through `/proc`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::blocked::{blocked_in, memory};
use super::files::Peer;
use super::ids::InnerIds;
use super::page::{MAGIC, Member, Page};
use crate::clock::ProcessTree;

/// What the subject's processes were seen doing, each thread at its own moment.
#[derive(Default)]
pub struct Census {
    pub processes: Vec<u32>,
    /// The threads that are asleep.
    pub asleep: Vec<u32>,
    /// The threads that have ended, and are not yet reaped.
    pub ended: Vec<u32>,
    /// The folder of a thread that is at work.
    pub working: Option<PathBuf>,
    /// Whom the sleeping threads wait for.
    pub awaited: Vec<Peer>,
    /// A life has yet to begin, or has just ended.
    pub has_empty_family: bool,
    is_sealed: bool,
}

enum Doing {
    Work,
    Nothing,
    Waiting(Vec<Peer>),
}

impl Census {
    pub fn take(families: &[ProcessTree], page: &Page, ids: &mut InnerIds) -> Self {
        let mut census =
            Self { is_sealed: families.iter().all(|it| it.is_sealed), ..Self::default() };
        // All are listed before any is looked at, so that none can wake another and leave unseen.
        let all: Vec<_> = families.iter().map(members).collect();
        census.has_empty_family = all.iter().any(Vec::is_empty);
        ids.update(all.iter().flatten());
        for (pid, threads) in all.into_iter().flatten() {
            census.add_process(pid, &threads, page, ids);
        }
        census
    }

    fn add_process(&mut self, pid: u32, threads: &[u32], page: &Page, ids: &InnerIds) {
        let (asleep_before, is_compiler) = (self.asleep.len(), is_compiler(&folder(pid, pid)));
        for &tid in threads {
            let thread = folder(pid, tid);
            let seen = match is_compiler {
                true => by_state(&thread, Vec::new()),
                false => doing(
                    &thread,
                    ids.of(tid).and_then(|tid| page.sleeper(tid)).is_some(),
                    self.is_sealed,
                ),
            };
            match seen {
                Doing::Work => self.working = Some(thread),
                Doing::Nothing => self.ended.push(tid),
                Doing::Waiting(peers) => {
                    self.asleep.push(tid);
                    self.awaited.extend(peers);
                }
            }
        }
        self.processes.push(pid);
        let member = ids.of(pid).and_then(|pid| page.member(pid));
        let sleeper = self.asleep.get(asleep_before).filter(|_| !is_compiler);
        if sleeper.is_some_and(|tid| !has_library(pid, *tid, member)) {
            self.awaited.push(Peer::Unknown);
        }
    }
}

pub fn is_running(thread: &Path) -> bool {
    matches!(blocked_in(thread), Ok(None))
}

/// Whether none of its threads is at work, and one waits for its standard input.
pub fn awaits_input(family: &ProcessTree) -> bool {
    let all = members(family);
    let threads: Vec<PathBuf> = all
        .iter()
        .flat_map(|(pid, threads)| threads.iter().map(|tid| folder(*pid, *tid)))
        .collect();
    let is_reading = |thread: &PathBuf| {
        let peers = blocked_in(thread).ok().flatten().and_then(|call| call.peers(thread).ok());
        peers.is_some_and(|peers| peers.contains(&Peer::Person))
    };
    threads.iter().any(is_reading) && threads.iter().all(|it| matches!(state(it), Some('S' | 'Z')))
}

/// Why the calls of this process's threads cannot be read.
pub fn blindness(pid: u32) -> Option<String> {
    let thread = folder(pid, pid);
    let error = blocked_in(&thread).and_then(|_| File::open(thread.join("children"))).err()?;
    let is_there = thread.join("exe").exists();
    is_there.then(|| format!("this system hides what other processes wait for ({error})"))
}

fn folder(pid: u32, tid: u32) -> PathBuf {
    format!("/proc/{pid}/task/{tid}").into()
}

/// Each process of the subject's, with its threads.
fn members(family: &ProcessTree) -> Vec<(u32, Vec<u32>)> {
    let (mut all, mut unseen) = (Vec::new(), children(&folder(family.keeper, family.keeper)));
    if let Some([outermost, zygote]) = family.zygote {
        unseen.retain(|pid| *pid != outermost);
        unseen.extend(children(&folder(zygote, zygote)));
    }
    while let Some(pid) = unseen.pop() {
        let threads = threads(pid);
        unseen.extend(threads.iter().flat_map(|tid| children(&folder(pid, *tid))));
        all.push((pid, threads));
    }
    all
}

fn threads(pid: u32) -> Vec<u32> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

fn children(thread: &Path) -> Vec<u32> {
    let list = fs::read_to_string(thread.join("children")).unwrap_or_default();
    list.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

/// The handshake: it has said where it keeps the page, and the page is still there.
fn has_library(pid: u32, tid: u32, member: Option<Member>) -> bool {
    let start = member.map(|member| memory(&folder(pid, tid), member.page_address, 8));
    start.is_some_and(|bytes| bytes.is_ok_and(|bytes| bytes == MAGIC.to_ne_bytes()))
}

fn doing(thread: &Path, awaits_knock: bool, is_sealed: bool) -> Doing {
    let (awaited, may_be_held) = match blocked_in(thread) {
        Ok(None) => return Doing::Work,
        Ok(Some(call)) => (call.awaited(thread, awaits_knock, is_sealed), call.may_be_held()),
        Err(error) => (Err(error), false),
    };
    let known = awaited.ok().flatten().filter(|peers| !peers.contains(&Peer::Unknown));
    if known.is_none() && awaits_sandbox(thread, may_be_held) {
        return Doing::Work;
    }
    by_state(thread, known.unwrap_or(vec![Peer::Unknown]))
}

/// esbuild's service, which `tsx` and Vite keep beside the program. It is in Go, and so lacks the library,
/// but it only computes what it is asked, and no answer of its waits for a timer.
fn is_compiler(thread: &Path) -> bool {
    let line = fs::read(thread.join("cmdline")).unwrap_or_default();
    let mut words = line.split(|byte| *byte == 0);
    words.next().is_some_and(|program| program.ends_with(b"/esbuild"))
        && words.next().is_some_and(|flag| flag.starts_with(b"--service="))
}

/// The call alone does not tell: a woken thread is still in it until a processor takes it up.
fn by_state(thread: &Path, peers: Vec<Peer>) -> Doing {
    match state(thread) {
        Some('S' | 'T' | 't') => Doing::Waiting(peers),
        Some('Z') => Doing::Nothing,
        // It is waiting for the disk, has just woken, or has just ended.
        _ => Doing::Work,
    }
}

/// Whether failshut is looking at its system call, which on a busy machine can take a while.
fn awaits_sandbox(thread: &Path, may_be_held: bool) -> bool {
    let function = fs::read_to_string(thread.join("wchan")).unwrap_or_default();
    // Its name depends on how the kernel was compiled, and is `0` while the thread is still in a run queue.
    function.contains("seccomp") || function == "0" && may_be_held
}

fn state(thread: &Path) -> Option<char> {
    let line = fs::read(thread.join("stat")).ok()?;
    let after_name = line.rsplit(|byte| *byte == b')').next()?;
    after_name.get(1).copied().map(char::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_for_the_sandbox_is_known_whatever_the_kernel_calls_it() {
        let thread = tempfile::tempdir().unwrap();
        let awaits = |function: &str| {
            fs::write(thread.path().join("wchan"), function).unwrap();
            awaits_sandbox(thread.path(), true)
        };
        assert!(awaits("__seccomp_filter") && awaits("seccomp_do_user_notification.constprop.0"));
        assert!(!awaits("do_epoll_wait"));
        assert!(awaits("0") && !awaits_sandbox(thread.path(), false));
    }
}
