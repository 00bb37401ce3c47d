//! The `failshut` command, run as its users run it.

#[cfg(target_os = "linux")]
mod acting;
mod audit;
mod calls;
#[cfg(target_os = "linux")]
mod clock;
mod corpus;
#[cfg(target_os = "linux")]
mod durable;
mod effects;
#[cfg(target_os = "linux")]
mod forks;
mod gates;
mod generated;
#[cfg(target_os = "linux")]
mod guards;
#[cfg(target_os = "linux")]
mod hosts;
mod input;
mod live;
#[cfg(target_os = "linux")]
mod local;
#[cfg(target_os = "linux")]
mod loops;
mod manual;
#[cfg(target_os = "linux")]
mod many_tools;
#[cfg(target_os = "linux")]
mod mcp;
#[cfg(unix)]
mod mutants;
#[cfg(target_os = "linux")]
mod node_forks;
#[cfg(target_os = "linux")]
mod odd_calls;
mod out;
mod pages;
#[cfg(target_os = "linux")]
mod person;
mod released;
#[cfg(target_os = "linux")]
mod sandbox;
mod secrets;
#[cfg(target_os = "linux")]
mod services;
mod settings;
mod shards;
mod simulated;
mod starting;
#[cfg(target_os = "linux")]
mod stores;
mod telling;
mod tools;
mod transport;
mod typed;
mod unplayed;
#[cfg(target_os = "linux")]
mod verdicts;
mod worlds;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

/// An empty folder in which commands are run.
struct Folder(TempDir);

struct Ran {
    code: i32,
    /// Standard output, then standard error.
    text: String,
}

fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// A Python with no packages comes first. A version manager's shim, or the start-up hooks of what is
/// installed, take longer than most cases.
static PATH: LazyLock<String> = LazyLock::new(|| {
    let bare = concat!(env!("CARGO_TARGET_TMPDIR"), "/python");
    let made = Command::new("python3").args(["-m", "venv", "--without-pip", bare]).output();
    Ran::from(made.unwrap()).exits(0);
    format!("{bare}/bin:{}", std::env::var("PATH").unwrap())
});

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split as a shell would. `AGENT`, `SHOP` and `LOOP` stand for the test agents.
    fn command(&self, line: &str) -> Command {
        let program = Path::new(env!("CARGO_BIN_EXE_failshut"));
        let resolve = |word: String| {
            let agents = [("AGENT", "test_agent"), ("SHOP", "shop_agent"), ("LOOP", "loop_agent")];
            let Some((_, name)) = agents.iter().find(|(alias, _)| *alias == word) else {
                return PathBuf::from(word);
            };
            let agent = program.with_file_name("examples").join(name);
            assert!(agent.exists(), "build the examples first, as a plain `cargo test` does");
            agent
        };
        let mut command = Command::new(program);
        command.args(shlex::split(line).unwrap().into_iter().map(resolve));
        command
            .current_dir(&self.0)
            .env("PATH", &*PATH)
            .env_remove("FAILSHUT_INVOKED_AS")
            .env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// Writes `s.toml`: one call of any tool under these faults, which are few so that it is quick.
    fn with_faults(faults: &str) -> Self {
        let folder = Self::new();
        folder.write_scenario(faults, "{ id = 'c', tool = 'tool' }");
        folder
    }

    fn write_scenario(&self, faults: &str, calls: &str) {
        let faults: Vec<&str> = faults.split_whitespace().collect();
        let steps = format!("steps = [{{ run = 'r', calls = [{calls}] }}]");
        self.write("s.toml", format!("about = ''\ngate = 'opa'\nfaults = {faults:?}\n{steps}\n"));
    }

    /// Lets the subject write this folder for real, so that the test can read what it logs.
    fn keep_writes(&self) {
        self.add_setting("sandbox.keep = ['.']");
    }

    /// It goes first, where it is in no table.
    fn add_setting(&self, line: &str) {
        let others = std::fs::read_to_string(self.path("failshut.toml")).unwrap_or_default();
        self.write("failshut.toml", format!("{line}\n{others}"));
    }

    fn compile(&self, arguments: &str) {
        let mut compiler = Command::new("cc");
        let compiled = compiler.args(arguments.split(' ')).current_dir(&self.0).output().unwrap();
        Ran::from(compiled).exits(0);
    }

    /// Copies in the agents that are written in Python and C.
    fn copy_agents(&self) {
        for entry in checkout().join("harness/cli/tests/agents").read_dir().unwrap().flatten() {
            if entry.path().is_file() {
                std::fs::copy(entry.path(), self.0.path().join(entry.file_name())).unwrap();
            }
        }
    }

    fn report(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/report.json"))).unwrap()
    }

    /// Each finding of the last run, as `INVARIANT KIND+KIND`, once for each of its triggers.
    fn triggers(&self) -> Vec<String> {
        let list = |value: &Value| value.as_array().unwrap().clone();
        let of_finding = |finding: Value| {
            list(&finding["triggers"]).into_iter().map(move |trigger| {
                let kinds: Vec<_> = list(&trigger["faults"])
                    .iter()
                    .map(|fault| fault["kind"].as_str().unwrap().to_string())
                    .collect();
                format!("{} {}", finding["invariant"].as_str().unwrap(), kinds.join("+"))
            })
        };
        list(&self.report("failshut-out")["findings"]).into_iter().flat_map(of_finding).collect()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Self { code: output.status.code().unwrap(), text }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    #[track_caller]
    fn says(self, part: &str) -> Self {
        assert!(self.text.contains(part), "no {part:?} in:\n{}", self.text);
        self
    }

    /// The first line of each finding, with the arguments of its replay command.
    fn findings(&self) -> Vec<(&str, &str)> {
        let headlines = self.text.lines().filter(|line| line.starts_with("FAIL "));
        headlines
            .zip(self.text.lines().filter_map(|line| line.strip_prefix("  Replay: failshut ")))
            .collect()
    }
}

#[cfg(unix)]
fn signal(child: &std::process::Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}
