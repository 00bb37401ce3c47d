//! A saved case: the scenario, dialect, posture and plan, and never a command or its environment.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::dialect::Posture;
use crate::fault::{ClockKind, Plan};
use crate::history::Record;
use crate::ids::Name;
use crate::input::{InputError, Source};
use crate::scenario::{Needs, Scenario};
use crate::secrets::{IN_ITS_PLACE, hidden, is_secret_field, without_known};
use crate::text::add_new;

/// Well within the time for which a subject on the real clock may be quiet.
const REAL_WAITS_MAX: Duration = Duration::from_secs(10);

/// The keys of a scenario under which a text is data. Any other is a name, which the case needs to replay.
const DATA_KEYS: [&str; 5] = ["about", "args", "metadata", "rows", "fields"];

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CaseFile {
    format: u32,
    /// What the case showed when it was saved.
    #[serde(default)]
    about: String,
    /// It was found on a command, so replaying it takes one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub live: bool,
    /// The clock on which the command ran, which the case then needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock: Option<ClockKind>,
    /// It is short enough for the other clock to do as well.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub either_clock: bool,
    /// The tool that the model called in place of the scenario's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<Name>,
    pub on_outage: Option<Posture>,
    pub plan: Plan,
    pub scenario: Embedded,
    pub dialect: Embedded,
}

/// A copy of a file, so that the case means the same after the original has changed.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Embedded {
    pub name: String,
    pub text: String,
}

impl CaseFile {
    pub fn parse(source: &Source) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        // The version comes first, as a later format may have keys that this one lacks.
        source.require_format(source.parse::<Versioned>()?.format)?;
        source.parse()
    }

    /// Whether the file holds the case in `text`, whatever each says of what it showed.
    pub fn is_saved_as(text: &str, path: &Path) -> bool {
        let essence = |source: Source| {
            let mut case = source.parse::<toml::Table>().ok()?;
            case.remove("about");
            Some(case)
        };
        let saved = Source::read(path).ok().and_then(essence);
        saved.is_some() && saved == essence(Source::new("", text))
    }

    pub fn render(
        scenario: &Scenario,
        record: &Record,
        Needs { command, clock }: Needs,
        about: String,
    ) -> String {
        let dialect = &scenario.dialect;
        let case = Self {
            format: 1,
            about: hidden(&about),
            live: command,
            clock,
            either_clock: clock == Some(ClockKind::Virtual) && fits_real_time(record),
            tool: scenario.subject.default_tool.clone(),
            on_outage: scenario.posture,
            plan: record.plan.clone(),
            scenario: Embedded {
                name: scenario.name.to_string(),
                text: without_secrets(&scenario.source.text, command),
            },
            dialect: Embedded { name: dialect.name.clone(), text: dialect.source.text.clone() },
        };
        toml::to_string_pretty(&case).expect("a case holds only strings, tables and small numbers")
    }
}

fn fits_real_time(record: &Record) -> bool {
    record.skipped <= REAL_WAITS_MAX && !record.plan.faults.iter().any(|fault| fault.overdue)
}

/// Puts a mark in place of each secret in a scenario's data.
struct Hider {
    /// A simulated subject's rules may go by what only looks like a secret.
    hides_lookalikes: bool,
    /// The texts that had a secret. Those that differed must still do so in a replay.
    seen: Vec<String>,
}

fn without_secrets(scenario: &str, hides_lookalikes: bool) -> String {
    let Ok(mut table) = scenario.parse::<toml::Table>() else { return scenario.into() };
    let mut hider = Hider { hides_lookalikes, seen: Vec::new() };
    hider.in_table(&mut table, false);
    // One may be in a comment, which a table has lost.
    if hider.seen.is_empty() && hider.hidden(scenario) == scenario {
        scenario.into()
    } else {
        table.to_string()
    }
}

impl Hider {
    fn hidden(&self, text: &str) -> String {
        if self.hides_lookalikes { hidden(text) } else { without_known(text) }
    }

    fn in_table(&mut self, table: &mut toml::Table, is_data: bool) {
        for (key, value) in table.iter_mut() {
            self.in_value(key, value, is_data || DATA_KEYS.contains(&key.as_str()));
        }
    }

    fn in_value(&mut self, key: &str, value: &mut toml::Value, is_data: bool) {
        match value {
            toml::Value::String(text) if is_data => self.in_text(key, text),
            toml::Value::Array(items) => {
                items.iter_mut().for_each(|item| self.in_value(key, item, is_data))
            }
            toml::Value::Table(table) => self.in_table(table, is_data),
            _ => {}
        }
    }

    fn in_text(&mut self, key: &str, text: &mut String) {
        let is_named =
            self.hides_lookalikes && is_secret_field(key) && !text.starts_with(IN_ITS_PLACE);
        let shown = if is_named { IN_ITS_PLACE.into() } else { self.hidden(text) };
        if shown != *text {
            add_new(&mut self.seen, std::slice::from_ref(text));
            *text = match self.seen.iter().position(|seen| seen == text) {
                Some(earlier @ 1..) => format!("{shown} {}", earlier + 1),
                _ => shown,
            };
        }
    }
}
