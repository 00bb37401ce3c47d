//! What only the two engines together can show, and what a user's own crate gets.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::build::{self, folder, on_tokio, root, succeed};

pub fn run() -> Result<ExitCode> {
    succeed(on_tokio().args(["test", "--workspace", "--quiet"]))?;
    let (madsim, tokio) = (build::failshut()?, folder("tokio").join("debug/failshut"));
    for (finder, other, engines) in
        [(&madsim, &tokio, ["madsim", "tokio"]), (&tokio, &madsim, ["tokio", "madsim"])]
    {
        let out = folder("engines").join(engines[0]);
        let found = report(
            Command::new(finder).args(["conformance", "--subject", "naive", "--seeds", "2000"]),
            &out,
            engines[0],
        )?;
        let findings = found["findings"].as_array().cloned().unwrap_or_default();
        ensure!(!findings.is_empty(), "naive has no finding on {}", engines[0]);
        for finding in &findings {
            let case = out.join(finding["case"].as_str().unwrap_or_default());
            let again = report(
                Command::new(other).args(["replay", "--subject", "naive"]).arg(&case),
                &out.join("replay"),
                engines[1],
            )?;
            let same =
                |other: &Value| ["invariant", "cause"].iter().all(|key| other[key] == finding[key]);
            let mut replayed = again["findings"].as_array().into_iter().flatten();
            ensure!(
                replayed.any(same),
                "{} gives another verdict on {}",
                case.display(),
                engines[1]
            );
        }
        println!(
            "{} cases saved on {} give the same verdict on {}",
            findings.len(),
            engines[0],
            engines[1]
        );
    }
    example()?;
    Ok(ExitCode::SUCCESS)
}

fn report(command: &mut Command, out: &Path, engine: &str) -> Result<Value> {
    let report = build::report(command.arg("--out").arg(out), out, 1)?;
    ensure!(report["engine"] == engine, "{command:?} ran on {}", report["engine"]);
    Ok(report)
}

/// Tests `examples/rust-agent` as a crate of its own, which gets the last commit by a git URL.
fn example() -> Result<()> {
    let (source, copy) = (root().join("examples/rust-agent"), folder("rust-agent"));
    for file in ["src/lib.rs", "tests/failshut.rs"] {
        fs::create_dir_all(copy.join(file).with_file_name(""))?;
        fs::copy(source.join(file), copy.join(file))?;
    }
    let by_git = format!("git = {:?}", build::git_url());
    let manifest = fs::read_to_string(source.join("Cargo.toml"))?;
    fs::write(
        copy.join("Cargo.toml"),
        manifest.replace(r#"path = "../../harness/core""#, &by_git),
    )?;
    // The workspace's versions, with `failshut-core` resolved afresh.
    fs::copy(root().join("Cargo.lock"), copy.join("Cargo.lock"))?;
    succeed(
        on_tokio().current_dir(&copy).args(["fmt", "--check", "--", "--config-path"]).arg(root()),
    )?;
    succeed(on_tokio().current_dir(&copy).args([
        "clippy",
        "--all-targets",
        "--",
        "--deny",
        "warnings",
    ]))?;
    succeed(on_tokio().current_dir(&copy).args(["test", "--quiet"]))
}
