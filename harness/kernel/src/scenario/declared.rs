//! What a subject's settings say of its tools, as far as it bears on a verdict.

use super::Scenario;
use crate::ids::Name;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    pub name: Name,
    pub key: Option<Key>,
    /// A repeat with equal arguments does no harm.
    pub is_idempotent: bool,
    /// Arguments that may differ between the gate and the tool.
    pub converted: Vec<String>,
    /// The tool whose effect it takes back.
    pub undoes: Option<Name>,
    /// The tool whose effects it lists.
    pub shows: Option<Name>,
    /// Its other names at the gate.
    pub aliases: Vec<Name>,
    /// The settings give its route, and do not leave it to its name.
    pub has_route: bool,
}

/// Where a tool finds the key by which it knows a request that it has had before.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Header(String),
    Argument(String),
}

/// As the settings have it.
impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (kind, name) = match self {
            Self::Header(name) => ("header", name),
            Self::Argument(name) => ("argument", name),
        };
        write!(f, "{{ {kind} = {} }}", toml::Value::from(name.as_str()))
    }
}

impl Scenario {
    pub fn declared(&self, tool: &str) -> Option<&Declared> {
        self.subject.declared.iter().find(|declared| declared.name == tool)
    }

    /// Whether `tool` may run twice for the call. One with a key has already dropped the safe repeats.
    pub fn may_repeat(&self, call: usize, tool: &str) -> bool {
        match self.declared(tool) {
            Some(Declared { key: Some(_), .. }) => false,
            Some(Declared { is_idempotent: true, .. }) => true,
            _ => self.tool_of(call).is_some_and(|stated| stated.idempotent),
        }
    }
}
