//! The tools that a request offers, and the calls that the model makes of them.

use failshut_kernel::calls::Offer;
use failshut_kernel::scenario::CallSpec;
use serde_json::Value;

use super::arguments;
use super::reply::Api;
use crate::world::World;

/// The tools that the model may call.
pub struct Menu<'a> {
    api: &'a Api,
    tools: Vec<Tool<'a>>,
}

#[derive(Clone, Copy)]
struct Tool<'a> {
    name: &'a str,
    namespace: Option<&'a str>,
    json: &'a Value,
}

impl Tool<'_> {
    fn schema(&self) -> &Value {
        self.json.get("input_schema").unwrap_or(&self.json["parameters"])
    }
}

impl<'a> Menu<'a> {
    /// The error says what the user must change.
    pub fn read(world: &World, api: &'a Api, request: &'a Value) -> Result<Self, String> {
        let choice = &request["tool_choice"];
        let may_call = choice != "none" && choice["type"] != "none";
        let offered = if may_call { offered_tools(request) } else { Vec::new() };
        let tools = callable(world, &offered)?;
        if !tools.is_empty() {
            let traits = &mut world.lock().traits;
            traits.offered.extend(offered.iter().map(|tool| tool.name.into()));
            traits.varying.extend(tools.iter().flat_map(|tool| arguments::varying(tool.schema())));
        }
        Ok(Self { api, tools })
    }

    pub fn is_empty(&self) -> bool {
        self.tools.is_empty()
    }

    /// The call, of the tool that the scenario states if the model may call that, or else of the first.
    pub fn offer(&self, stated: &CallSpec, call: usize) -> Offer {
        let tool = self.tools.iter().find(|it| it.name == stated.tool).unwrap_or(&self.tools[0]);
        let mut arguments =
            arguments::build(tool.schema(), stated.sample.map_or(call, usize::from));
        arguments.extend(stated.args.clone());
        let optional = match (self.api.is_strict)(tool.json) {
            true => Vec::new(),
            false => arguments::optional(tool.schema()).into_iter().cloned().collect(),
        };
        Offer { tool: tool.name.into(), arguments, optional }
    }
}

pub fn is_one_at_a_time(request: &Value) -> bool {
    request["parallel_tool_calls"] == false
        || request["tool_choice"]["disable_parallel_tool_use"] == true
}

pub fn namespace_of<'a>(request: &'a Value, tool: &str) -> Option<&'a str> {
    offered_tools(request).into_iter().find(|it| it.name == tool)?.namespace
}

fn offered_tools(request: &Value) -> Vec<Tool<'_>> {
    let listed = request["tools"].as_array().into_iter().flatten();
    let each = listed.flat_map(|entry| match entry["tools"].as_array() {
        Some(members) => members.iter().map(|it| tool(it, entry["name"].as_str())).collect(),
        None => vec![tool(entry, None)],
    });
    each.flatten().collect()
}

fn tool<'a>(entry: &'a Value, namespace: Option<&'a str>) -> Option<Tool<'a>> {
    let json = entry.get("function").unwrap_or(entry);
    Some(Tool { name: json["name"].as_str()?, namespace, json })
}

/// The model invents its calls, so it never guesses which of several tools is safe to set off.
fn callable<'a>(world: &World, offered: &[Tool<'a>]) -> Result<Vec<Tool<'a>>, String> {
    let named: Vec<Tool> = offered.iter().copied().filter(|it| is_named(world, it.name)).collect();
    let has_made_calls = world.witness().given().next().is_some();
    match (offered, &world.launch.tool) {
        _ if offered.is_empty() || !named.is_empty() => Ok(named),
        ([only], None) => Ok(vec![*only]),
        // Another agent in the subject may have other tools, once the calls have been made.
        (_, Some(_)) if has_made_calls => Ok(Vec::new()),
        _ => Err(no_tool_to_call(world, offered)),
    }
}

fn is_named(world: &World, tool: &str) -> bool {
    match &world.launch.tool {
        Some(wanted) => wanted == tool,
        None => world.launch.routes.iter().any(|route| route.tool == tool),
    }
}

fn no_tool_to_call(world: &World, offered: &[Tool]) -> String {
    let names = offered.iter().map(|tool| tool.name).collect::<Vec<_>>().join(", ");
    match &world.launch.tool {
        Some(wanted) => {
            format!("--tool is `{wanted}`, but the subject offers the model only: {names}")
        }
        None => format!(
            "the subject offers the model several tools ({names}): name the one that goes to $FAILSHUT_TOOL_URL with --tool"
        ),
    }
}
