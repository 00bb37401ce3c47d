//! Checks the settings' `[service]` and `[files]`.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use failshut_core::InputError;
use failshut_kernel::input::Source;
use failshut_live::{Route, Service, check_template};
use toml::Spanned;

use super::{checked, file, optional, tools};
use crate::args;

/// The client sets these itself.
const FRAMING: [&str; 3] = ["content-length", "transfer-encoding", "connection"];

type Table = BTreeMap<Spanned<String>, Spanned<String>>;

pub fn read(source: &Source, table: &file::Service) -> Result<Service, InputError> {
    let header = |(name, value)| {
        Ok((
            checked(source, name, |it: &String| header_name(it))?,
            checked(source, value, |it: &String| header_value(it))?,
        ))
    };
    let body = optional(source, &table.body, |text| match table.json {
        Some(_) => Err("a request has one body: leave out `json` or `body`"),
        None => Ok(text.clone()),
    })?;
    let service = Service {
        ready: optional(source, &table.ready, |text| request_line(text))?,
        request: checked(source, &table.request, |text| request_line(text))?,
        headers: table.headers.iter().map(header).collect::<Result<_, InputError>>()?,
        json: table.json.as_ref().map(tools::json_or_its_text),
        body: body.unwrap_or_default(),
        idle: optional(source, &table.idle, |text| args::duration(text))?,
        redelivers: false,
    };
    let redelivers = optional(source, &table.redeliver, |&redelivers| match redelivers {
        true if !service.has_run_id() => Err(
            "a service knows a repeated request by its key: put {run} in its path, body or headers",
        ),
        _ => Ok(redelivers),
    })?;
    Ok(Service { redelivers: redelivers.unwrap_or_default(), ..service })
}

fn request_line(written: &str) -> Result<Route, String> {
    let route = tools::method_and_path(written)?;
    if !route.path.chars().all(|c| c.is_ascii_graphic()) {
        return Err("a path has only ASCII in it: write the rest with `%`".into());
    }
    check_template(&route.path).map(|()| route)
}

fn header_name(name: &str) -> Result<String, &'static str> {
    match http::HeaderName::try_from(name) {
        Ok(known) if FRAMING.contains(&known.as_str()) => Err("failshut sets this header itself"),
        Ok(_) => Ok(name.into()),
        Err(_) => Err("no header can have this name"),
    }
}

fn header_value(value: &str) -> Result<String, String> {
    http::HeaderValue::try_from(value).map_err(|_| "a header's value is one line of text")?;
    check_template(value).map(|()| value.into())
}

/// Each file's name, with the text of its template.
pub fn files(
    source: &Source,
    table: &Table,
    folder: &Path,
) -> Result<Vec<(PathBuf, String)>, InputError> {
    let template = |name: &String| {
        let read = Source::read(&folder.join(name));
        read.map(|it| it.text).map_err(|error| error.to_string().replacen("error: ", "", 1))
    };
    let file = |(name, from)| {
        Ok((checked(source, name, |it: &String| file_name(it))?, checked(source, from, template)?))
    };
    table.iter().map(file).collect()
}

fn file_name(name: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(name);
    let stays_within =
        path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
    match stays_within && path.file_name().is_some() {
        true => Ok(path),
        false => Err("a file is written into {tmp}: give its name there, such as `nginx.conf`"),
    }
}
