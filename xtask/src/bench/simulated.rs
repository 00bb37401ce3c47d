//! The rows that measure the simulator and its search.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Row, cost, failshut, release};
use crate::build::{folder, root};

/// The figures that the reference's `bench` example prints.
fn in_process<const N: usize>(what: &str) -> Result<[f64; N]> {
    let output = Command::new(release(&["--example", "bench"])?).arg(what).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout)?;
    let figures = text.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    figures.try_into().ok().context("the example printed other figures than expected")
}

pub fn case() -> Result<Vec<Row>> {
    let [judged, bare, unjudged] = in_process("case")?;
    Ok(vec![Row {
        work: format!("A judged `full-stack` case: {judged:.0} µs ({unjudged:.0} unjudged)"),
        beside: format!("A bare madsim world: {bare:.0} µs"),
        result: format!("{:.1} times", judged / bare),
        target: "At most 3.5",
        met: judged <= 3.5 * bare,
    }])
}

pub fn cores() -> Result<Vec<Row>> {
    let seconds = |jobs| cost(&mut failshut(&format!("conformance --jobs {jobs}"))?, 0, 1);
    let (mut one, mut two) = (f64::INFINITY, f64::INFINITY);
    // In turns, so that a machine whose speed drifts slows both alike.
    for _ in 0..5 {
        (one, two) = (one.min(seconds(1)?.seconds), two.min(seconds(2)?.seconds));
    }
    Ok(vec![Row {
        work: format!("The default run on two cores: {two:.1} s"),
        beside: format!("On one: {one:.1} s"),
        result: format!("{:.2} times", one / two),
        target: "At least 1.8",
        met: one >= 1.8 * two,
    }])
}

pub fn memory() -> Result<Vec<Row>> {
    let run = |seeds| cost(&mut failshut(&format!("conformance --seeds {seeds}"))?, 0, 1);
    let (few, many) = (run(100_000)?, run(1_000_000)?);
    let growth = many.megabytes / few.megabytes - 1.0;
    Ok(vec![Row {
        work: format!("Peak memory at 1,000,000 seeds: {:.1} MB", many.megabytes),
        beside: format!("100,000: {:.1} MB", few.megabytes),
        result: format!("{:+.1}%", growth * 100.0),
        target: "Within 10%, under 100 MB",
        met: growth <= 0.1 && many.megabytes < 100.0,
    }])
}

pub fn calls() -> Result<Vec<Row>> {
    let [tenfold, usual] = in_process("calls")?;
    Ok(vec![Row {
        work: format!("`full-stack` with ten times the calls: {tenfold:.0} µs"),
        beside: format!("As it is: {usual:.0} µs"),
        result: format!("{:.1} times", tenfold / usual),
        target: "At most 12",
        met: tenfold <= 12.0 * usual,
    }])
}

/// The table of known bugs, with a check that also runs the baseline.
pub fn bugs() -> Result<Vec<Row>> {
    let text = fs::read_to_string(root().join("mutants/known-bugs.toml"))?;
    let mut table: Value = toml::from_str(&text)?;
    let build = table["build"].as_array_mut().and_then(|words| words.last_mut());
    *build.context("the table has no build")? = "bench".into();
    table["root"] = json!(root());
    table["check"] = json!(["target/sim/examples/bench", "until", "{by}"]);
    table["killed_when"] =
        r"found {by} at case (?<search>\d+), and uniformly at case (?<uniform>\d+)".into();
    let out = folder("bench/bugs");
    fs::create_dir_all(&out)?;
    fs::write(out.join("table.toml"), toml::to_string(&table)?)?;
    let status = crate::mutants::kill_table(&out.join("table.toml"), &out)?.output()?.status;
    ensure!(matches!(status.code(), Some(0 | 1)), "the table of known bugs ended with {status}");

    let report: Value = serde_json::from_slice(&fs::read(out.join("mutants.json"))?)?;
    let rows = report["mutants"].as_array().context("the report has no mutants")?;
    let column = |at: usize| -> Vec<u64> {
        let cases = |row: &Value| row["columns"][at][1].as_str()?.parse().ok();
        rows.iter().map(|row| cases(row).unwrap_or(u64::MAX)).collect()
    };
    let (mut search, mut uniform) = (column(0), column(1));
    let sooner = search.iter().zip(&uniform).filter(|(search, uniform)| search < uniform).count();
    let (all, missed) = (rows.len(), search.iter().filter(|cases| **cases == u64::MAX).count());
    search.sort_unstable();
    uniform.sort_unstable();
    let spread = |cases: &[u64]| format!("median {}, worst {}", cases[all / 2], cases[all - 1]);
    Ok(vec![
        Row {
            work: format!("Cases until each known bug is found: {}", spread(&search)),
            beside: String::new(),
            result: format!("{missed} of {all} missed"),
            target: "Median under 500, none missed",
            met: search[all / 2] < 500 && missed == 0,
        },
        Row {
            work: "The same".into(),
            beside: format!("Uniform random faults: {}", spread(&uniform)),
            result: format!("Sooner for {sooner} of {all}"),
            target: "Nine in ten",
            met: sooner * 10 >= all * 9,
        },
    ])
}
