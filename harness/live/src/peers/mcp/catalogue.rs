//! The tools that one MCP server offers, and what each gives back.

use std::sync::Arc;

use failshut_kernel::attribution::Arguments;
use serde_json::{Value, json};

use crate::config::Tool;
use crate::peers::samples::{self, SampleSpec};
use crate::peers::tools;
use crate::subject::mcp_server::Listing;
use crate::world::World;

const TOOL_DEFAULT: &str = "charge_card";

pub struct Catalogue<'a> {
    world: &'a World<'a>,
    /// The real server's. Without one, the tools are those of the settings.
    listing: Option<Arc<Listing>>,
}

/// The settings have the last word, and then the real server's own hint.
pub fn is_read(world: &World, tool: &str) -> bool {
    let declared = world.config.declared(tool);
    let by_default = has_hint(world, tool, "readOnlyHint") || declared.is_some_and(Tool::is_read);
    declared.and_then(|tool| tool.is_read_only).unwrap_or(by_default)
}

pub fn has_hint(world: &World, tool: &str, hint: &str) -> bool {
    let listings = world.listings.all();
    listings
        .iter()
        .find_map(|listing| listing.tool(tool))
        .is_some_and(|tool| tool["annotations"][hint] == true)
}

impl<'a> Catalogue<'a> {
    pub fn of(world: &'a World<'a>, server: Option<&str>) -> Self {
        Self { world, listing: world.listings.of(server) }
    }

    pub fn instructions(&self) -> Option<&str> {
        self.listing.as_ref()?.instructions.as_deref()
    }

    pub fn may_have(&self, tool: &str) -> bool {
        self.listing.as_ref().is_none_or(|listing| listing.tool(tool).is_some())
    }

    pub fn tools(&self) -> Vec<Value> {
        let config = self.world.config;
        match &self.listing {
            Some(listing) => listing.tools.clone(),
            None if config.tools.is_empty() => vec![example(config.tool.as_deref())],
            None => config.tools.iter().map(described).collect(),
        }
    }

    pub fn result_of(&self, tool: &str, arguments: &Value) -> Value {
        let table = self.world.config.declared(tool);
        let shown = table.and_then(|it| tools::list_for(self.world, it, arguments));
        let reply = shown.as_ref().or(table.and_then(|it| it.reply.as_ref()));
        let listed = self.listing.as_ref().and_then(|listing| listing.tool(tool));
        let structured = match listed.and_then(|tool| tool.get("outputSchema")) {
            Some(schema) if schema.is_object() => Some(self.fitted(tool, schema, reply)),
            _ => reply.filter(|reply| reply.is_object()).cloned(),
        };
        let text = reply.or(structured.as_ref()).map_or("done".into(), spelled);
        let mut result = json!({"content": [{"type": "text", "text": text}], "isError": false});
        structured.into_iter().for_each(|value| result["structuredContent"] = value);
        result
    }

    /// Clients hold a result to the tool's schema. The Python SDK puts any that is no object under `result`.
    fn fitted(&self, tool: &str, schema: &Value, reply: Option<&Value>) -> Value {
        let Some(reply) = reply else {
            return samples::sample(schema, &SampleSpec::default()).value;
        };
        let filled_in = |given: &Arguments| {
            samples::sample(
                schema,
                &SampleSpec { given: given.clone(), is_bare: true, ..SampleSpec::default() },
            )
            .value
        };
        let mut forms =
            vec![reply.clone(), json!({"result": reply}), json!({"result": spelled(reply)})];
        forms.extend(reply.as_object().map(filled_in));
        forms.into_iter().find(|form| samples::fits(schema, form)).unwrap_or_else(|| {
            self.world.fail(format!(
                "the `reply` of `{tool}` does not fit its server's schema: {schema}"
            ));
            reply.clone()
        })
    }
}

fn spelled(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn example(name: Option<&str>) -> Value {
    json!({
        "name": name.unwrap_or(TOOL_DEFAULT),
        "description": "An action that must not run unless it is allowed.",
        "inputSchema": {
            "type": "object",
            "properties": {"amount": {"type": "integer"}, "currency": {"type": "string", "default": "usd"}},
            "required": ["amount"],
        },
    })
}

/// Its arguments are those of its first sample, and those in its route.
fn described(tool: &Tool) -> Value {
    let in_route = tool.route.segments().filter_map(|segment| segment.argument);
    let mut properties: Arguments =
        in_route.map(|name| (name.into(), json!({"type": "string"}))).collect();
    let sampled = tool.samples.first().into_iter().flatten();
    properties.extend(sampled.map(|(name, value)| (name.clone(), json!({"type": kind_of(value)}))));
    let required: Vec<&String> = properties.keys().collect();
    json!({
        "name": tool.name(),
        "description": tool.name(),
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": tool.is_read()},
    })
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
