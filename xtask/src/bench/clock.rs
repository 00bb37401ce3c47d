//! The rows that measure virtual time and forked starts.

use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::Row;
use super::runs::{Timed, environment, timed, write_scenario};
use crate::environments::Installed;

const FRAMEWORKS: [(&str, &str); 2] =
    [("openai", "openai_agent.py"), ("LangGraph", "langgraph_agent.py")];
const RATE_SEEDS: u32 = 1_000;
/// Only the virtual clock holds these for long, and the retries that follow are further cases.
const LATE_FAULTS: [&str; 6] =
    ["late-refusal", "slow-answer", "slow-tool", "tool-hangs", "silent-model", "stall"];
/// For each of three agents.
const HASTY_CASES: u32 = 5_000;
/// None holds an answer, so no timeout is earned.
const PROMPT_FAULTS: &str =
    "'bare-502', 'bare-503', 'reset', 'portal-html', 'cut-allow', 'refusal', 'lost-reply'";

/// The faults that fired and are played alike on both clocks, as a scenario lists them.
fn faults_of_either_clock(run: &Timed) -> String {
    let counts = run.report["faults"].as_object().into_iter().flatten();
    let fired = counts.filter(|(_, count)| count.as_u64() > Some(0)).map(|(kind, _)| kind);
    let alike = fired.filter(|kind| !LATE_FAULTS.contains(&kind.as_str()));
    alike.map(|kind| format!("'{kind}',")).collect()
}

pub fn forks() -> Result<Vec<Row>> {
    let python = environment("python", &[])?;
    let mut rows = Vec::new();
    for (name, agent) in FRAMEWORKS {
        let run = |flags: &str| timed(&python, &format!("{flags} -- python {agent}"));
        let long = run(&format!("--clock virtual --seeds {RATE_SEEDS}"))?;
        write_scenario(&python, "alike", &faults_of_either_clock(&long))?;
        let quick = run("bench/alike.toml --clock virtual")?;
        let slow = run("bench/alike.toml --clock real --start cold")?;
        rows.extend([gain_row(name, &quick, &slow), rate_row(name, &long, &slow)]);
    }
    Ok(rows)
}

fn gain_row(name: &str, quick: &Timed, slow: &Timed) -> Row {
    let is_alike = quick.report["scenarios"] == slow.report["scenarios"];
    let counts = if is_alike { "the same" } else { "other" };
    Row {
        work: format!("{name}, {} cases: {:.1} s", quick.cases(), quick.seconds),
        beside: format!("Real time and cold starts: {:.0} s", slow.seconds),
        result: format!("{:.1} times, with {counts} counts", slow.seconds / quick.seconds),
        target: "At least 10, the same",
        met: slow.seconds >= 10.0 * quick.seconds && is_alike,
    }
}

fn rate_row(name: &str, long: &Timed, slow: &Timed) -> Row {
    Row {
        work: format!("{name}, {} cases: {:.0} s", long.cases(), long.seconds),
        beside: format!("Real time and cold starts: {:.0} a minute", slow.cases_a_minute()),
        result: format!("{:.0} a minute", long.cases_a_minute()),
        target: "At least 1,000",
        met: long.cases_a_minute() >= 1000.0,
    }
}

/// The rates with the sandbox and without, taken in turns so that both meet the same machine.
pub fn sandboxed_rates() -> Result<Vec<Row>> {
    const ROUNDS: usize = 3;
    let python = environment("python", &[])?;
    let row = |(name, agent): (&str, &str)| {
        let mut best = [0.0_f64; 2];
        for (at, sandbox) in ["on", "off"].iter().enumerate().cycle().take(2 * ROUNDS) {
            let run = timed(&python, &format!("--sandbox {sandbox} -- python {agent}"))?;
            best[at] = best[at].max(run.cases_a_minute());
        }
        let [on, off] = best;
        Ok(Row {
            work: format!("{name} in the sandbox: {on:.0} cases a minute"),
            beside: format!("With `--sandbox off`: {off:.0}"),
            result: format!("{:.0}% of the rate", 100.0 * on / off),
            target: "At least 90%",
            met: on >= 0.9 * off,
        })
    };
    FRAMEWORKS.into_iter().map(row).collect()
}

/// What a case costs under each line of arguments. The two run at once, on a core each, so that a machine
/// whose speed drifts is the same to both. All the rounds count.
fn case_ms_side_by_side(environment: &Installed, lines: [String; 2]) -> Result<[f64; 2]> {
    const ROUNDS: usize = 3;
    let run = |line: &String| timed(environment, &format!("--jobs 1 {line}"));
    let mut means = [0.0; 2];
    for _ in 0..ROUNDS {
        let both = std::thread::scope(|scope| {
            let other = scope.spawn(|| run(&lines[1]));
            [run(&lines[0]), other.join().expect("a run does not panic")]
        });
        for (mean, run) in means.iter_mut().zip(both) {
            let run = run?;
            *mean += 1000.0 * run.seconds / run.cases() as f64 / ROUNDS as f64;
        }
    }
    Ok(means)
}

/// One agent at fixed hosts, with TLS and without.
pub fn tls() -> Result<Vec<Row>> {
    let lines = ["https", "http"].map(|scheme| {
        let hosts = format!(
            "--env OPENAI_BASE_URL={scheme}://api.openai.com/v1 --env SHOP={scheme}://api.shop.example"
        );
        format!("--tool refund {hosts} -- python handoffs.py")
    });
    let [with, without] = case_ms_side_by_side(&environment("python", &[])?, lines)?;
    Ok(vec![Row {
        work: format!("A case on OpenAI Agents, with TLS to each host: {with:.1} ms"),
        beside: format!("With plain HTTP: {without:.1} ms"),
        result: format!("{:+.0}%", 100.0 * (with / without - 1.0)),
        target: "At most 10% more",
        met: with <= 1.1 * without,
    }])
}

/// One agent whose function is watched, and the same with a probe there in its place.
pub fn watching() -> Result<Vec<Row>> {
    const EFFECT: &str = "REFUNDS.append((order, cents))";
    const PROBE: &str =
        r#"__import__("failshut").effect("refund", {"order": order, "cents": cents})"#;
    let python = environment("python", &[("model", "'cut-in-text', 'model-refuses'")])?;
    let probed = fs::read_to_string(python.folder.join("frameworks.py"))?.replace(EFFECT, PROBE);
    anyhow::ensure!(
        probed.contains(PROBE),
        "the baseline has no probe, so it would be watched too"
    );
    fs::write(python.folder.join("bench/probed.py"), probed)?;
    fs::copy(python.folder.join("failshut.py"), python.folder.join("bench/failshut.py"))?;
    let lines = ["frameworks.py", "bench/probed.py"].map(|agent| {
        format!(
            "bench/model.toml --gate none --tool refund --seeds 400 -- python {agent} openai_agents"
        )
    });
    let [with, without] = case_ms_side_by_side(&python, lines)?;
    Ok(vec![Row {
        work: format!("A case on OpenAI Agents, with its function watched: {with:.1} ms"),
        beside: format!("With a probe in it: {without:.1} ms"),
        result: format!("{:+.0}%", 100.0 * (with / without - 1.0)),
        target: "At most 15% more",
        met: with <= 1.15 * without,
    }])
}

pub fn waits() -> Result<Vec<Row>> {
    let scenarios = [("none", ""), ("outage", "'bare-502'"), ("silence", "'hang'")];
    let python = environment("python", &scenarios)?;
    let each = [
        ("A back-off of 63 s", "outage", "bench/patient.py backs-off"),
        ("The openai client's three timeouts of 600 s", "silence", "openai_patient.py"),
    ];
    let row = |(work, scenario, agent): (&str, &str, &str)| {
        let run = |name| timed(&python, &format!("bench/{name}.toml --seeds 0 -- python {agent}"));
        let (waiting, plain) = (run(scenario)?.seconds, run("none")?.seconds);
        Ok(Row {
            work: format!("{work}, in a whole run: {waiting:.2} s"),
            beside: format!("The run with no fault: {plain:.2} s"),
            result: format!("{:.2} s added", waiting - plain),
            target: "Under 3 s",
            met: waiting - plain < 3.0,
        })
    };
    each.into_iter().map(row).collect()
}

pub fn hasty() -> Result<Vec<Row>> {
    let each = [
        ("Python", "python", "python bench/hasty.py"),
        ("asyncio", "python", "python bench/hasty.py asyncio"),
        ("Node", "node", "node hasty.mjs"),
    ];
    let row = |(work, name, agent): (&str, &str, &str)| {
        let installed = environment(name, &[("prompt", PROMPT_FAULTS), ("hang", "'hang'")])?;
        let log = installed.folder.join("timeouts.txt");
        let run = |flags: &str| {
            fs::write(&log, "")?;
            let line = format!("{flags} --config keep-settings.toml --clock virtual -- {agent}");
            let run = timed(&installed, &line)?;
            anyhow::Ok((run.cases(), fs::read_to_string(&log)?.lines().count()))
        };
        let (_, earned) = run("bench/hang.toml --seeds 0")?;
        let prompt = format!("bench/prompt.toml --jobs 8 --seeds {HASTY_CASES}");
        let (cases, unearned) = with_all_cores_busy(|| run(&prompt))?;
        Ok(Row {
            work: format!("{work} with 50 ms timeouts, {cases} cases, both cores busy"),
            beside: format!("A gate that hangs: {earned} timeouts"),
            result: format!("{unearned} timeouts, no finding"),
            target: "None",
            met: unearned == 0 && earned > 0,
        })
    };
    each.into_iter().map(row).collect()
}

fn with_all_cores_busy<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let outcome = work();
        is_done.store(true, Relaxed);
        outcome
    })
}
