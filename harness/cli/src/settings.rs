//! `failshut.toml`: what a user says once about their subject.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use failshut_core::InputError;
use failshut_kernel::input::Source;
use failshut_live::Route;
use serde::Deserialize;

const FILE_DEFAULT: &str = "failshut.toml";
const METHODS: [&str; 4] = ["POST", "PUT", "PATCH", "DELETE"];

#[derive(Default)]
pub struct Settings {
    pub routes: Vec<Route>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: Option<u32>,
    #[serde(default)]
    tools: BTreeMap<String, Tool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    route: Option<String>,
}

impl Settings {
    /// The file that is `given`, or else the default one, unless that is among the `scenarios`.
    pub fn find(given: Option<&Path>, scenarios: &[PathBuf]) -> Result<Self, InputError> {
        let default = Path::new(FILE_DEFAULT);
        let is_scenario =
            scenarios.iter().any(|it| it.canonicalize().ok() == default.canonicalize().ok());
        match given.or((default.exists() && !is_scenario).then_some(default)) {
            Some(path) => Self::parse(&Source::read(path)?),
            None => Ok(Self::default()),
        }
    }

    fn parse(source: &Source) -> Result<Self, InputError> {
        let file: File = source.parse()?;
        file.format.map_or(Ok(()), |format| source.require_format(format))?;
        let mut routes: Vec<Route> = Vec::new();
        for (name, tool) in &file.tools {
            let written = tool.route.clone().unwrap_or(format!("POST /{name}"));
            let route = route(name, &written).map_err(|why| source.error_at(&written, &why))?;
            if let Some(twin) =
                routes.iter().find(|it| (&it.method, &it.path) == (&route.method, &route.path))
            {
                let why = format!("`{}` and `{name}` have the same route", twin.tool);
                return Err(source.error_at(&written, &why));
            }
            routes.push(route);
        }
        Ok(Self { routes })
    }
}

fn route(tool: &str, written: &str) -> Result<Route, String> {
    let words: Vec<&str> = written.split_whitespace().collect();
    match words[..] {
        [method, path]
            if METHODS.contains(&&*method.to_uppercase())
                && path.starts_with('/')
                && !path.contains('?') =>
        {
            Ok(Route { tool: tool.into(), method: method.to_uppercase(), path: path.into() })
        }
        _ => Err(format!(
            "a route is one of {} and a path, as in `POST /v1/charges`",
            METHODS.join(", ")
        )),
    }
}
