//! The guard's rules, from YAML. All conditions of a rule must hold, and the first match wins.

use std::sync::{Arc, LazyLock};

use regex_lite::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Finding, Level};

/// YAML's end of document. Rules cut off between two lines still parse, so only this shows that a
/// file is whole.
const END_MARKER: &str = "\n...";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    tool: Option<String>,
    action: Effect,
    #[serde(default)]
    reason: String,
    #[serde(default, rename = "match")]
    conditions: Conditions,
    fanout: Option<Fanout>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Effect {
    Allow,
    Deny,
    Limit,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Conditions {
    command: Option<Command>,
    args: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Command {
    contains: Option<String>,
    prefix: Option<String>,
    regex: Option<Pattern>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fanout {
    max_concurrent: usize,
}

pub fn default_rules() -> Arc<Rules> {
    static RULES: LazyLock<Arc<Rules>> = LazyLock::new(|| {
        Arc::new(Rules::parse(include_bytes!("default.yaml")).expect("the default rules are valid"))
    });
    RULES.clone()
}

impl Rules {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map_err(|error| error.to_string())?;
        if !text.trim_end().ends_with(END_MARKER) {
            return Err(
                "the file does not end with a `...` line, so it may have been cut short".into()
            );
        }
        let rules: Self = serde_saphyr::from_str(text).map_err(|error| error.to_string())?;
        match rules
            .rules
            .iter()
            .find(|rule| (rule.action == Effect::Limit) != rule.fanout.is_some())
        {
            Some(rule) => Err(format!("{}: `limit` and `fanout` go together", rule.name)),
            None => Ok(rules),
        }
    }

    pub(super) fn apply(&self, tool: &str, arguments: &Map<String, Value>) -> Finding {
        let Some(rule) = self.rules.iter().find(|rule| rule.matches(tool, arguments)) else {
            return Finding { level: Some(Level::Allow), cap: None, reason: "no rule".into() };
        };
        Finding {
            level: Some(if rule.action == Effect::Deny { Level::Deny } else { Level::Allow }),
            cap: rule.fanout.as_ref().map(|fanout| (rule.tool.clone(), fanout.max_concurrent)),
            reason: format!("{}: {}", rule.name, rule.reason),
        }
    }
}

impl Rule {
    fn matches(&self, tool: &str, arguments: &Map<String, Value>) -> bool {
        let Conditions { command, args } = &self.conditions;
        let given = arguments.get("command").and_then(Value::as_str);
        self.tool.as_ref().is_none_or(|own| own == tool)
            && command
                .as_ref()
                .is_none_or(|command| given.is_some_and(|given| command.matches(given)))
            && args.iter().all(|(name, value)| arguments.get(name) == Some(value))
    }
}

impl Command {
    fn matches(&self, command: &str) -> bool {
        self.contains.as_ref().is_none_or(|part| command.contains(part))
            && self.prefix.as_ref().is_none_or(|prefix| command.starts_with(prefix))
            && self.regex.as_ref().is_none_or(|pattern| pattern.0.is_match(command))
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Regex::new(&pattern).map(Self)
    }
}

#[cfg(test)]
mod tests;
