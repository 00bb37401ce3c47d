//! The keeper: a second `failshut` process that stands between the first and one subject.
//!
//! It inherits every orphan of the subject, so it ends only when all of them have. When its standard
//! input closes, as it does however failshut dies, it kills them all.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;

use serde_json::json;

use super::signals::stop_on_signals;
use super::{family, group};
use crate::subject::console;
use crate::subject::sandbox::{ENTRY_VARIABLE, enter_if_asked};

/// The first argument of a keeper. The file for its report follows, and then the subject's command.
pub const ARGUMENT: &str = "--keep-subject";
/// The variable that names a library for the subject to preload, which the keeper itself must not.
pub const PRELOAD: &str = "FAILSHUT_PRELOAD";
const KILL_EVERY: Duration = Duration::from_millis(5);

/// The subject's exit code, or minus its signal. The error says why it could not be started.
pub type Report = Result<i32, String>;

pub fn keep_if_asked() -> Option<ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [first, report, program, rest @ ..] = &arguments[..] else { return None };
    (first == ARGUMENT).then(|| {
        // A signal that is meant for every `failshut` must not leave the subject unkept.
        let _ = stop_on_signals();
        // Opened out here, where it is real. On ext4, one that is truncated would go to the disk at once.
        let report = File::options().append(true).open(report);
        if let (Ok(()), Ok(report)) = (enter_if_asked(), report) {
            keep(&report, program, rest);
        }
        ExitCode::SUCCESS
    })
}

fn keep(report: &File, program: &OsString, arguments: &[OsString]) {
    // With no report, the subject is taken for lost.
    let tell = |it: Report| drop({ report }.write_all(json!(it).to_string().as_bytes()));
    family::adopt_orphans();
    let mut command = Command::new(program);
    group::lead(command.args(arguments).env_remove(ENTRY_VARIABLE).stdin(Stdio::null()));
    preload(&mut command);
    let mut subject = match console::start_at(&mut command) {
        Ok(subject) => subject,
        Err(error) => return tell(Err(format!("cannot start `{}`: {error}", program.display()))),
    };
    let id = subject.id();
    std::thread::spawn(move || kill_when_let_go(id));
    family::outlive(&mut subject, |status| tell(Ok(code_of(status))));
}

fn code_of(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return -signal;
    }
    status.code().unwrap_or(1)
}

/// It goes after the user's own, some of which insist on being first.
fn preload(command: &mut Command) {
    if let Some(library) = std::env::var_os(PRELOAD) {
        let all: Vec<_> =
            std::env::var_os("LD_PRELOAD").into_iter().chain([library.clone()]).collect();
        command.env("LD_PRELOAD", all.join(":".as_ref())).env_remove(PRELOAD);
        // For `preload/children.c`.
        command.env("FAILSHUT_LIBRARY", library);
    }
}

fn kill_when_let_go(subject: u32) {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    group::kill(subject);
    // The children of each one that dies become this process's own, and are next.
    loop {
        family::kill_children();
        std::thread::sleep(KILL_EVERY);
    }
}
