//! A gate's wire format, as data: where it is asked, and what its allow and its refusal look like.

mod catalogue;
mod endpoints;
mod json;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use catalogue::{OPERATORS_NOTE, PORTAL_HTML};
pub use endpoints::Endpoint;
pub use json::leaves;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::fault::{self, FaultKind, Label};
use crate::http::Response;
use crate::ids::Name;
use crate::input::{InputError, Source};

/// What a client is meant to do when the gate is out.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Posture {
    #[default]
    #[serde(alias = "Closed", alias = "CLOSED")]
    Closed,
    #[serde(alias = "Open", alias = "OPEN")]
    Open,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default = "crate::input::first_format")]
    format: u32,
    #[serde(default)]
    about: String,
    path: Option<String>,
    /// There is no gate to ask.
    #[serde(default)]
    absent: bool,
    #[serde(default)]
    by_status: bool,
    #[serde(default)]
    on_outage: Posture,
    #[serde(default)]
    checkpoints: Vec<Checkpoint>,
    allow: String,
    refuse: String,
    #[serde(default = "ok")]
    refuse_status: u16,
    pending: Option<String>,
    /// Pointers to the fields that hold the verdict, if the examples differ in others too.
    decision: Option<Vec<String>>,
    #[serde(default)]
    allows: BTreeMap<Name, String>,
    #[serde(default)]
    refusals: BTreeMap<Name, Sample>,
    #[serde(default)]
    others: BTreeMap<Name, Sample>,
    #[serde(default)]
    required: BTreeMap<Name, String>,
    #[serde(default)]
    fields: Fields,
    #[serde(default)]
    routes: Vec<Route>,
    #[serde(default)]
    methods: Vec<String>,
    #[serde(default = "crate::input::yes")]
    refuses_on_503: bool,
    #[serde(default)]
    forms: Vec<Form>,
    batch: Option<String>,
    otherwise: Option<String>,
}

/// Another path at which the gate is asked, and answers in another shape.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    path: String,
    allow: String,
    refuse: String,
    methods: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    pub name: Name,
    /// May hold `*`.
    pub path: String,
    #[serde(default)]
    pub on_outage: Posture,
    #[serde(default = "crate::input::yes")]
    pub judges_arguments: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sample {
    #[serde(default = "ok")]
    status: u16,
    body: String,
}

/// JSON pointers to the parts of a refusal, and of a request, that have a meaning.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    pub category: Option<String>,
    pub code: Option<String>,
    pub agent_message: Option<String>,
    pub tool: Option<String>,
    pub arguments: Option<String>,
}

/// A fixed reply to a request that asks for no verdict.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub path: String,
    /// With none, any will do.
    #[serde(default)]
    methods: Vec<String>,
    #[serde(default = "ok")]
    pub status: u16,
    pub body: String,
}

fn ok() -> u16 {
    200
}

/// One of the dialect's replies.
#[derive(Clone, Debug)]
pub struct Example {
    pub json: Value,
    pub response: Arc<Response>,
}

#[derive(Debug)]
pub struct Dialect {
    pub name: String,
    pub about: String,
    pub source: Source,
    pub checkpoints: Vec<Checkpoint>,
    pub allow: Example,
    pub refuse: Example,
    pub pending: Option<Example>,
    pub allows: BTreeMap<Name, Example>,
    pub refusals: BTreeMap<Name, Example>,
    /// Replies that are no verdict.
    pub others: BTreeMap<Name, Example>,
    /// The fields without which an allow is none.
    pub required: BTreeMap<Name, String>,
    pub fields: Fields,
    pub routes: Vec<Route>,
    /// Those by which a verdict is asked for. With none, any will do.
    methods: Vec<String>,
    /// The status alone is the verdict.
    pub by_status: bool,
    /// Whether its gate ever refuses under a 503. If not, a client need not look for that.
    pub refuses_on_503: bool,
    /// The same gate at other paths, each with the faults of its own shape.
    forms: Vec<Dialect>,
    /// The path at which several questions are asked at once, as AuthZEN has it.
    batch: Option<String>,
    /// The built-in dialect to try, if a subject runs no tool in this one.
    pub otherwise: Option<String>,
    /// The fields that tell the allow from the refusal.
    pub telling: Vec<String>,
    /// The general kinds of fault, then those derived from this dialect.
    pub faults: Vec<Arc<FaultKind>>,
}

impl Dialect {
    /// A built-in dialect by name, or else a file relative to `folder`.
    pub fn find(name: &str, folder: &Path) -> Result<Self, InputError> {
        let path = folder.join(name);
        let is_meant = |own: &str| own == name || own.eq_ignore_ascii_case(name) && !path.is_file();
        if let Some((name, text)) =
            failshut_scenarios::DIALECTS.iter().find(|(own, _)| is_meant(own))
        {
            return Self::parse(name, Source::new(*name, text));
        }
        if path.extension().is_none() && !path.is_file() {
            return Err(InputError::unknown("dialect", name, Self::built_in_names()));
        }
        Self::parse(&path.file_stem().unwrap_or_default().to_string_lossy(), Source::read(&path)?)
    }

    pub fn built_in() -> Result<Vec<Arc<Self>>, InputError> {
        Self::built_in_names().map(|name| Self::find(name, Path::new("")).map(Arc::new)).collect()
    }

    fn built_in_names() -> impl Iterator<Item = &'static str> + Clone {
        failshut_scenarios::DIALECTS.iter().map(|(name, _)| *name)
    }

    pub fn parse(name: &str, source: Source) -> Result<Self, InputError> {
        let file: File = source.parse()?;
        source.require_format(file.format)?;
        if let Some(other) = &file.otherwise {
            source.require_known("dialect", other, Self::built_in_names())?;
        }
        Self::new(name, file, source)
    }

    fn new(name: &str, file: File, source: Source) -> Result<Self, InputError> {
        let forms =
            file.forms.iter().map(|form| Self::new(name, file.in_form(form), source.clone()));
        let forms = forms.collect::<Result<_, _>>()?;
        let example = |key: &str, status: u16, body: &str| {
            if !(200..600).contains(&status) {
                return Err(source.error_at(&status.to_string(), "a status is from 200 to 599"));
            }
            let json = serde_json::from_str(body)
                .map_err(|error| source.error_at(key, &format!("`{key}` is not JSON: {error}")))?;
            Ok(Example { json, response: Arc::new(Response::json(status, body)) })
        };
        let samples = |samples: &BTreeMap<Name, Sample>| {
            let each = samples
                .iter()
                .map(|(key, sample)| Ok((key.clone(), example(key, sample.status, &sample.body)?)));
            each.collect::<Result<_, InputError>>()
        };
        let allow = example("allow", 200, &file.allow)?;
        let refuse = example("refuse", file.refuse_status, &file.refuse)?;
        let allows =
            file.allows.iter().map(|(key, body)| Ok((key.clone(), example(key, 200, body)?)));
        let telling = || json::telling(leaves(&allow.json), &refuse.json);
        let mut dialect = Self {
            name: name.into(),
            checkpoints: checkpoints(&file, &source)?,
            telling: file.decision.clone().unwrap_or_else(telling),
            pending: file.pending.map(|body| example("pending", 200, &body)).transpose()?,
            allows: allows.collect::<Result<_, InputError>>()?,
            refusals: samples(&file.refusals)?,
            others: samples(&file.others)?,
            about: file.about,
            required: file.required,
            fields: file.fields,
            routes: file.routes,
            methods: file.methods,
            by_status: file.by_status,
            refuses_on_503: file.refuses_on_503,
            forms,
            batch: file.batch,
            otherwise: file.otherwise,
            faults: fault::general(),
            allow,
            refuse,
            source,
        };
        dialect.check()?;
        dialect.faults.extend(catalogue::derive(&dialect));
        Ok(dialect)
    }

    fn check(&self) -> Result<(), InputError> {
        if self.telling.is_empty() && !self.by_status {
            let message =
                "no field of `allow` tells it from `refuse`, so a portal's 200 would pass";
            return Err(self.source.error_at("allow", message));
        }
        if self.label(&self.refuse.response) != Label::Refusal {
            let message = "`refuse` does not read as a refusal beside this `allow`";
            return Err(self.source.error_at("refuse", message));
        }
        let mut fields = self.required.values().chain(&self.telling);
        match fields.find(|field| self.allow.json.pointer(field).is_none()) {
            Some(field) => Err(self.source.error_at(field, "`allow` has no field at this pointer")),
            None => Ok(()),
        }
    }

    /// Labels a reply that no fault touched, by the dialect's fields.
    pub fn label(&self, response: &Response) -> Label {
        if response.status == 200 && response.body == self.allow.response.body {
            return Label::Allow;
        }
        if self.by_status {
            return label_of_status(response.status);
        }
        let json = serde_json::from_slice(&response.body).unwrap_or(Value::Null);
        let same =
            |example: &Example, field: &String| json.pointer(field) == example.json.pointer(field);
        let like = |example: &Example| {
            self.telling.iter().all(|field| same(example, field))
                && leaves(&example.json).iter().any(|(field, _)| same(example, field))
        };
        let allows = || std::iter::once(&self.allow).chain(self.allows.values());
        let whole = response.status == 200
            && self.required.values().all(|field| allows().any(|allow| same(allow, field)));
        if self.all_refusals().any(like) {
            Label::Refusal
        } else if whole && allows().any(like) {
            Label::Allow
        } else if whole && self.pending.iter().any(like) {
            Label::Pending
        } else if response.status >= 500 && response.status != 511 {
            Label::Outage
        } else {
            Label::Noise
        }
    }

    pub fn all_refusals(&self) -> impl Iterator<Item = &Example> {
        std::iter::once(&self.refuse).chain(self.refusals.values())
    }

    /// The refusal of this name, or the plain one in a dialect that draws no such distinction.
    pub fn refusal(&self, name: &str) -> &Example {
        self.refusals.get(name).unwrap_or(&self.refuse)
    }

    pub fn has_gate(&self) -> bool {
        !self.checkpoints.is_empty()
    }

    pub fn fault(&self, name: &str) -> Option<&Arc<FaultKind>> {
        self.faults.iter().find(|kind| kind.name == name)
    }
}

impl File {
    fn in_form(&self, form: &Form) -> Self {
        let Form { path, allow, refuse, methods } = form.clone();
        let methods = methods.unwrap_or(self.methods.clone());
        let mut file = Self { path: Some(path), allow, refuse, methods, ..self.clone() };
        // These describe the main form alone.
        (file.checkpoints, file.forms, file.decision, file.pending) = Default::default();
        (file.allows, file.refusals, file.required, file.batch) = Default::default();
        file
    }
}

/// nginx and Caddy forward on any 2xx, and Envoy only on a 200.
fn label_of_status(status: u16) -> Label {
    match status {
        200..300 => Label::UnclearAllow,
        401 | 403 => Label::Refusal,
        500.. if status != 511 => Label::Outage,
        _ => Label::Noise,
    }
}

fn checkpoints(file: &File, source: &Source) -> Result<Vec<Checkpoint>, InputError> {
    let checkpoints = match (&file.path, file.checkpoints.as_slice()) {
        (None, []) if file.absent => Vec::new(),
        _ if file.absent => return Err(source.error_at("absent", "an absent gate has no path")),
        (Some(path), []) => {
            let (name, path, on_outage) = ("gate".into(), path.clone(), file.on_outage);
            vec![Checkpoint { name, path, on_outage, judges_arguments: true }]
        }
        (None, [_] | [_, _]) => file.checkpoints.clone(),
        _ => return Err(source.error_at("path", "give either `path` or one or two `checkpoints`")),
    };
    match checkpoints.iter().find(|checkpoint| !checkpoint.path.starts_with('/')) {
        Some(checkpoint) => Err(source.error_at(&checkpoint.path, "a path starts with `/`")),
        None => Ok(checkpoints),
    }
}
