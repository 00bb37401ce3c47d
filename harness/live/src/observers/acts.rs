//! Takes in the programs that the subject has started and the files that it has changed. The sandbox
//! notes each before it happens, so to call `take_in` before any other event keeps them in order.

use std::cmp::Reverse;

use failshut_kernel::attribution::{MadeCall, telling_values};
use failshut_kernel::history::What;
use failshut_kernel::ids::Scope;

use super::functions;
use crate::subject::Act;
use crate::world::local::{Played, Sign, Visit, is_same_act, pattern};
use crate::world::{SeenUse, ToolUse, World};

pub fn take_in(world: &World) {
    take_in_uses(world);
    for act in world.machine.take_acts().into_iter().filter(|it| !it.is_bookkeeping()) {
        give_to_function(world, &act);
        give_to_call(world, &act);
        if world.activity().has_open_calls {
            world.seen().acts.push(act);
        }
    }
}

fn take_in_uses(world: &World) {
    for what in world.machine.take_uses() {
        let (is_on_path, is_before_call) =
            (world.is_on_path(), !world.recorder().has_made_followed());
        world.seen().uses.push(SeenUse { what, is_before_call, is_on_path });
    }
}

fn note(world: &World, act: &Act) {
    world
        .recorder()
        .stage
        .note(Scope::Process, What::Aside { peer: "system", text: act.to_string() });
}

/// Where several functions are open, only the call's values say whose it is.
fn give_to_function(world: &World, act: &Act) {
    let visits = &mut world.seen().visits;
    let mut open: Vec<&mut Visit> = visits.iter_mut().filter(|it| it.outcome.is_none()).collect();
    open.iter_mut().for_each(|visit| visit.acts.push(act.clone()));
    let mut played: Vec<_> = open.into_iter().filter_map(|it| it.played.as_mut()).collect();
    let is_in_act = |it: &&mut Played| {
        let mut values = it.arguments.values().flat_map(telling_values);
        values.any(|value| act.object.contains(&value))
    };
    if played.iter().any(is_in_act) {
        played.retain(is_in_act);
        played.sort_by_key(|it| it.has_acted);
        played.truncate(1);
    }
    let is_only = played.len() == 1;
    for played in played.into_iter().filter(|it| !it.has_acted) {
        let Some(Sign::Inside(inside)) =
            world.learned.functions.get(&played.tool).map(|it| &it.sign)
        else {
            continue;
        };
        if !inside.ignored_acts.contains(&pattern(&act.to_string(), &played.arguments)) {
            played.may_have_acted = true;
            if is_only {
                note(world, act);
                functions::act(world, played);
            }
        }
    }
}

/// For a tool whose function is not known.
fn give_to_call(world: &World, act: &Act) {
    let (text, calls) = (act.to_string(), world.recorder().made_calls());
    // The command around a call's values may have some of their words too.
    let fits = |call: &&MadeCall| {
        let usual = world.learned.arguments.get(&call.tool).unwrap_or(&call.arguments);
        let bare = |text: &str| pattern(&pattern(text, usual), &call.arguments);
        world
            .learned
            .acts
            .get(&call.tool)
            .is_some_and(|it| !it.is_empty() && is_same_act(&bare(it), &bare(&text)))
    };
    let fitting = calls.iter().filter(fits);
    if let Some(call) = fitting
        .max_by_key(|it| (it.mentions_in(&text), !it.has_run, !it.is_refused, Reverse(it.index)))
    {
        world.recorder().act_for(call, text);
        let used = ToolUse { tool: call.tool.clone(), route: None, is_read: false, key: None };
        world.seen().notes.tools.entry(call.tool.clone()).or_insert(used);
        world.effects.notify_waiters();
    }
}
