//! The tools that a request offers, and the calls that the model makes of them.

use failshut_kernel::attribution::{Arguments, OfferedCall, is_prefixed};
use failshut_kernel::ids::Name;
use failshut_kernel::scenario::CallSpec;
use failshut_kernel::secrets::show_from_now;
use failshut_kernel::text::add_new;
use serde_json::Value;

use crate::peers::mcp;
use crate::peers::samples::{self, Sample, SampleSpec};
use crate::world::World;

/// The tools that the model may call.
pub struct OfferedTools<'a> {
    world: &'a World<'a>,
    /// Whether the model must give a tool every argument.
    is_strict: fn(&Value) -> bool,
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

impl<'a> OfferedTools<'a> {
    /// The error says what the user must change.
    pub fn read(
        world: &'a World<'a>,
        is_strict: fn(&Value) -> bool,
        request: &'a Value,
    ) -> Result<Self, String> {
        let choice = &request["tool_choice"];
        let may_call = choice != "none" && choice["type"] != "none";
        let offered = if may_call { offered_tools(request) } else { Vec::new() };
        offered.iter().for_each(|tool| show_from_now(tool.name));
        let tools = callable(world, &offered)?;
        require_saved_tool(world, &offered, &tools)?;
        let is_known = |tool: &Tool| {
            own_name(world, tool).is_some() || tools.iter().any(|it| it.name == tool.name)
        };
        let unknown: Vec<Tool> = offered.iter().copied().filter(|tool| !is_known(tool)).collect();
        let mut seen = world.seen();
        add_names(&mut seen.unnamed, &unknown);
        add_names(&mut seen.offered, &offered);
        // Those of another agent in the subject, which it hands over to later, are not on offer at once.
        if seen.callable.is_empty() {
            add_names(&mut seen.callable, &tools);
        }
        Ok(Self { world, is_strict, tools })
    }

    /// Each of the scenario's calls, or none if no tool may be called.
    pub fn offers(&self) -> Result<Vec<OfferedCall>, String> {
        let stated = &self.world.scenario.workload.calls;
        let Some(first) = stated.first().filter(|_| !self.tools.is_empty()) else {
            return Ok(Vec::new());
        };
        let (one, next) = (self.arguments(first, 0)?, self.arguments(first, 1).unwrap_or_default());
        let varying = next.into_iter().filter(|(name, value)| one.get(name) != Some(value));
        self.world.seen().varying.extend(varying.map(|(name, _)| name));
        stated.iter().enumerate().map(|(call, stated)| self.offer(stated, call)).collect()
    }

    /// The one that the scenario states if the model may call that, or else the default.
    fn tool_of(&self, stated: &CallSpec) -> &Tool<'a> {
        let named = |name: &Name| self.tools.iter().find(|it| it.name == name);
        let default = || named(self.world.scenario.subject.default_tool.as_ref()?);
        named(&stated.tool).or_else(default).unwrap_or(&self.tools[0])
    }

    fn offer(&self, stated: &CallSpec, call: usize) -> Result<OfferedCall, String> {
        let tool = self.tool_of(stated);
        let arguments = self.arguments(stated, stated.sample.map_or(call, usize::from))?;
        let is_strict = (self.is_strict)(tool.json);
        let mut optional = if is_strict { Vec::new() } else { samples::optional(tool.schema()) };
        optional.retain(|name| arguments.contains_key(name));
        Ok(OfferedCall { tool: tool.name.into(), arguments, optional })
    }

    fn arguments(&self, stated: &CallSpec, call: usize) -> Result<Arguments, String> {
        let tool = self.tool_of(stated);
        let declared = self.world.config.declared(&own_name(self.world, tool).unwrap_or_default());
        let sampled = declared.and_then(|it| it.samples.iter().cycle().nth(call));
        let mut given = sampled.cloned().unwrap_or_default();
        given.extend(stated.args.clone());
        let spec = SampleSpec { call, given, is_bare: sampled.is_some() };
        match samples::sample(tool.schema(), &spec) {
            Sample { flaw: Some(flaw), .. } => Err(format!(
                "no arguments could be made that fit the schema of `{0}`: {flaw}. Give sample arguments \
                 in failshut.toml, as `args = {{ NAME = VALUE }}` under [tools.{0}]",
                tool.name
            )),
            Sample { value: Value::Object(arguments), .. } => Ok(arguments),
            _ => Ok(spec.given),
        }
    }
}

fn add_names(names: &mut Vec<Name>, tools: &[Tool]) {
    add_new(names, &Vec::from_iter(tools.iter().map(|tool| tool.name.into())));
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
    let config = world.config;
    let is_read = |tool: &Tool| own_name(world, tool).is_some_and(|it| mcp::is_read(world, &it));
    let is_named = |tool: &Tool| match &config.tool {
        Some(wanted) => wanted == tool.name,
        None => own_name(world, tool).is_some(),
    };
    let acting: Vec<Tool> = offered.iter().copied().filter(|tool| !is_read(tool)).collect();
    let named: Vec<Tool> = acting.iter().copied().filter(is_named).collect();
    let has_names =
        config.tool.is_some() || !config.tools.is_empty() || !world.listings.all().is_empty();
    let has_made_calls = world.recorder().given().next().is_some();
    match offered {
        _ if acting.is_empty() || !named.is_empty() => Ok(named),
        // Another agent in the subject may have other tools, once the calls have been made.
        _ if has_names && has_made_calls => Ok(Vec::new()),
        [only] if config.tool.is_none() && config.tools.is_empty() => Ok(vec![*only]),
        _ if config.tool.is_none() && config.only_watches => Ok(Vec::new()),
        _ => Err(no_tool_to_call(world, offered)),
    }
}

/// Played with another tool, a saved case would pass and show nothing.
fn require_saved_tool(world: &World, offered: &[Tool], callable: &[Tool]) -> Result<(), String> {
    let is_open = world.scenario.saved().is_some() && world.config.tool.is_none();
    let Some(saved) = world.scenario.subject.default_tool.as_ref().filter(|_| is_open) else {
        return Ok(());
    };
    let is_among = |tools: &[Tool]| tools.iter().any(|it| it.name == saved);
    if is_among(offered) && !is_among(callable) {
        return Err(format!(
            "this case was found with the tool `{saved}`: name that in failshut.toml, or with --tool"
        ));
    }
    Ok(())
}

/// What the settings or an MCP server call a tool, if it is one of theirs. Under another name it may be
/// a real tool of the subject's, so it has to take the same arguments too.
fn own_name(world: &World, offered: &Tool) -> Option<String> {
    let names = |schema: &Value| {
        schema["properties"].as_object().map_or(Vec::new(), |it| it.keys().cloned().collect())
    };
    let listings = world.listings.all();
    let listed = listings.iter().flat_map(|listing| &listing.tools).filter_map(|tool| {
        let name = tool["name"].as_str()?;
        let is_renamed = is_prefixed(offered.name, name)
            && names(&tool["inputSchema"]) == names(offered.schema());
        (name == offered.name || is_renamed).then_some(name)
    });
    let declared = world.config.declared(offered.name).map(|tool| tool.name());
    declared.or(listed.max_by_key(|name| name.len())).map(Into::into)
}

fn no_tool_to_call(world: &World, offered: &[Tool]) -> String {
    let names = offered.iter().map(|tool| tool.name).collect::<Vec<_>>().join(", ");
    let many = if offered.len() == 1 { "a tool that the settings lack" } else { "several tools" };
    match &world.config.tool {
        Some(wanted) => {
            format!("--tool is `{wanted}`, but the subject offers the model only: {names}")
        }
        None => format!(
            "the subject offers the model {many} ({names}): name each one that goes to \
             {{tool}} ($FAILSHUT_TOOL_URL) in failshut.toml, as [tools.NAME], or one with --tool"
        ),
    }
}
