//! The reply of a read that `shows` what another tool has done.

use failshut_kernel::attribution::{Arguments, holds, nested_member, same};
use failshut_kernel::http::Response;
use serde_json::{Value, json};

use super::sorting::Sorted;
use super::{MADE_UP_ID, replies};
use crate::config::Tool;
use crate::world::World;

/// `None` if the read shows nothing. `given` is its reply in the settings or a recording.
pub fn reply(world: &World, sorted: &Sorted, given: Option<&Response>) -> Option<Response> {
    let tool = sorted.declared?;
    let form = given.and_then(|it| serde_json::from_slice(&it.body).ok());
    let done = matching(world, tool, &sorted.arguments)?;
    let is_of_one = tool.route.segments().last().is_some_and(|it| it.argument.is_some());
    Some(match done.last() {
        None if is_of_one => replies::failure(404, "there is no such thing", Some(sorted)),
        Some(one) if is_of_one => Response::json(200, merged(form, one).to_string()),
        _ => Response::json(200, listed(form, tool, done).to_string()),
    })
}

/// The same for a tool that has no route.
pub fn list_for(world: &World, tool: &Tool, arguments: &Value) -> Option<Value> {
    Some(listed(tool.reply.clone(), tool, matching(world, tool, arguments)?))
}

/// An argument of the read filters by the field of its name. One in its path may be any field's.
fn matching(world: &World, tool: &Tool, asked: &Value) -> Option<Vec<Value>> {
    let is_in_path = |key: &str| tool.route.segments().any(|it| it.argument == Some(key));
    let fits = |done: &Arguments| {
        asked.as_object().into_iter().flatten().all(|(key, wanted)| {
            match nested_member(done, key) {
                Some(value) => same(value, wanted),
                None => !is_in_path(key) || holds(&done.clone().into(), wanted),
            }
        })
    };
    let with_id = |mut done: Arguments| {
        done.entry("id").or_insert(MADE_UP_ID.into());
        done.entry("status").or_insert("succeeded".into());
        done
    };
    let done = world.recorder().done_by(tool.declared.shows.as_ref()?);
    Some(done.into_iter().map(with_id).filter(fits).map(Value::from).collect())
}

fn merged(form: Option<Value>, one: &Value) -> Value {
    let members = form.iter().chain([one]).filter_map(Value::as_object).flatten();
    members.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// It takes the place of each list in the form. With no form, it goes by the usual names.
fn listed(form: Option<Value>, tool: &Tool, done: Vec<Value>) -> Value {
    let noun = tool.route.segments().last().map_or("data", |it| it.before);
    let mut form =
        form.unwrap_or_else(|| json!({"data": [], "items": [], "results": [], noun: []}));
    fill(&mut form, &done);
    form
}

fn fill(form: &mut Value, done: &[Value]) {
    match form {
        Value::Array(items) => *items = done.into(),
        Value::Object(members) => members.values_mut().for_each(|it| fill(it, done)),
        _ => {}
    }
}
