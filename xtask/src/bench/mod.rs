//! Measures each speed target beside its baseline. A miss is printed, and fails nothing.

mod clock;
mod frameworks;
mod live;
mod runs;
mod simulated;

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use wait4::Wait4;

use crate::build::{executable, folder};

type Measure = fn() -> Result<Vec<Row>>;

const ROWS: [(&str, Measure); 20] = [
    ("case", simulated::case),
    ("cores", simulated::cores),
    ("memory", simulated::memory),
    ("calls", simulated::calls),
    ("bugs", simulated::bugs),
    ("forks", clock::forks),
    ("waits", clock::waits),
    ("hasty", clock::hasty),
    ("node", frameworks::node),
    ("three-tools", frameworks::three_tools),
    ("many-tools", frameworks::many_tools),
    ("planted", frameworks::planted_bugs),
    ("durable", frameworks::durable),
    ("live-memory", live::memory),
    ("overhead", live::overhead),
    ("sandbox", live::sandbox),
    ("rates", clock::sandboxed_rates),
    ("tls", clock::tls),
    ("watching", clock::watching),
    ("audit", live::audit),
];

struct Row {
    work: String,
    beside: String,
    result: String,
    target: &'static str,
    met: bool,
}

/// `[ROW]...`
pub fn run(names: &[OsString]) -> Result<ExitCode> {
    let known = ROWS.map(|(name, _)| name);
    if let Some(name) = names.iter().find(|name| known.iter().all(|known| name != known)) {
        bail!("unknown row {name:?}: expected one of {}", known.join(", "));
    }
    fs::create_dir_all(folder("bench"))?;
    let mut table = "| Work | Beside | Result | Target | |\n|---|---|---|---|---|\n".to_string();
    for (name, measure) in ROWS {
        if names.is_empty() || names.contains(&name.into()) {
            eprintln!("measuring {name}");
            for Row { work, beside, result, target, met } in measure()? {
                let met = if met { "met" } else { "**missed**" };
                let row = format!("| {work} | {beside} | {result} | {target} | {met} |");
                eprintln!("{row}");
                table += &(row + "\n");
            }
        }
    }
    print!("\n{table}");
    Ok(ExitCode::SUCCESS)
}

/// A program of the release build, as a wheel has it.
fn release(selection: &[&str]) -> Result<PathBuf> {
    // The whole workspace is selected each time, so that all of them share one build.
    executable(&[&["--release", "--workspace"], selection].concat())
}

/// The command `failshut`, with the words of `line`.
fn failshut(line: &str) -> Result<Command> {
    // Built once, so that no cargo runs beside a measurement.
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let program = BUILT.get().cloned().map_or_else(|| release(&["--bin", "failshut"]), Ok)?;
    let mut command = Command::new(BUILT.get_or_init(|| program));
    command.args(line.split(' ')).current_dir(folder("bench"));
    Ok(command)
}

struct Cost {
    seconds: f64,
    megabytes: f64,
}

/// The time and peak memory of a command that must exit with `exit`, in the quickest of `rounds`.
fn cost(command: &mut Command, exit: i32, rounds: u32) -> Result<Cost> {
    let mut best = Cost { seconds: f64::INFINITY, megabytes: 0.0 };
    for _ in 0..rounds {
        let began = Instant::now();
        let ended = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
        let seconds = began.elapsed().as_secs_f64();
        ensure!(ended.status.code() == Some(exit), "{command:?} ended with {}", ended.status);
        if seconds < best.seconds {
            best = Cost { seconds, megabytes: ended.rusage.maxrss as f64 / 1e6 };
        }
    }
    Ok(best)
}
