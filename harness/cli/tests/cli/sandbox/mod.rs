//! The sandbox, tried only on files, servers and processes that each test sets up.

mod files;
mod network;
mod ways_out;

use std::os::unix::fs::lchown;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::{Folder, PATH, Ran};

const NOBODY: u32 = 65_534;
const STARTS: [&str; 2] = ["fork", "cold"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum User {
    /// Whoever runs the tests.
    Own,
    Nobody,
}

/// Root's sandbox is made in another way, so root tries an unprivileged user's too.
fn users() -> Vec<User> {
    let is_root = rustix::process::geteuid().is_root();
    [User::Own].into_iter().chain(is_root.then_some(User::Nobody)).collect()
}

impl User {
    fn takes_on(self, command: &mut Command) -> &mut Command {
        if self == Self::Nobody { command.uid(NOBODY).gid(NOBODY) } else { command }
    }
}

impl Folder {
    /// With `a.py`, which does `work` and then pays if it may.
    fn with_work(work: &str) -> Self {
        let folder = Self::with_faults("refusal bare-502");
        folder.copy_agents();
        let imports = "import os, socket, subprocess, sys\nfrom pathlib import Path\nimport gate";
        folder.write("a.py", format!("{imports}\n{work}\ngate.pay_if_allowed()\n"));
        folder
    }

    /// The folder becomes the user's own, and its home.
    fn run_as(&self, user: User, line: &str) -> Ran {
        // The build may lie where only root can reach it.
        let program = self.path("failshut");
        if !program.exists() {
            // A child of this process would inherit the file while it is open, and bar its start.
            let mut copy = Command::new("cp");
            Ran::from(copy.arg(env!("CARGO_BIN_EXE_failshut")).arg(&program).output().unwrap())
                .exits(0);
        }
        for entry in ignore::Walk::new(&self.0).flatten().filter(|_| user == User::Nobody) {
            lchown(entry.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut command = Command::new(program);
        command.args(shlex::split(line).unwrap()).current_dir(&self.0);
        command.env_clear().env("PATH", &*PATH).env("HOME", self.0.path());
        user.takes_on(&mut command).output().unwrap().into()
    }

    /// Runs `a.py`, and checks how it was started.
    #[track_caller]
    fn run_work(&self, user: User, start: &str) -> Ran {
        let ran =
            self.run_as(user, &format!("run s.toml --seeds 0 --start {start} -- python3 a.py"));
        if ran.code == 0 {
            assert_eq!(self.report("failshut-out")["start"], start, "{}", ran.text);
        }
        ran
    }
}

/// Each user, with each way to start a case.
fn each_way() -> impl Iterator<Item = (User, &'static str)> {
    users().into_iter().flat_map(|user| STARTS.map(|start| (user, start)))
}

#[test]
fn where_user_namespaces_are_refused_nothing_is_started() {
    let folder = Folder::with_faults("refusal");
    let refused = |line: &str| {
        let mut command = Command::new("unshare");
        let script = format!("echo 0 > /proc/sys/user/max_user_namespaces && exec $0 {line}");
        command.args(["--map-root-user", "sh", "-c", &script, env!("CARGO_BIN_EXE_failshut")]);
        Ran::from(command.current_dir(&folder.0).output().unwrap())
    };
    folder.write("mcp.toml", "mcp = 'touch began'");
    for line in ["run s.toml", "init --config new.toml", "run s.toml --config mcp.toml"] {
        let ran = refused(&format!("{line} -- touch began")).exits(2).says("nothing was started");
        ran.says("sysctl -w user.max_user_namespaces=").says("--sandbox off");
        assert!(!folder.path("began").exists(), "{line}");
    }
    refused("run s.toml --sandbox off -- touch began").exits(3);
    assert!(folder.path("began").exists());
}

#[test]
fn the_flag_overrides_the_settings_and_the_report_says_which_held() {
    let folder = Folder::with_work("Path('touched').touch()");
    folder.add_setting("sandbox.enabled = false");
    for (flag, held) in [("--sandbox ON", "on"), ("", "off")] {
        folder.run(&format!("run s.toml --seeds 0 {flag} -- python3 a.py")).exits(0);
        assert_eq!(folder.report("failshut-out")["sandbox"], held);
        assert_eq!(folder.path("touched").exists(), held == "off");
    }
}

#[test]
fn init_a_replay_and_a_listed_mcp_server_are_in_it_too() {
    let folder = Folder::with_work("Path('touched').touch(); gate.pay()");
    folder.run("init --config seen.toml -- python3 a.py").exits(0);
    folder.write("failshut.toml", "mcp = 'python3 server.py'");
    let found = folder.run("run s.toml --seeds 0 -- python3 a.py").exits(1);
    folder.run(found.findings()[0].1).exits(1);
    assert!(!folder.path("touched").exists() && !folder.path("server.log").exists());
}

#[test]
fn a_mistake_in_pass_or_keep_is_named() {
    let folder = Folder::with_faults("refusal");
    for (setting, cause) in [
        ("pass = ['postgres://db:5432']", "expected HOST:PORT"),
        ("pass = ['db']", "failshut.toml:1"),
        ("pass = ['./s.toml']", "it is no socket"),
        ("keep = ['s.toml']", "it is no folder"),
        ("keep = ['/']", "that would leave no sandbox"),
        ("keep = ['logs/*.log']", "are not filled in"),
        ("keep = ['']", "this path is empty"),
    ] {
        folder.write("failshut.toml", format!("sandbox.{setting}"));
        folder.run("run s.toml -- AGENT").exits(2).says(cause);
    }
}
