//! The rows that measure live subjects, and `audit` on a real package's receipts.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use super::runs::{environment, timed};
use super::{Row, cost, failshut, release};
use crate::build::{folder, root, succeed};
use crate::subjects::Table;

const CASES: u32 = 2_000;

/// How many milliseconds a case takes, for a subject that does next to nothing.
fn trivial_case(flags: &str, command: &[&OsStr]) -> Result<f64> {
    let scenario = "about = ''\nfaults = ['portal-html', 'bare-502']\n\
        steps = [{ run = 'run', calls = [{ id = 'call', tool = 'pay' }] }]";
    fs::write(folder("bench/trivial.toml"), scenario)?;
    let line = format!("run trivial.toml --gate opa --jobs 1 --seeds {CASES} {flags} --");
    Ok(cost(failshut(&line)?.args(command), 0, 3)?.seconds * 1e3 / f64::from(CASES))
}

/// The peak is that of the largest process, which is failshut.
pub fn memory() -> Result<Vec<Row>> {
    let plain = environment("plain", &[])?;
    let peak = |seeds| timed(&plain, &format!("one-call --seeds {seeds} -- python3 sound.py"));
    let (few, many) = (peak(1_000)?.megabytes, peak(10_000)?.megabytes);
    Ok(vec![Row {
        work: format!("Peak memory at 10,000 live cases: {many:.1} MB"),
        beside: format!("At 1,000: {few:.1} MB"),
        result: format!("{:+.1}%", 100.0 * (many / few - 1.0)),
        target: "Within 10%",
        met: many <= 1.1 * few,
    }])
}

pub fn sandbox() -> Result<Vec<Row>> {
    let agent = release(&["--example", "test_agent"])?;
    let plain = [agent.as_os_str()];
    let writing = ["sh".as_ref(), "-c".as_ref(), "echo >> log; exec $0".as_ref(), plain[0]];
    let row = |(work, command): (&str, &[&OsStr])| {
        let on = trivial_case("--sandbox on", command)?;
        let off = trivial_case("--sandbox off", command)?;
        Ok(Row {
            work: format!("{work}, in the sandbox: {on:.1} ms"),
            beside: format!("With `--sandbox off`: {off:.1} ms"),
            result: format!("{:.1} ms added", on - off),
            target: "At most 4 ms",
            met: on - off <= 4.0,
        })
    };
    let each = [("A trivial case", &plain[..]), ("One that writes a file", &writing)];
    each.into_iter().map(row).collect()
}

pub fn overhead() -> Result<Vec<Row>> {
    let agent = release(&["--example", "test_agent"])?;
    let case = trivial_case("--sandbox on", &[agent.as_os_str()])?;
    let began = Instant::now();
    cost(&mut Command::new(agent), 0, CASES)?;
    let alone = began.elapsed().as_secs_f64() * 1e3 / f64::from(CASES);
    Ok(vec![Row {
        work: format!("A live case with a trivial subject: {case:.1} ms"),
        beside: format!("Starting it alone: {alone:.1} ms"),
        result: format!("{:.1} ms added", case - alone),
        target: "At most 5 ms",
        met: case - alone <= 5.0,
    }])
}

pub fn audit() -> Result<Vec<Row>> {
    let (python, place) = (Table::read()?.prepare("python")?, folder("bench/receipts"));
    // Marked last, so that receipts which were cut short are written again.
    if !place.join("whole").exists() {
        if place.exists() {
            fs::remove_dir_all(&place)?;
        }
        fs::create_dir_all(&place)?;
        let script = root().join("xtask/scripts/receipts.py");
        succeed(python.command("python").arg(script).current_dir(&place))?;
        fs::write(place.join("whole"), "")?;
    }
    let mut verify = python.command("ctrlrun");
    let theirs = cost(verify.args(["receipts", "--verify-chain"]).current_dir(&place), 0, 3)?;
    let ours = cost(&mut failshut("audit receipts/.ctrlrun/receipts.jsonl")?, 0, 3)?;
    let both = "audit receipts/.ctrlrun/receipts.jsonl --events receipts/.ctrlrun/events.jsonl";
    let with_events = cost(&mut failshut(both)?, 0, 3)?;
    let long = cost(&mut failshut("audit receipts/long.jsonl")?, 0, 3)?;
    let shown = |cost: &super::Cost| format!("{:.2} s, {:.0} MB", cost.seconds, cost.megabytes);
    let beside_theirs = |work: &str, ours: &super::Cost| Row {
        work: format!("{work}: {}", shown(ours)),
        beside: format!("`ctrlrun receipts --verify-chain`: {}", shown(&theirs)),
        result: format!("{:.1} times", theirs.seconds / ours.seconds),
        target: "At least 30, under 100 MB",
        met: theirs.seconds >= 30.0 * ours.seconds && ours.megabytes < 100.0,
    };
    Ok(vec![
        beside_theirs("`audit` of 100,000 real receipts", &ours),
        beside_theirs("The same with `--events`", &with_events),
        Row {
            work: format!("`audit` of 1,000,000: {}", shown(&long)),
            beside: "Of 100,000".into(),
            result: format!("{:.1} times", long.seconds / ours.seconds),
            target: "Linear: at most 12",
            met: long.seconds <= 12.0 * ours.seconds && long.megabytes < 100.0,
        },
    ])
}
