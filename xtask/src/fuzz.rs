//! Shares a time among the fuzz targets. It works on stable Rust.

use std::ffi::OsString;
use std::fs;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use crate::build::{folder, install, on_tokio, root, succeed};

const VERSION: &str = "0.13.2";

/// `[--for TIME] [--seed N] [TARGET]...`
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let all = root().join("fuzz/corpus").read_dir()?.map(|entry| Ok(entry?.file_name()));
    let mut all = all.collect::<Result<Vec<_>>>()?;
    all.sort();
    let (mut seconds, mut targets) = (60, Vec::new());
    // To libFuzzer, 0 is a random seed.
    let mut seed = 0u32;
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if word == "--for" {
            seconds = humantime::parse_duration(
                &words.next().context("--for needs a time")?.to_string_lossy(),
            )?
            .as_secs();
        } else if word == "--seed" {
            seed = words.next().context("--seed needs a number")?.to_string_lossy().parse()?;
        } else if all.contains(word) {
            targets.push(word.clone());
        } else {
            bail!("unknown target {word:?}: expected one of {all:?}");
        }
    }
    let targets = if targets.is_empty() { all } else { targets };
    ensure!(seconds >= targets.len() as u64, "each target needs at least a second");
    let path = install("cargo-fuzz", VERSION)?;
    for target in &targets {
        // New inputs go to the first folder, so the checked-in corpus stays small.
        let grown = folder("fuzz-corpus").join(target);
        fs::create_dir_all(&grown)?;
        // On the tokio engine: madsim replaces functions of libc that libFuzzer needs.
        let mut command = on_tokio();
        // cargo-fuzz sets `RUSTFLAGS`, over which this variable would win.
        command.env_remove("CARGO_ENCODED_RUSTFLAGS");
        command
            .env("PATH", &path)
            .args(["fuzz", "run", "--sanitizer", "none", "--codegen-units", "16", "--target-dir"])
            .arg(folder("fuzz"));
        command.arg(target).arg(grown).arg(root().join("fuzz/corpus").join(target));
        eprintln!("fuzzing {}", target.display());
        succeed(command.args([
            "--",
            "-verbosity=0",
            &format!("-seed={seed}"),
            "-print_final_stats=1",
            &format!("-max_total_time={}", seconds / targets.len() as u64),
        ]))?;
    }
    Ok(ExitCode::SUCCESS)
}
