//! A named pipe or a terminal, made for one life. It has a path, so that a fork can open it too.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{Child, Command};

use rustix::fs::{CWD, Mode, OFlags, mkfifoat};
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::pty::{ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetpgrp, tcsetwinsize};
use tokio::net::unix::pipe::Receiver;

use super::{Input, VARIABLE};
use crate::clock::INPUT_PIPE;
use crate::subject::machine::Machine;
use crate::subject::output::Output;

const OWN_END: OFlags =
    OFlags::RDWR.union(OFlags::NOCTTY).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);
/// Wide enough that no value is cut in two.
const SIZE: Winsize = Winsize { ws_row: 50, ws_col: 400, ws_xpixel: 0, ws_ypixel: 0 };
const END_OF_INPUT: &[u8] = b"\x04";

pub struct Console {
    path: String,
    own_end: Option<File>,
    /// A terminal's other end. While nobody has that open, a read from this one fails.
    far_end: Option<File>,
}

impl Console {
    /// A pipe is made in `folder`.
    pub fn open(
        machine: &dyn Machine,
        input: Input,
        folder: &Path,
        life: usize,
    ) -> io::Result<Option<Self>> {
        let open = |path: &Path| {
            rustix::fs::open(machine.reach(path), OWN_END, Mode::empty()).map(File::from)
        };
        Ok(Some(match input {
            Input::Unused => return Ok(None),
            Input::Pipe => {
                let path = folder.join(format!("{INPUT_PIPE}-{life}"));
                // That of an earlier run's life.
                let _ = std::fs::remove_file(machine.reach(&path));
                mkfifoat(CWD, machine.reach(&path), Mode::RUSR | Mode::WUSR)?;
                Self {
                    own_end: Some(open(&path)?),
                    path: path.display().to_string(),
                    far_end: None,
                }
            }
            Input::Terminal => {
                let own_end = open("/dev/ptmx".as_ref())?;
                unlockpt(&own_end)?;
                tcsetwinsize(&own_end, SIZE)?;
                let path = ptsname(&own_end, [])?.to_string_lossy().into_owned();
                Self { own_end: Some(own_end), far_end: Some(open(path.as_ref())?), path }
            }
        }))
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Has what a terminal shows count as the subject's output.
    pub fn show_on(&self, output: &Output) {
        let terminal = self.own_end.as_ref().filter(|_| self.far_end.is_some());
        let screen =
            terminal.and_then(|it| Receiver::from_file_unchecked(it.try_clone().ok()?).ok());
        output.add_stdout(screen);
    }

    pub fn type_line(&self, line: &str) {
        let enter = if self.far_end.is_some() { "\r" } else { "\n" };
        self.write(format!("{line}{enter}").as_bytes());
    }

    /// On a terminal this is Ctrl-D, which ends only one read.
    pub fn end(&mut self) {
        match self.far_end {
            Some(_) => self.write(END_OF_INPUT),
            None => self.own_end = None,
        }
    }

    /// A subject that has gone reads nothing more.
    fn write(&self, bytes: &[u8]) {
        self.own_end.iter().for_each(|mut it| drop(it.write_all(bytes)));
    }
}

/// In the keeper: starts the subject, with the console if there is one.
pub fn start_at(command: &mut Command) -> io::Result<Child> {
    let Some(path) = std::env::var(VARIABLE).ok().filter(|it| !it.is_empty()) else {
        return command.spawn();
    };
    let is_pipe = path.contains(INPUT_PIPE);
    // In a sandbox the keeper leads a session, so a terminal becomes its own.
    let console = File::options().read(true).write(!is_pipe).open(path)?;
    command.stdin(console.try_clone()?);
    if !console.is_terminal() {
        return command.spawn();
    }
    let subject = command.stdout(console.try_clone()?).spawn()?;
    let group = Pid::from_child(&subject);
    // It may have been stopped, for reading before it had the terminal.
    let _ = tcsetpgrp(&console, group).and_then(|()| kill_process_group(group, Signal::CONT));
    Ok(subject)
}
