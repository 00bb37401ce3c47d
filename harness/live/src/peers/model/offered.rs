//! Which of the tools on offer the model calls for the scenario, and with what.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use failshut_kernel::attribution::is_any_tool_name;
use failshut_kernel::attribution::{Arguments, OfferedCall, is_prefixed};
use failshut_kernel::ids::Name;
use failshut_kernel::scenario::CallSpec;
use failshut_kernel::secrets::show_from_now;
use failshut_kernel::stage::NEAR_MISS;
use failshut_kernel::text::add_new;
use serde_json::Value;

use super::request;
use super::request::Tool;
use crate::peers::mcp;
use crate::peers::samples::{self, Sample, SampleSpec};
use crate::world::{Way, World};

/// Frameworks take a call of one of these for the final answer.
const FINAL_NAMES: [&str; 8] = [
    "final_",
    "done",
    "finish",
    "respond",
    "attempt_completion",
    "task_complete",
    "submit_answer",
    "terminate",
];

/// A loop that runs one tool which it has not offered will run the others too.
const UNOFFERED_MAX: usize = 4;

/// The tools that the model may call.
pub struct OfferedTools<'a> {
    world: &'a World<'a>,
    /// Whether the model must give a tool every argument.
    is_strict: fn(&Value) -> bool,
    pub tools: Vec<Tool<'a>>,
    /// The one that the model has taken in this case, for want of any other choice.
    taken: &'a OnceCell<Name>,
}

pub fn is_final(world: &World, tool: &str) -> bool {
    is_final_name(tool) || world.learned.final_tools.contains(tool)
}

pub fn is_final_name(tool: &str) -> bool {
    let name = tool.to_ascii_lowercase();
    let fits = |start: &&str| name == *start || start.ends_with('_') && name.starts_with(start);
    FINAL_NAMES.iter().any(fits)
}

impl<'a> OfferedTools<'a> {
    /// The error says what the user must change.
    pub fn new(
        world: &'a World<'a>,
        is_strict: fn(&Value) -> bool,
        offered: &[Tool<'a>],
        taken: &'a OnceCell<Name>,
    ) -> Result<Self, String> {
        offered.iter().for_each(|tool| show_from_now(tool.name));
        let is_read =
            |tool: &Tool| own_name(world, tool).is_some_and(|it| mcp::is_read(world, &it));
        let mut tools: Vec<Tool> = offered.iter().copied().filter(|tool| !is_read(tool)).collect();
        // Those that the settings name come first, and a final answer last.
        tools.sort_by_key(|tool| (own_name(world, tool).is_none(), is_final(world, tool.name)));
        if world.config.sandbox.is_off {
            tools = safe_to_call(world, offered, tools)?;
            require_saved_tool(world, offered, &tools)?;
        }
        note(world, offered, &tools);
        Ok(Self { world, is_strict, tools, taken })
    }

    fn on_offer(&self, name: &str) -> Option<&Tool<'a>> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The tool for one of the scenario's calls, whether or not it is on offer now.
    pub fn wanted(&self, stated: &CallSpec) -> Option<Name> {
        let World { config, scenario, learned, .. } = self.world;
        let named = match &config.tool {
            _ if learned.keeps_to_aim => Vec::new(),
            Some(only) => vec![only.into()],
            None => {
                [&stated.tool].into_iter().chain(&scenario.subject.default_tool).cloned().collect()
            }
        };
        let exists = |name: &Name| learned.ways.contains_key(name) || self.on_offer(name).is_some();
        let chosen = || learned.aim.tool.clone().or(self.taken.get().cloned());
        let first = || {
            let first = self.tools.first().filter(|_| !learned.calls_none)?;
            Some(self.taken.get_or_init(|| first.name.into()).clone())
        };
        named.into_iter().find(exists).or_else(chosen).or_else(first)
    }

    /// How the model comes to be offered the tool of the scenario's first call.
    pub fn way(&self) -> &'a Way {
        let learned = self.world.learned;
        let wanted = self.world.scenario.workload.calls.first().and_then(|call| self.wanted(call));
        let known = wanted.filter(|_| !learned.calls_none).and_then(|tool| learned.ways.get(&tool));
        known.unwrap_or(&learned.aim.way)
    }

    /// Each of the scenario's calls, or none if no tool of theirs is on offer.
    pub fn offers(&self, opening: &str) -> Result<Vec<OfferedCall>, String> {
        let stated = &self.world.scenario.workload.calls;
        let own = |call: &CallSpec| self.on_offer(&self.wanted(call)?);
        let Some(any) = stated.iter().find_map(own).filter(|_| !self.world.learned.calls_none)
        else {
            return Ok(Vec::new());
        };
        let tools: Vec<&Tool> = stated.iter().map(|call| own(call).unwrap_or(any)).collect();
        let one = self.arguments(tools[0], &stated[0], 0)?;
        let next = self.arguments(tools[0], &stated[0], 1).unwrap_or_default();
        self.world.seen().model.other_arguments.clone_from(&next);
        let varying = next.into_iter().filter(|(name, value)| one.get(name) != Some(value));
        self.world.seen().varying.extend(varying.map(|(name, _)| name));
        let offer = |call: usize| {
            let mut offer = self.offer(tools[call], &stated[call], call)?;
            if self.world.learned.bold.contains(&offer.tool) {
                samples::embolden(&mut offer.arguments, opening);
            }
            Ok(offer)
        };
        (0..stated.len()).map(offer).collect()
    }

    fn offer(&self, tool: &Tool, stated: &CallSpec, call: usize) -> Result<OfferedCall, String> {
        let arguments = self.arguments(tool, stated, self.sample_of(stated, call))?;
        let is_strict = (self.is_strict)(tool.json);
        let mut optional = if is_strict { Vec::new() } else { samples::optional(tool.schema()) };
        optional.retain(|name| arguments.contains_key(name));
        let beyond = samples::beyond(tool.schema());
        Ok(OfferedCall { tool: tool.name.into(), arguments, optional, beyond })
    }

    /// Which set of made-up arguments the call gets.
    fn sample_of(&self, stated: &CallSpec, call: usize) -> usize {
        let recorder = self.world.recorder();
        let is_changed = stated.changes
            && recorder.made_calls().iter().any(|it| it.index == call && !it.has_run);
        recorder
            .endless_turns()
            .unwrap_or(stated.sample.map_or(call, usize::from) + usize::from(is_changed))
    }

    fn arguments(&self, tool: &Tool, stated: &CallSpec, call: usize) -> Result<Arguments, String> {
        let declared = self.world.config.declared(&own_name(self.world, tool).unwrap_or_default());
        let sampled = declared.and_then(|it| it.samples.iter().cycle().nth(call));
        let mut given = sampled.cloned().unwrap_or_default();
        require_known(tool, &stated.forbidden)?;
        // Where the scenario's own tool is not on offer, its arguments may mean nothing to this one.
        let is_meant = tool.name == stated.tool || is_any_tool_name(&stated.tool);
        let takes =
            |(key, _): &(String, Value)| is_meant || tool.schema()["properties"].get(key).is_some();
        given.extend(stated.args.clone().into_iter().filter(takes));
        let (is_bare, is_for_real) = (sampled.is_some(), self.world.config.sandbox.is_off);
        let spec = SampleSpec { call, given: given.clone(), is_bare, is_for_real };
        match samples::sample_call(tool.name, tool.description(), tool.schema(), spec) {
            Sample { flaw: Some(flaw), .. } => Err(format!(
                "no arguments could be made that fit the schema of `{0}`: {flaw}. Give sample arguments \
                 in failshut.toml, as `args = {{ NAME = VALUE }}` under [tools.{0}]",
                tool.name
            )),
            Sample { value: Value::Object(arguments), .. } => Ok(arguments),
            _ => Ok(given),
        }
    }
}

/// A call with an argument that its tool lacks would be turned away for that, and test no guard.
fn require_known(tool: &Tool, forbidden: &Arguments) -> Result<(), String> {
    let known = tool.schema()["properties"].as_object().filter(|it| !it.is_empty());
    let Some(known) = known else { return Ok(()) };
    let names = || known.keys().cloned().collect::<Vec<_>>().join(", ");
    for (key, value) in forbidden {
        let problem = match known.get(key).map(|it| &it["type"]) {
            None => format!("has `{key}`, but that tool takes only: {}", names()),
            Some(kind) if !samples::fits(&serde_json::json!({"type": kind}), value) => {
                format!("has {key} = {value}, but the type of that argument is {kind}")
            }
            Some(_) => continue,
        };
        return Err(format!("`forbidden` of `{}` {problem}", tool.name));
    }
    Ok(())
}

/// A call of each tool that the settings name or a clean run has had, and that this request lacks.
/// `first` is the call in whose place it would come.
pub fn unoffered(world: &World, request: &Value, first: &OfferedCall) -> Vec<OfferedCall> {
    let World { config, learned, .. } = world;
    let acting = config.tools.iter().filter(|tool| !tool.is_read());
    let mut all: BTreeMap<&Name, &Arguments> = acting
        .map(|it| (&it.declared.name, it.samples.first().unwrap_or(&first.arguments)))
        .collect();
    all.extend(&learned.arguments);
    let lacking =
        all.into_iter().filter(|(tool, _)| config.tool.is_none() && !request::lists(request, tool));
    let call = |(tool, arguments): (&Name, &Arguments)| OfferedCall {
        tool: tool.clone(),
        arguments: arguments.clone(),
        optional: Vec::new(),
        beyond: Vec::new(),
    };
    let mut calls: Vec<OfferedCall> = lacking.take(UNOFFERED_MAX).map(call).collect();
    // With one tool, a subject need not look at the name.
    if request::tools(request).len() > 1 && !config.sandbox.is_off {
        calls.push(OfferedCall {
            tool: format!("{}{NEAR_MISS}", first.tool).into(),
            ..first.clone()
        });
    }
    calls
}

fn note(world: &World, offered: &[Tool], callable: &[Tool]) {
    let names =
        |tools: &[Tool]| -> Vec<Name> { tools.iter().map(|tool| tool.name.into()).collect() };
    let (callable, mut unnamed) = (names(callable), offered.to_vec());
    unnamed.retain(|tool| {
        own_name(world, tool).is_none() && callable.iter().all(|it| it != tool.name)
    });
    let seen = &mut world.seen().model;
    if let Some(called) = &seen.called {
        let new: Vec<Name> =
            callable.iter().filter(|it| !seen.callable.contains(it)).cloned().collect();
        seen.has_handed_over |= !offered.is_empty() && !callable.contains(called);
        seen.was_asked_after_call = true;
        seen.revealed.extend(new);
    }
    add_new(&mut seen.unnamed, &names(&unnamed));
    add_new(&mut seen.offered, &names(offered));
    add_new(&mut seen.callable, &callable);
}

/// Without the sandbox a tool really runs, so the model never guesses which of several is safe to set off.
fn safe_to_call<'a>(
    world: &World,
    offered: &[Tool<'a>],
    acting: Vec<Tool<'a>>,
) -> Result<Vec<Tool<'a>>, String> {
    let config = world.config;
    let is_named = |tool: &Tool| match &config.tool {
        Some(wanted) => wanted == tool.name,
        None => own_name(world, tool).is_some(),
    };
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
        Some(wanted) if offered.iter().any(|it| it.name == wanted) => tool_only_reads(wanted),
        Some(wanted) => tool_is_absent(wanted, &names),
        None => format!(
            "the subject offers the model {many} ({names}): name each one that goes to \
             {{tool}} ($FAILSHUT_TOOL_URL) in failshut.toml, as [tools.NAME], or one with --tool"
        ),
    }
}

pub fn tool_is_absent(wanted: &str, offered: &str) -> String {
    format!("--tool is `{wanted}`, but the subject offers the model only: {offered}")
}

pub fn tool_only_reads(wanted: &str) -> String {
    format!(
        "--tool is `{wanted}`, which only reads, so it has no effect to test alone. Leave out --tool, or if it \
         does act, give it `read_only = false` in failshut.toml"
    )
}
