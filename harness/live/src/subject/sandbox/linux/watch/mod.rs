//! Is told of some of the subject's system calls before they are made, through seccomp. So it sees
//! static programs too.

mod acts;
mod caller;
mod calls;
mod filter;
mod renames;
mod sockets;
mod uses;
mod writes;

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use acts::Acts;
use caller::Caller;
use calls::{Change, Kind, WATCHED};
pub use filter::report_calls;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
pub use uses::USES_VARIABLE;
use uses::Uses;
pub use writes::Adopted;

use super::connections::Connections;
use super::diversion::Diversion;
use super::ids::Ids;
use super::openings::Openings;
use super::system;

pub struct Watcher {
    pub connections: Arc<Connections>,
    pub diversion: Diversion,
    pub adopted: Arc<Adopted>,
    pub acts: Acts,
    pub uses: Uses,
    openings: Arc<Openings>,
    ids: Ids,
    latest_adoption: Mutex<Option<usize>>,
}

enum Answer {
    /// The system makes the call as it would have.
    Proceed,
    /// It ends so, and the system does nothing.
    Ends(io::Result<()>),
}

impl Watcher {
    pub fn new(
        connections: Arc<Connections>,
        diversion: Diversion,
        openings: Arc<Openings>,
        adopted: Arc<Adopted>,
        ids: Ids,
    ) -> Self {
        let (acts, uses, latest_adoption) = Default::default();
        Self { connections, diversion, adopted, acts, uses, openings, ids, latest_adoption }
    }

    /// The highest number among the adopted paths that a write in this sandbox has needed.
    pub fn latest_adoption(&self) -> Option<usize> {
        *self.latest_adoption.lock()
    }

    /// Answers until no process is left under the filter.
    pub fn watch(&self, calls: &OwnedFd) {
        system::hurry_calls(calls);
        while has_more(calls) {
            // Either fails only if the caller was killed or interrupted meanwhile.
            if let Ok(call) = system::receive_call(calls) {
                let _ = system::answer_call(calls, self.answer(&call).to(call.id));
            }
        }
    }

    fn answer(&self, call: &libc::seccomp_notif) -> Answer {
        let caller = Caller { thread: call.pid, arguments: call.data.args };
        let watched = WATCHED.iter().find(|watched| watched.number == i64::from(call.data.nr));
        self.uses.note(&caller, call.data.nr.into(), watched);
        let watched = watched.filter(|it| it.applies(&caller.arguments));
        watched.iter().for_each(|watched| self.acts.note(&caller, watched));
        match watched.map(|watched| watched.kind) {
            Some(Kind::Connects { address }) => {
                let is_connect = i64::from(call.data.nr) == libc::SYS_connect;
                return sockets::on_connect(
                    self,
                    &caller,
                    sockets::address_at(&caller, address),
                    is_connect,
                );
            }
            Some(Kind::Sends) => {
                return sockets::on_connect(
                    self,
                    &caller,
                    sockets::address_of_message(&caller),
                    false,
                );
            }
            Some(Kind::Binds) => return sockets::on_bind(self, &caller),
            Some(Kind::Listens) => sockets::on_listen(self, &caller),
            Some(Kind::Changes(change, path)) => {
                let Some(entry) = caller.entry(path) else { return Answer::Proceed };
                if change == Change::Open && self.is_real_pipe(&entry) {
                    self.connections.add_other(format!("{} (a named pipe)", entry.path.display()));
                    return Answer::Ends(Err(Errno::NXIO.into()));
                }
                self.note_write(&caller, &entry, change);
            }
            Some(Kind::Renames { from, to, flags }) => {
                return renames::on_rename(self, &caller, [from, to], flags);
            }
            Some(Kind::Starts) | None => {}
        }
        Answer::Proceed
    }
}

fn has_more(calls: &OwnedFd) -> bool {
    let mut polled = [PollFd::new(calls, PollFlags::IN)];
    rustix::io::retry_on_intr(|| poll(&mut polled, None)).is_ok()
        && !polled[0].revents().contains(PollFlags::HUP)
}

impl Answer {
    fn to(self, id: u64) -> libc::seccomp_notif_resp {
        let (error, flags) = match self {
            Self::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Self::Ends(Ok(())) => (0, 0),
            Self::Ends(Err(error)) => (-error.raw_os_error().unwrap_or(libc::EIO), 0),
        };
        libc::seccomp_notif_resp { id, val: 0, error, flags }
    }
}
