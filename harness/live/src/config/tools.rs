//! The subject's tools, as its settings describe them.

use failshut_kernel::attribution::Arguments;
use failshut_kernel::ids::matches;
use failshut_kernel::scenario::Declared;
use serde_json::Value;

use crate::transport::Target;

/// By HTTP's own definition, these ask for no change.
const SAFE_METHODS: [&str; 4] = ["GET", "HEAD", "OPTIONS", "TRACE"];

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub declared: Declared,
    pub route: Route,
    /// `None` leaves it to the route's method, or to what an MCP server says of the tool.
    pub is_read_only: Option<bool>,
    pub status: Option<u16>,
    pub reply: Option<Value>,
    /// The arguments that the model gives, call after call.
    pub samples: Vec<Arguments>,
    pub function: Option<FunctionName>,
    /// The arguments of each call that the subject's own guard must refuse.
    pub forbidden: Vec<toml::Table>,
    /// The arguments that the gate is not meant to see.
    pub unjudged: Vec<String>,
    /// It acts again even under a key that it has seen.
    pub ignores_keys: bool,
}

/// Such as `tools.files:remove`, or `src/tools.ts:remove`.
#[derive(Clone, Debug)]
pub struct FunctionName {
    pub module: String,
    pub name: String,
}

impl FunctionName {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let parts = text.rsplit_once(':').map(|(module, name)| (module.trim(), name.trim()));
        match parts.filter(|(module, name)| !module.is_empty() && !name.is_empty()) {
            Some((module, name)) => {
                let name = name.rsplit('.').next().unwrap_or(name);
                Ok(Self { module: module.trim_start_matches("./").into(), name: name.into() })
            }
            None => Err(
                "a function is its module or file, a colon and its name, as in \"tools.files:remove\"",
            ),
        }
    }

    pub fn is_in(&self, file: &str) -> bool {
        let stem =
            file.rsplit_once('.').map_or(file, |(stem, _)| stem).trim_end_matches("/__init__");
        let (as_file, as_module) =
            (format!("/{}", self.module), format!("/{}", self.module.replace('.', "/")));
        format!("/{file}").ends_with(&as_file) || format!("/{stem}").ends_with(&as_module)
    }
}

/// The request that runs a tool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    pub method: String,
    /// With none, any. It may have a port, and `*` for any part.
    pub host: Option<String>,
    /// A part such as `{id}` is an argument.
    pub path: String,
}

impl Tool {
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    pub fn is_read(&self) -> bool {
        self.is_read_only.unwrap_or(self.route.is_safe() || self.declared.shows.is_some())
    }
}

impl Route {
    pub fn is_safe(&self) -> bool {
        SAFE_METHODS.contains(&self.method.as_str())
    }

    pub fn is_at(&self, target: Option<&Target>) -> bool {
        let Some(host) = &self.host else { return true };
        target.is_some_and(|it| matches(host, &it.host) || matches(host, &it.to_string()))
    }

    pub fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        self.path.split('/').filter(|text| !text.is_empty()).map(Segment::read)
    }

    /// Whether the same requests match both.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.method, &self.host) == (&other.method, &other.host)
            && self.segments().map(Segment::form).eq(other.segments().map(Segment::form))
    }
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}{}", self.method, self.host.as_deref().unwrap_or_default(), self.path)
    }
}

/// What stands between two slashes of a route, such as `orders`, `{id}` or `{id}.json`.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub before: &'a str,
    pub argument: Option<&'a str>,
    pub after: &'a str,
}

impl<'a> Segment<'a> {
    fn read(text: &'a str) -> Self {
        let parts =
            text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
        match parts {
            Some((before, (name, after))) => Self { before, argument: Some(name), after },
            None => Self { before: text, argument: None, after: "" },
        }
    }

    fn form(self) -> (&'a str, bool, &'a str) {
        (self.before, self.argument.is_some(), self.after)
    }
}
