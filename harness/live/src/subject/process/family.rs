//! A process's descendants. Only Linux can follow one that leaves its process group.

pub use system::*;

#[cfg(target_os = "linux")]
mod system {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, ExitStatus};

    use procfs::process::{Process, all_processes};
    use rustix::io::Errno;
    use rustix::process::{self, Pid, Signal, WaitOptions};

    use super::super::group::pid;

    pub fn adopt_orphans() {
        // Every Linux since 3.4 has it.
        let _ = process::set_child_subreaper(Some(process::getpid()));
    }

    /// Waits until this process has no child left, and tells how the `first` ended when it does.
    pub fn outlive(first: &mut Child, ended: impl Fn(ExitStatus)) {
        loop {
            match process::wait(WaitOptions::empty()) {
                Ok(Some((child, status))) if child == Pid::from_child(first) => {
                    ended(ExitStatus::from_raw(status.as_raw()));
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
        }
    }

    pub fn kill_children() {
        let own = process::getpid().as_raw_nonzero().get();
        let all = all_processes().into_iter().flatten().filter_map(|it| it.ok()?.stat().ok());
        all.filter(|stat| stat.ppid == own).for_each(|child| kill(child.pid as u32));
    }

    pub fn kill(id: u32) {
        // It fails only for a process that is already gone.
        let _ = pid(id).map(|it| process::kill_process(it, Signal::KILL));
    }

    /// Those that have not ended, oldest first.
    pub fn children(parent: u32) -> Vec<u32> {
        let threads = Process::new(parent as i32).and_then(|process| process.tasks());
        let children = threads.into_iter().flatten().filter_map(|it| it.ok()?.children().ok());
        let is_running = |child: &u32| {
            Process::new(*child as i32).and_then(|it| it.stat()).is_ok_and(|stat| stat.state != 'Z')
        };
        children.flatten().filter(is_running).collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::process::{Child, ExitStatus};
    use std::time::Duration;

    use super::super::group;

    pub fn adopt_orphans() {}

    pub fn outlive(first: &mut Child, ended: impl Fn(ExitStatus)) {
        first.wait().into_iter().for_each(ended);
        while group::exists(first.id()) {
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    pub fn kill_children() {}

    pub fn kill(_id: u32) {}

    pub fn children(_parent: u32) -> Vec<u32> {
        Vec::new()
    }
}

/// The process and all its descendants.
pub fn line_of(first: u32) -> Vec<u32> {
    let descendants = children(first).into_iter().flat_map(line_of);
    std::iter::once(first).chain(descendants).collect()
}
