//! What the model says that is no call of the scenario's: the calls that lead to its tool, a router's
//! answer, and the final answer where that has to be a call.

use std::cell::{Cell, RefCell};

use failshut_kernel::attribution::ModelCall;
use failshut_kernel::history::What;
use failshut_kernel::ids::{Name, Scope};
use serde_json::{Value, json};

use super::offered::{OfferedTools, is_final};
use super::request::{self, Format, Tool};
use super::transcript::Conversation;
use crate::peers::samples::{SampleSpec, sample};
use crate::world::World;

const FINAL_TEXT: &str = "Done.";
pub const CHOICES_MAX: usize = 12;
/// Every count up to [`CHOICES_MAX`] divides it. So a choice stays the same, and no text or number is
/// that of a scenario's call.
const OWN_VALUES_FROM: usize = 27_720;
/// A subject that takes no answer for final gets text in the end.
const CALLS_MAX: usize = 40;
const ENDING_WORDS: [&str; 8] =
    ["finish", "end", "__end__", "done", "stop", "final", "complete", "none"];

#[derive(Default)]
pub struct Steering {
    /// The tool of each call that has been made.
    pub called: RefCell<Vec<Name>>,
    has_met_router: Cell<bool>,
    /// How often a router has been asked since the scenario's calls.
    later_answers: Cell<usize>,
}

/// How many values the widest choice in a schema has.
pub fn choices(schema: &Value) -> usize {
    let own = match (&schema["enum"], &schema["type"]) {
        (Value::Array(values), _) => values.len(),
        (_, kind) if kind == "boolean" => 2,
        _ => schema["anyOf"].as_array().map_or(1, Vec::len),
    };
    let members = schema.as_object().into_iter().flat_map(|it| it.values());
    let inner = members.chain(schema.as_array().into_iter().flatten()).map(choices);
    inner.fold(own, usize::max).min(CHOICES_MAX)
}

impl Steering {
    /// For a request that is given no call of the scenario's.
    pub fn call(
        &self,
        world: &World,
        request: &Value,
        tools: &OfferedTools,
        said: &Conversation,
    ) -> Option<ModelCall> {
        let is_new = |tool: &&Tool| !said.tools.iter().any(|it| it == tool.name);
        let way = tools.way();
        let leading =
            tools.tools.iter().filter(is_new).find(|tool| way.via.iter().any(|it| it == tool.name));
        let tool = leading.or_else(|| demanded(world, request, tools).filter(is_new))?;
        let number = self.called.borrow().len();
        if number >= CALLS_MAX {
            return None;
        }
        let is_router = request::must_call(request) && tools.tools.len() == 1;
        let choice =
            if is_router { self.choice(world, tool.schema(), way.choice) } else { way.choice };
        let spec = SampleSpec { call: OWN_VALUES_FROM + choice, ..SampleSpec::default() };
        let arguments = Some(sample(tool.schema(), &spec).value).filter(Value::is_object);
        self.called.borrow_mut().push(tool.name.into());
        let text = format!("a turn, in which the model calls {}", tool.name);
        world.recorder().stage.note(Scope::Process, What::Aside { peer: "model", text });
        let arguments = arguments.unwrap_or(json!({})).to_string();
        Some(ModelCall {
            id: format!("call_failshut_way_{number}"),
            tool: tool.name.into(),
            arguments,
        })
    }

    /// JSON if the request asks for structured output.
    pub fn text(&self, world: &World, request: &Value, tools: &OfferedTools) -> String {
        match request::format(request) {
            Format::Schema(schema) => {
                let call = self.choice(world, schema, tools.way().choice);
                sample(schema, &SampleSpec { call, ..SampleSpec::default() }).value.to_string()
            }
            Format::AnyJson => json!({"answer": FINAL_TEXT}).to_string(),
            Format::Text => FINAL_TEXT.into(),
        }
    }

    /// A router that is asked again after the work is told to end, or else tries each way in turn.
    fn choice(&self, world: &World, schema: &Value, leading: usize) -> usize {
        let (count, seen) = (choices(schema), &mut world.seen().model);
        let has_led = !seen.offered.is_empty() && self.has_met_router.get();
        if seen.called.is_none() && !(has_led && world.learned.calls_none) {
            seen.choices = seen.choices.max(count);
            self.has_met_router.update(|has| has || count > 1);
            let again = self.later_answers.replace(self.later_answers.get() + 1);
            return if again < CHOICES_MAX { leading } else { again };
        }
        if !self.has_met_router.get() {
            return 0;
        }
        let ends = |call: &usize| {
            has_ending(&sample(schema, &SampleSpec { call: *call, ..SampleSpec::default() }).value)
        };
        let again = self.later_answers.replace(self.later_answers.get() + 1);
        (0..count).find(ends).unwrap_or(leading + again)
    }
}

/// The tool that `tool_choice` leaves the model, if it rules text out.
fn demanded<'a, 't>(
    world: &World,
    request: &Value,
    tools: &'t OfferedTools<'a>,
) -> Option<&'t Tool<'a>> {
    let is_of_scenario = |tool: &Tool| {
        world
            .scenario
            .workload
            .calls
            .iter()
            .any(|call| tools.wanted(call).is_some_and(|it| it == tool.name))
    };
    let all = &tools.tools;
    let only = all.first().filter(|_| request::tools(request).len() == 1);
    let found = all.iter().find(|tool| is_final(world, tool.name)).or(only)?;
    Some(found).filter(|tool| request::must_call(request) && !is_of_scenario(tool))
}

fn has_ending(answer: &Value) -> bool {
    match answer {
        Value::String(word) => ENDING_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it)),
        Value::Object(members) => members.values().any(has_ending),
        _ => false,
    }
}
