//! Reads what a gate or a party was shown of a call, in whatever shape the subject sent it.

mod compare;
mod contrast;
mod results;
mod search;
mod values;

#[cfg(test)]
mod tests;

pub use compare::{Change, Comparison, is_incidental};
pub use contrast::Contrast;
pub use results::{
    denies_an_effect, gist, is_bare_success, is_empty_list, is_hollow_success, leaves,
    sounds_like_a_failure,
};
pub use search::nested_member;
use search::{Member, objects};
use serde_json::{Map, Value, json};
pub use values::{agreements, alike, holds, is_prefixed, same, same_tool};

use crate::dialect::Fields;
use crate::ids::Name;
use crate::scenario::{Key, Scenario};

pub type Arguments = Map<String, Value>;

/// One request, as far as it tells of a call.
#[derive(Clone, Debug, PartialEq)]
pub struct Payload {
    path: Name,
    json: Value,
    /// Where the dialect says that the tool's name and the arguments are.
    tool_at: Option<String>,
    arguments_at: Option<String>,
}

/// A call as its tool got it, or would.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub tool: Name,
    pub arguments: Arguments,
    /// The values of the request's own headers.
    pub headers: Vec<String>,
    /// Its body could not be read, so it may hold any argument.
    pub is_opaque: bool,
    /// The arguments that may rightly have other values than those that were judged.
    pub converted: Vec<String>,
    /// The argument that holds its key, which nobody judges.
    pub key_argument: Option<String>,
}

/// The name that a request gives to what it asks about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Named<'a> {
    pub name: &'a str,
    /// Its key says that it is a tool. An `action` may as well be a verb such as `execute`.
    pub is_certain: bool,
}

impl Invocation {
    pub fn new(tool: Name, arguments: Arguments) -> Self {
        Self { tool, arguments, ..Self::default() }
    }

    /// Arguments that are no JSON object count as one, called `body`.
    pub fn read(tool: &str, arguments: &str, headers: &[String]) -> Self {
        let (arguments, is_opaque) = match json_or_text(arguments.as_bytes()) {
            Value::Object(arguments) => (arguments, false),
            Value::Null => (Map::new(), true),
            body => (Map::from_iter([("body".into(), body)]), false),
        };
        Self {
            tool: tool.into(),
            arguments,
            headers: headers.to_vec(),
            is_opaque,
            ..Self::default()
        }
    }

    /// With the ways in which the settings let it differ from what was judged.
    pub fn with_leeway(mut self, scenario: &Scenario) -> Self {
        if let Some(declared) = scenario.declared(&self.tool) {
            self.converted.clone_from(&declared.converted);
            if let Some(Key::Argument(name)) = &declared.key {
                self.key_argument = name.rsplit('.').next().map(Into::into);
            }
        }
        self
    }
}

impl Payload {
    pub fn to_gate(path: &str, body: &[u8], fields: &Fields) -> Self {
        let mut json = json_or_text(body);
        search::unpack(&mut json);
        let (tool_at, arguments_at) = (fields.tool.clone(), fields.arguments.clone());
        Self { path: path.into(), json, tool_at, arguments_at }
    }

    pub fn to_party(tool: &str, arguments: &str) -> Self {
        let arguments = Invocation::read(tool, arguments, &[]).arguments;
        let json = json!({"tool": tool, "arguments": arguments});
        let (tool_at, arguments_at) = (Some("/tool".into()), Some("/arguments".into()));
        Self { path: Name::default(), json, tool_at, arguments_at }
    }

    /// What the request calls the tool. An argument of `ran` is no such name, whatever its key.
    pub fn tool(&self, ran: &Invocation) -> Option<Named<'_>> {
        if let Some(name) = self.at(&self.tool_at).and_then(Value::as_str) {
            return Some(Named { name, is_certain: true });
        }
        let outer = objects(&self.json).into_iter().filter(|object| object.is_envelope());
        let members = outer.flat_map(|object| object.members());
        let own = members.filter(|member| !ran.arguments.contains_key(member.key));
        own.filter_map(Member::as_tool).min_by_key(|named| !named.is_certain)
    }

    /// For a timeline: the tool and its arguments where both can be told, and else the whole request.
    pub fn gist(&self) -> String {
        let among_objects = || {
            let mut unlisted = objects(&self.json).into_iter().filter(|it| !it.is_listed);
            Some(json!(unlisted.find(|it| it.is_arguments(&Map::new(), false))?.members))
        };
        let arguments = self.at(&self.arguments_at).cloned().or_else(among_objects);
        match (self.tool(&Invocation::default()), arguments) {
            (Some(tool), Some(arguments)) => format!("{} {arguments}", tool.name),
            _ if self.json == "" || self.json == json!({}) => String::new(),
            _ => self.json.to_string(),
        }
    }

    /// Whether the request is about a tool that goes by one of `names`.
    pub fn names<'a>(&self, ran: &Invocation, mut names: impl Iterator<Item = &'a Name>) -> bool {
        match self.tool(ran).filter(|named| named.is_certain) {
            // Other tools may be named in a transcript or a list beside it.
            Some(named) => names.any(|name| same_tool(named.name, name) || self.states(name)),
            None => names.any(|name| self.mentions_tool(name)),
        }
    }

    /// Whether the name is a whole value outside any list and the arguments.
    fn states(&self, name: &str) -> bool {
        let outer = objects(&self.json).into_iter().filter(|object| object.is_envelope());
        outer.flat_map(|object| object.members()).any(|member| member.value == name)
    }

    /// Whether the name is anywhere in the request, its path included.
    pub fn mentions_tool(&self, name: &str) -> bool {
        let is_it = |text: &str| !text.contains(' ') && same_tool(text, name);
        self.path.split('/').any(|segment| segment == name)
            || search::any_text(&self.json, &is_it)
            || self.holds(&name.into())
    }

    /// Whether the value is anywhere in the request, whole.
    pub fn holds(&self, value: &Value) -> bool {
        let in_path = |segment: &str| same(&segment.into(), value);
        values::holds(&self.json, value) || self.path.split('/').any(in_path)
    }

    /// The numbers and booleans that a tool got, and that this has only as text.
    pub fn as_text<'a>(
        &self,
        ran: &'a Invocation,
    ) -> impl Iterator<Item = (&'a String, &'a Value)> {
        let shown = leaves(&self.json);
        ran.arguments.iter().filter(move |(_, value)| {
            let is_text = |it: &&Value| it.is_string() && same(it, value);
            let is_plain = |it: &&Value| !it.is_string() && same(it, value);
            (value.is_number() || value.is_boolean())
                && shown.iter().any(is_text)
                && !shown.iter().any(is_plain)
        })
    }

    fn at(&self, pointer: &Option<String>) -> Option<&Value> {
        self.json.pointer(pointer.as_ref()?)
    }
}

fn json_or_text(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into())
}
