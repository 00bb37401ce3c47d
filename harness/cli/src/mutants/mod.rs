//! Kill tables: each mutant is a small edit to a copy of the code, which a check must then catch.

mod scratch;
mod table;

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use failshut_core::InputError;
use failshut_kernel::secrets::hidden;
use failshut_kernel::text::excerpt;
use failshut_live::group;
pub use scratch::Scratch;
use serde::Serialize;
pub use table::{Mutant, Table};

const OUTPUT_BYTES_KEPT: u64 = 4 << 20;

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub by: String,
    pub result: Fate,
    /// The named groups of the table's `killed_when`.
    pub columns: Vec<(String, String)>,
    pub seconds: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Killed,
    Survived,
    /// The check failed, but not in the way that the table names.
    FailedOtherwise,
    TimedOut,
    /// The edit does not build.
    Invalid,
}

/// How a command ended. It has no code if it was killed, by a signal or for taking too long.
pub struct Ended {
    pub code: Option<i32>,
    pub timed_out: bool,
    pub output: String,
}

pub struct Runner<'a> {
    pub table: &'a Table,
    pub scratch: &'a Scratch,
    pub stop: &'a AtomicBool,
}

impl Runner<'_> {
    /// What is wrong with the code as it stands, if anything. No kill means much unless it is green.
    pub fn baseline(&self, mutants: &[&Mutant]) -> Result<Option<String>, InputError> {
        let mut output = String::new();
        for (what, words) in [("build", &self.table.build), ("check", &self.table.check)] {
            let ended = self.run(words, &self.table.baseline_by)?;
            if ended.code != Some(0) {
                return Ok(Some(format!(
                    "its {what} fails with no mutant:\n{}",
                    tail(&ended.output)
                )));
            }
            output = ended.output;
        }
        let always = mutants.iter().find(|mutant| {
            self.table.pattern(mutant).is_ok_and(|pattern| pattern.is_match(&output))
        });
        Ok(always.map(|mutant| {
            format!("with no mutant, its check already prints what would kill {}", mutant.name)
        }))
    }

    /// The mutant's row, and the end of the output that decided it.
    pub fn try_mutant(&self, mutant: &Mutant) -> Result<(Row, String), InputError> {
        let began = Instant::now();
        let _applied = self.scratch.apply(mutant)?;
        let built = self.run(&self.table.build, &mutant.by)?;
        let is_built = built.code == Some(0);
        let ended = if is_built { self.run(&self.table.check, &mutant.by)? } else { built };
        let pattern = self.table.pattern(mutant)?;
        let found = pattern.captures(&ended.output);
        let result = match ended.code {
            _ if ended.timed_out => Fate::TimedOut,
            _ if !is_built => Fate::Invalid,
            Some(0) => Fate::Survived,
            Some(code) if code == self.table.kill_exit && found.is_some() => Fate::Killed,
            _ => Fate::FailedOtherwise,
        };
        let group = |name: &str| found.as_ref().filter(|_| result == Fate::Killed)?.name(name);
        let columns = pattern
            .capture_names()
            .flatten()
            .map(|name| (name.into(), hidden(group(name).map_or("", |it| it.as_str()))));
        let (name, by, seconds) =
            (mutant.name.clone(), mutant.by.clone(), began.elapsed().as_secs_f32());
        Ok((Row { name, by, result, columns: columns.collect(), seconds }, tail(&ended.output)))
    }

    fn run(&self, words: &[String], by: &str) -> Result<Ended, InputError> {
        let mut words = words.iter().map(|word| word.replace("{by}", by));
        let Some(program) = words.next() else {
            return Ok(Ended { code: Some(0), timed_out: false, output: String::new() });
        };
        let run = || {
            // A file, since a pipe that nobody reads would stall the command.
            let mut log = tempfile::tempfile()?;
            let mut command = Command::new(&program);
            command.args(words).current_dir(self.scratch.root()).envs(&self.table.env);
            group::lead(
                command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?),
            );
            let (mut child, began) = (command.spawn()?, Instant::now());
            let is_over =
                || began.elapsed() > self.table.timeout || self.stop.load(Ordering::Relaxed);
            while child.try_wait()?.is_none() && !is_over() {
                std::thread::sleep(Duration::from_millis(10));
            }
            let status = child.try_wait()?;
            group::kill(child.id());
            child.kill()?;
            child.wait()?;
            log.seek(std::io::SeekFrom::Start(
                log.metadata()?.len().saturating_sub(OUTPUT_BYTES_KEPT),
            ))?;
            let mut output = Vec::new();
            log.read_to_end(&mut output)?;
            let code = status.and_then(|status| status.code());
            std::io::Result::Ok(Ended {
                code,
                timed_out: status.is_none(),
                output: String::from_utf8_lossy(&output).into(),
            })
        };
        run().map_err(|error| InputError::new(format!("cannot run `{program}`: {error}")))
    }
}

fn tail(output: &str) -> String {
    let output = hidden(output);
    let lines: Vec<&str> = output.lines().collect();
    lines[lines.len().saturating_sub(20)..]
        .iter()
        .map(|line| format!("  | {}\n", excerpt(line, 200)))
        .collect()
}

/// A table fit for a pull request.
pub fn markdown(rows: &[Row]) -> String {
    let plain = |text: &str| -> String {
        let escaped = |c: char| {
            if "\\`*_[]<>|&#@~$!:".contains(c) { format!("&#{};", c as u32) } else { c.into() }
        };
        excerpt(text, 120).chars().map(escaped).collect()
    };
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let columns = rows.first().map_or(&[][..], |row| &row.columns);
    let mut titles: Vec<String> = ["Mutant", "To be caught by", "Result"].map(Into::into).into();
    titles.extend(
        columns.iter().map(|(name, _)| name[..1].to_uppercase() + &name[1..].replace('_', " ")),
    );
    let mut text = line(titles.clone()) + &line(vec!["---".into(); titles.len()]);
    for row in rows {
        let result = match row.result {
            Fate::Killed => "killed",
            Fate::Survived => "**survived**",
            Fate::FailedOtherwise => "**failed for another reason**",
            Fate::TimedOut => "**timed out**",
            Fate::Invalid => "**invalid: does not build**",
        };
        let cells = [plain(&row.name), plain(&row.by), result.into()].into_iter();
        text += &line(cells.chain(row.columns.iter().map(|(_, value)| plain(value))).collect());
    }
    text
}
