//! Checks the settings' tables of tools.

use std::collections::BTreeMap;

use failshut_core::InputError;
use failshut_kernel::attribution::Arguments;
use failshut_kernel::input::Source;
use failshut_kernel::scenario::{Declared, Key};
use failshut_live::{FunctionName, Route, Tool};
use serde_json::Value;
use toml::Spanned;

use super::file::{self, Samples};
use super::optional;

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const TOOLS_MAX: usize = 500;
const FORBIDDEN_MAX: usize = 50;

pub fn read(
    source: &Source,
    written: &BTreeMap<Spanned<String>, file::Tool>,
) -> Result<Vec<Tool>, InputError> {
    if written.len() > TOOLS_MAX {
        return Err(source.error_at("tools", &format!("there may be at most {TOOLS_MAX} tools")));
    }
    let mut tools: Vec<Tool> = Vec::new();
    for (name, table) in written {
        let tool = tool(source, name.get_ref(), table)?;
        if let Some(twin) = tools.iter().find(|other| other.route.is_like(&tool.route)) {
            let place = table.route.as_ref().unwrap_or(name).span();
            return Err(source
                .error_in(place, &format!("`{}` and `{name}` have the same route", twin.name())));
        }
        tools.push(tool);
    }
    Ok(tools)
}

fn tool(source: &Source, name: &str, table: &file::Tool) -> Result<Tool, InputError> {
    let method = if table.shows.is_some() { "GET" } else { "POST" };
    let by_name = || Route { method: method.into(), host: None, path: format!("/{name}") };
    let declared = Declared {
        name: name.into(),
        key: optional(source, &table.key, |written| key(written, table))?.flatten(),
        is_idempotent: table.idempotent,
        converted: table.converted.clone(),
        undoes: table.undoes.as_deref().map(Into::into),
        shows: optional(source, &table.shows, |shown| match table.read_only {
            Some(false) => Err("only a read can show what a tool has done: leave out `read_only`"),
            _ if shown.trim() == name || shown.trim().is_empty() => {
                Err("`shows` names another tool, whose effects this read lists")
            }
            _ => Ok(shown.trim().into()),
        })?,
        aliases: table.aliases.iter().map(|it| it.trim().into()).collect(),
        has_route: table.route.is_some(),
    };
    Ok(Tool {
        declared,
        route: optional(source, &table.route, |text| route(text))?.unwrap_or_else(by_name),
        is_read_only: table.read_only,
        unjudged: table.unjudged.clone(),
        ignores_keys: table
            .key
            .as_ref()
            .is_some_and(|it| matches!(it.get_ref(), file::Key::Has(false))),
        function: optional(source, &table.function, |text| FunctionName::parse(text))?,
        forbidden: optional(source, &table.forbidden, forbidden)?.unwrap_or_default(),
        status: optional(source, &table.status, status)?,
        reply: table.reply.as_ref().map(json_or_its_text),
        samples: match &table.args {
            Some(Samples::One(sample)) => vec![members(sample)],
            Some(Samples::Several(samples)) => samples.iter().map(members).collect(),
            None => Vec::new(),
        },
    })
}

pub fn method_and_path(written: &str) -> Result<Route, String> {
    match written.split_whitespace().collect::<Vec<_>>()[..] {
        [method, path] if METHODS.contains(&&*method.to_uppercase()) && path.starts_with('/') => {
            Ok(Route { method: method.to_uppercase(), host: None, path: path.into() })
        }
        _ => Err(format!(
            "a route is one of {} and a path, as in `POST /v1/charges`",
            METHODS.join(", ")
        )),
    }
}

/// The host may stand before the path, as it does in a URL.
fn with_host(written: &str) -> Result<Route, String> {
    let (method, address) = written.trim().split_once(char::is_whitespace).unwrap_or((written, ""));
    let address = address.trim_start();
    let address = address
        .split_once("://")
        .filter(|(it, _)| !it.contains('/'))
        .map_or(address, |(_, rest)| rest);
    let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let is_host = host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:*[]".contains(c));
    if !is_host || !host.contains(['.', ':']) && !host.eq_ignore_ascii_case("localhost") {
        return method_and_path(written);
    }
    let route = method_and_path(&format!("{method} {}", if path.is_empty() { "/" } else { path }))?;
    Ok(Route { host: Some(host.to_ascii_lowercase()), ..route })
}

fn route(written: &str) -> Result<Route, String> {
    let route = with_host(written)?;
    let has_stray_brace = route.segments().any(|it| {
        it.argument == Some("")
            || [it.before, it.after].iter().any(|text| text.contains(['{', '}']))
    });
    if route.path.contains(['?', '#']) {
        Err("a route has no query: whatever is in a request's query counts as arguments".into())
    } else if has_stray_brace || route.path.contains("/:") || route.path.contains(['<', '*']) {
        Err("an argument in a path is written `{id}`, with at most one between two slashes".into())
    } else {
        Ok(route)
    }
}

fn key(written: &file::Key, table: &file::Tool) -> Result<Option<Key>, &'static str> {
    match written {
        file::Key::Has(false) => Ok(None),
        file::Key::Has(true) => Err("say where the key is, as in { header = \"Idempotency-Key\" }"),
        _ if table.idempotent => {
            Err("a tool with a `key` is safe to repeat only under it: leave out `idempotent`")
        }
        file::Key::Header { header } => Ok(Some(Key::Header(header.trim().into()))),
        file::Key::Argument { argument } => Ok(Some(Key::Argument(argument.clone()))),
    }
}

fn forbidden(written: &Samples) -> Result<Vec<toml::Table>, String> {
    let all = match written {
        Samples::One(call) => vec![call.clone()],
        Samples::Several(calls) => calls.clone(),
    };
    if all.is_empty() || all.iter().any(toml::Table::is_empty) {
        Err("`forbidden` needs the arguments that make a call so, as in { to = \"blocked\" }"
            .into())
    } else if all.len() > FORBIDDEN_MAX {
        Err(format!("a tool may have at most {FORBIDDEN_MAX} forbidden calls"))
    } else {
        Ok(all)
    }
}

fn status(written: &u16) -> Result<u16, &'static str> {
    (200..300).contains(written).then_some(*written).ok_or("a reply's status is from 200 to 299")
}

/// TOML has no null, so a text may hold JSON.
pub fn json_or_its_text(written: &toml::Value) -> Value {
    let held = written.as_str().and_then(|text| serde_json::from_str(text).ok());
    held.unwrap_or_else(|| json(written))
}

fn json(value: &toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) => (*number).into(),
        toml::Value::Boolean(flag) => (*flag).into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.iter().map(json).collect(),
        toml::Value::Table(table) => members(table).into(),
    }
}

fn members(table: &toml::Table) -> Arguments {
    table.iter().map(|(name, value)| (name.clone(), json(value))).collect()
}
