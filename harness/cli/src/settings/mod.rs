//! `failshut.toml`: what a user says once about their subject.

mod draft;
mod file;
mod service;
mod tools;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use draft::Draft;
use failshut_core::InputError;
use failshut_kernel::dialect::{Dialect, Posture};
use failshut_kernel::input::Source;
use failshut_live::{Config, Policy, Recording, Server, Words, check_template};
use file::{Command, File};
use toml::{Spanned, Value};

use crate::args;

pub const FILE_DEFAULT: &str = "failshut.toml";
const LINE_BYTES_MAX: usize = 4000;

#[derive(Default)]
pub struct Settings {
    pub config: Config,
    pub dialect: Option<Arc<Dialect>>,
    pub posture: Option<Posture>,
    /// The command of the server whose tools `/mcp` has.
    pub mcp: Vec<OsString>,
}

pub fn schema() -> String {
    crate::schemas::of_toml::<File>("settings file")
}

impl Settings {
    /// The file that is `given`, or else the default one, unless that is among the `scenarios`.
    pub fn find(given: Option<&Path>, scenarios: &[PathBuf]) -> Result<Self, InputError> {
        let default = Path::new(FILE_DEFAULT);
        let is_scenario =
            scenarios.iter().any(|it| it.canonicalize().ok() == default.canonicalize().ok());
        match given.or((default.exists() && !is_scenario).then_some(default)) {
            Some(path) => Self::parse(&Source::read(path)?, path.parent().unwrap_or(Path::new(""))),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(source: &Source, folder: &Path) -> Result<Self, InputError> {
        let file: File = source.parse()?;
        file.format.map_or(Ok(()), |format| source.require_format(format))?;
        let variable = |(name, value): (&String, &Spanned<Value>)| {
            Ok((name.clone(), checked(source, value, |value| template(name, value))?))
        };
        let config = Config {
            command: optional(source, &file.command, words)?.unwrap_or_default(),
            is_durable: file.durable,
            stops_with: stops_with(source, &file.stops_with)?,
            unwatched: file.unwatched.clone(),
            service: file.service.map(|table| service::read(source, &table)).transpose()?,
            files: service::files(source, &file.files, folder)?,
            folder: folder.into(),
            env: file.env.iter().map(variable).collect::<Result<_, InputError>>()?,
            timeout: optional(source, &file.timeout, |text| args::duration(text))?,
            clock: optional(source, &file.clock, |text| args::clock(text))?,
            start: optional(source, &file.start, |text| args::start(text))?,
            tools: tools::read(source, &file.tools)?,
            replies: replies(source, &file.replies, folder)?.into(),
            sandbox: sandbox(source, &file.sandbox, folder)?,
            person: person(source, &file.person)?,
            remembers_yes: file.person.remembers,
            unjudged: file.unjudged.clone(),
            turns_max: optional(source, &file.max_turns, turns)?,
            ..Config::default()
        };
        Ok(Self {
            config,
            dialect: file.gate.map(|name| dialect(source, &name, folder)).transpose()?,
            posture: optional(source, &file.on_outage, |text| args::posture(text))?,
            mcp: optional(source, &file.mcp, words)?.unwrap_or_default(),
        })
    }
}

/// What `read` makes of a value. Its error points at the value.
fn checked<T, U, Why: ToString>(
    source: &Source,
    written: &Spanned<T>,
    read: impl Fn(&T) -> Result<U, Why>,
) -> Result<U, InputError> {
    read(written.get_ref()).map_err(|why| source.error_in(written.span(), &why.to_string()))
}

fn stops_with(source: &Source, parts: &[Spanned<String>]) -> Result<Vec<String>, InputError> {
    let part = |text: &String| match text.trim() {
        "" => Err("an empty text would excuse every failed start: give some words of the error"),
        words => Ok(words.to_string()),
    };
    parts.iter().map(|written| checked(source, written, part)).collect()
}

fn optional<T, U, Why: ToString>(
    source: &Source,
    written: &Option<Spanned<T>>,
    read: impl Fn(&T) -> Result<U, Why>,
) -> Result<Option<U>, InputError> {
    written.as_ref().map(|written| checked(source, written, read)).transpose()
}

fn sandbox(source: &Source, table: &file::Sandbox, folder: &Path) -> Result<Policy, InputError> {
    let pass = table.pass.iter().map(|it| checked(source, it, |text| Server::parse(text, folder)));
    let keep = table.keep.iter().map(|it| checked(source, it, |text| Policy::path(text, folder)));
    Ok(Policy {
        is_off: table.enabled == Some(false),
        pass: pass.collect::<Result<_, _>>()?,
        keep: keep.collect::<Result<_, _>>()?,
    })
}

fn person(source: &Source, table: &file::Person) -> Result<Words, InputError> {
    let line = |text: &String| match text.trim_end_matches(['\r', '\n']) {
        line if line.len() > LINE_BYTES_MAX => {
            Err(format!("a terminal takes at most {LINE_BYTES_MAX} bytes at once"))
        }
        line if line.contains(['\r', '\n']) => {
            Err("a prompt takes one line, and this has several".into())
        }
        line => Ok(line.to_string()),
    };
    let read = |written| optional(source, written, line);
    let words = Words { says: read(&table.says)?, yes: read(&table.yes)?, no: read(&table.no)? };
    match &table.no {
        Some(no) if words.yes == words.no => {
            Err(source.error_in(no.span(), "`yes` and `no` are the same"))
        }
        _ => Ok(words),
    }
}

fn turns(written: &u32) -> Result<usize, &'static str> {
    (1..=100_000)
        .contains(written)
        .then_some(*written as usize)
        .ok_or("`max_turns` is from 1 to 100000")
}

fn replies(
    source: &Source,
    paths: &[Spanned<String>],
    folder: &Path,
) -> Result<Vec<Recording>, InputError> {
    let read = |text: &String| {
        Recording::read_all(&Policy::path(text, folder)?).map_err(|it| it.message().to_string())
    };
    let each: Result<Vec<_>, _> = paths.iter().map(|path| checked(source, path, read)).collect();
    Ok(each?.into_iter().flatten().collect())
}

/// A mistake inside a dialect's file is pointed at there.
fn dialect(
    source: &Source,
    name: &Spanned<String>,
    folder: &Path,
) -> Result<Arc<Dialect>, InputError> {
    let found = Dialect::find(name.get_ref(), folder).map(Arc::new);
    found.map_err(|error| match folder.join(name.get_ref()).is_file() {
        true => error,
        false => source.error_in(name.span(), error.message()),
    })
}

fn words(command: &Command) -> Result<Vec<OsString>, &'static str> {
    let words = match command {
        Command::Words(words) => words.clone(),
        Command::Line(line) => {
            shlex::split(line).ok_or("a quote in this command is never closed")?
        }
    };
    match words.first() {
        Some(program) if !program.is_empty() => Ok(words.into_iter().map(Into::into).collect()),
        _ => Err("this command names no program"),
    }
}

fn template(name: &str, value: &Value) -> Result<String, String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Array(_) | Value::Table(_) => {
            return Err("a variable's value is text in quotes".into());
        }
        other => other.to_string(),
    };
    if name.is_empty() || name.contains(['=', '\0']) || text.contains('\0') {
        return Err(format!("{name:?} cannot be set to this: no system takes such a variable"));
    }
    check_template(&text).map(|()| text)
}
