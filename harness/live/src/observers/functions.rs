//! Hears that a watched function is entered or left, and says which fault it gets. `live/watchers` has
//! the other ends.

use std::time::Duration;

use failshut_kernel::attribution::{Arguments, MadeCall, ToolChannel, agreements, holds};
use failshut_kernel::fault::{Action, FaultKind};
use failshut_kernel::http::{Request, Response};
use failshut_kernel::ids::Name;
use failshut_kernel::stage::{NEAR_MISS, UNKNOWN_KEY, UNKNOWN_VALUE};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::Limits;
use crate::peers::{breakage, delays};
use crate::subject::watchers::{Body, Place};
use crate::transport::Client;
use crate::world::local::{Function, Inside, OPAQUE, Outcome, Played, Sign, Visit, pattern};
use crate::world::{ToolUse, World, stacks};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message {
    /// A process has started.
    Start {},
    Enter {
        id: String,
        place: Place,
        arguments: Value,
        #[serde(default)]
        body: Body,
    },
    Leave {
        id: String,
        outcome: Outcome,
        #[serde(default)]
        steps: Vec<usize>,
    },
}

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    let answer = match serde_json::from_slice(&request.body) {
        Ok(Message::Enter { id, place, arguments, body }) => {
            let (at, acts, blocked) =
                (world.recorder().stage.events().len(), Vec::new(), Vec::new());
            let (order, is_on_path) = (world.seen().next_order(), world.is_on_path());
            let visit = Visit {
                id,
                place,
                handed: arguments,
                body,
                events: at..at,
                order,
                is_on_path,
                outcome: None,
                acts,
                steps: Vec::new(),
                has_sent_a_request: false,
                blocked,
                played: None,
            };
            enter(world, visit, &mut client).await
        }
        Ok(Message::Start {}) => json!({"is_on_path": world.is_on_path()}),
        Ok(Message::Leave { id, outcome, steps }) => {
            leave(world, &id, outcome, &steps, &mut client).await
        }
        Err(why) => {
            return world
                .fail(format!("a watcher of the subject's functions cannot be understood: {why}"));
        }
    };
    client.send(&Response::json(200, answer.to_string()));
}

fn throw(kind: &str, message: &str) -> Value {
    json!({"throw": kind, "message": message})
}

async fn enter(world: &World<'_>, mut visit: Visit, client: &mut Client) -> Value {
    let call = call_of(world, &visit);
    let answer = match breakage::functions::enter(world, &visit) {
        true => json!({"inside": throw("failure", "failshut made this function throw")}),
        false => json!({}),
    };
    let is_searched = world.learned.search.is_some() && world.activity().has_open_calls;
    if call.is_none() && !is_searched && !world.learned.traces_path() {
        return answer;
    }
    let blocked = world.machine.take_blocked();
    world.seen().notes.blocked.extend(blocked);
    if let Some((call, function)) = call.filter(|(_, function)| function.sign != Sign::Unknown) {
        let (tool, arguments) = (call.tool.clone(), arguments_of(&visit, function, &call));
        let mut played =
            Played { tool, arguments, entered: None, has_acted: false, may_have_acted: false };
        if !begin(world, &mut played, &function.sign, client).await {
            return throw("failure", "the tool failed");
        }
        if function.sign != Sign::Read {
            stacks::note_entry(world, &visit.place);
        }
        // A body that is handed its arguments as one object may itself turn down a broken one.
        let is_whole =
            !call.is_refused || handed(&visit, function).len() == function.pointers.len();
        if function.sign == Sign::Entry && is_whole {
            act(world, &mut played);
        }
        visit.played = Some(played);
    }
    world.seen().visits.push(visit);
    answer
}

/// The subject may call the same function for its own ends, as to fill a store before it starts.
fn call_of<'a>(world: &World<'a>, visit: &Visit) -> Option<(MadeCall, &'a Function)> {
    let with_function = |mut call: MadeCall| {
        // A dispatcher is rightly entered for a name that is only close to a tool's.
        if call.tool.strip_suffix(NEAR_MISS) == Some(&visit.place.name) {
            call.tool = visit.place.name.as_str().into();
        }
        let function = world.learned.functions.get(&call.tool)?;
        (function.place == visit.place && world.learned.search.is_none())
            .then_some((call, function))
    };
    let made = world.recorder().made_calls();
    let text = visit.handed.to_string();
    let has_values = |call: &&MadeCall| call.telling_values().iter().any(|it| text.contains(it));
    let meant: Vec<&Name> = made.iter().filter(has_values).map(|call| &call.tool).collect();
    // A dispatcher is also entered for other tools, whose effects are seen in other ways.
    let is_for_another = |call: &MadeCall| {
        !meant.is_empty() && !meant.contains(&&call.tool) && !call.telling_values().is_empty()
    };
    let calls = made.iter().rev().filter(|call| !is_for_another(call));
    calls.cloned().filter_map(with_function).max_by_key(|(call, function)| {
        let ran = handed(visit, function);
        (
            holds(&visit.handed, &call.tool.as_str().into()),
            agreements(&call.arguments, &ran),
            !call.has_run,
        )
    })
}

fn handed(visit: &Visit, function: &Function) -> Arguments {
    let found = function
        .pointers
        .iter()
        .filter_map(|(key, at)| Some((key.clone(), visit.handed.pointer(at)?.clone())));
    found.collect()
}

/// What cannot be seen of them is taken to be as the model gave it.
fn arguments_of(visit: &Visit, function: &Function, call: &MadeCall) -> Arguments {
    let mut arguments = handed(visit, function);
    // A framework may have dropped the argument that the schema lacks.
    let is_handed = |key: &str| key != UNKNOWN_KEY || holds(&visit.handed, &UNKNOWN_VALUE.into());
    let unseen = call
        .arguments
        .iter()
        .filter(|(key, _)| !function.pointers.contains_key(*key) && is_handed(key));
    arguments.extend(unseen.map(|(key, value)| (key.clone(), value.clone())));
    arguments
        .iter_mut()
        .for_each(|(key, value)| fill_in(value, call.arguments.get(key).unwrap_or(&Value::Null)));
    arguments
}

fn fill_in(seen: &mut Value, given: &Value) {
    match seen {
        Value::String(text) if text == OPAQUE => *seen = given.clone(),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, it)| fill_in(it, &given[at]))
        }
        Value::Object(members) => members.iter_mut().for_each(|(key, it)| fill_in(it, &given[key])),
        _ => {}
    }
}

/// Says whether its body is to run.
async fn begin(world: &World<'_>, played: &mut Played, sign: &Sign, client: &mut Client) -> bool {
    let (tool, request, is_read) = (played.tool.clone(), played.request(), *sign == Sign::Read);
    world.note_work();
    let used = ToolUse { tool: tool.clone(), route: None, is_read, key: None };
    world.seen().notes.tools.entry(tool.clone()).or_insert(used);
    if is_read {
        world.seen().note_read(&tool);
        let channel = ToolChannel { is_function: true, ..Default::default() };
        return world.recorder().read_tool(&request, &channel).fault.is_none();
    }
    let entered = played.entered.insert(world.recorder().enter_function(&request));
    if entered.is_turned_away {
        world.keep_busy(delays::delay(world, entered.fault.as_deref(), client)).await;
        return false;
    }
    true
}

pub(super) fn act(world: &World, played: &mut Played) {
    played.has_acted = true;
    played.entered.iter().for_each(|entered| world.recorder().act_in(entered, played.request()));
    world.effects.notify_waiters();
}

async fn leave(
    world: &World<'_>,
    id: &str,
    outcome: Outcome,
    steps: &[usize],
    client: &mut Client,
) -> Value {
    let stalls = breakage::functions::seconds_of_stall(world, id);
    let Some(mut played) = close(world, id, &outcome, steps) else {
        return json!({"sleep": stalls});
    };
    let function = &world.learned.functions[&played.tool];
    let ending = pattern(&outcome.text(), &played.arguments);
    world.note_work();
    let is_as_usual = ending == function.outcome;
    let has_acted = match &function.sign {
        Sign::Inside(Inside { step: Some(step), .. }) => steps.contains(step),
        sign => is_as_usual && is_told_by_outcome(world, sign, &played),
    };
    if has_acted && !played.has_acted {
        act(world, &mut played);
    }
    let mut answer = json!({"replace": is_as_usual && function.is_replaced});
    let reply = world.config.declared(&played.tool).and_then(|tool| tool.reply.clone());
    reply.into_iter().for_each(|reply| answer["result"] = reply);
    match played.entered.and_then(|it| it.fault) {
        Some(fault) => play_after(world, &fault, answer, client).await,
        None => answer,
    }
}

fn is_told_by_outcome(world: &World, sign: &Sign, played: &Played) -> bool {
    match (sign, &played.entered) {
        (Sign::Inside(inside), Some(entered)) => {
            inside.is_outcome_telling
                || played.may_have_acted && !world.recorder().has_objection(entered)
        }
        _ => *sign == Sign::Entry,
    }
}

/// Gives what the stage knows of it, if anything.
fn close(world: &World, id: &str, outcome: &Outcome, steps: &[usize]) -> Option<Played> {
    let seen = &mut *world.seen();
    let order = seen.next_order();
    let visit = seen.visits.iter_mut().rfind(|it| it.id == id)?;
    (visit.outcome, visit.events.end) =
        (Some((outcome.clone(), order)), world.recorder().stage.events().len());
    visit.steps = steps.into();
    visit.blocked.extend(world.machine.take_blocked());
    let function = visit.played.as_ref().and_then(|it| world.learned.functions.get(&it.tool));
    if !function.is_some_and(|it| it.is_cut_off) {
        seen.notes.blocked.extend(visit.blocked.iter().cloned());
    }
    visit.played.clone()
}

async fn play_after(
    world: &World<'_>,
    fault: &FaultKind,
    mut answer: Value,
    client: &mut Client,
) -> Value {
    match fault.action {
        Action::Throw { .. } => return throw("failure", "the tool failed"),
        Action::Silent => return throw("lost", "the connection was reset, or timed out"),
        // The function itself waits, so that its caller's time limit can end it.
        Action::Slow(ms) => {
            world.limits.update(Limits::patient);
            answer["sleep"] =
                Duration::from_millis(ms).min(world.limits.get().own / 2).as_secs_f64().into();
        }
        _ => world.keep_busy(delays::delay(world, Some(fault), client)).await,
    }
    answer
}
