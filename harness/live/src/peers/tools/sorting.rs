//! Reads a request, and says whether it is an effect, a read or background.

use failshut_kernel::attribution::{Arguments, same, telling_values};
use failshut_kernel::http::Request;
use serde_json::Value;

use super::routes::{self, Found};
use super::{aws, graphql};
use crate::config::Tool;
use crate::peers::known_hosts::{Kind, Known};
use crate::transport::{Target, body};
use crate::world::World;

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Effect,
    Read,
    Background,
    Download,
}

pub struct Sorted<'a> {
    pub sort: Sort,
    pub found: Found,
    pub declared: Option<&'a Tool>,
    pub arguments: Value,
    pub known: Known,
    pub graphql: Option<graphql::Operation>,
    pub aws: Option<aws::Protocol>,
}

impl<'a> Sorted<'a> {
    pub async fn of(world: &World<'a>, request: &Request, target: Option<&Target>) -> Self {
        let body = body::value(request).await;
        let (graphql, aws) = (graphql::operation(&body), aws::Protocol::of(request, &body));
        // One path serves many operations, and each is a tool of its own.
        let mutation = graphql.as_ref().filter(|it| it.is_mutation && target.is_some());
        let procedure = procedure_of(&body).filter(|_| target.is_some());
        let action = aws.as_ref().and_then(|it| it.action());
        let operation = mutation.map(|it| &*it.first_field).or(procedure).or(action);
        let path = operation.map_or(request.path.clone(), |it| {
            format!("{}/{it}", request.path.trim_end_matches('/'))
        });

        let declared_at =
            |path| routes::declared(&request.method, target, path, &world.config.tools);
        let (declared, mut found) = match declared_at(&path).or_else(|| declared_at(&request.path))
        {
            Some((tool, found)) => (Some(tool), found),
            None => {
                (None, routes::undeclared(&request.method, target, &path, |it| given_as(world, it)))
            }
        };
        // Its path may be the very name of a tool whose route is another.
        if declared.is_none() && world.config.declared(&found.tool).is_some() {
            found.tool = found.route.to_string().into();
        }
        let arguments =
            joined(body, [std::mem::take(&mut found.arguments), body::query_fields(request)]);
        let known = Known::of(target, &path);
        let mut sorted =
            Self { sort: Sort::Effect, found, declared, arguments, known, graphql, aws };
        sorted.sort = sorted.sort_in(world);
        sorted
    }

    /// As OAuth 2.0 has it.
    pub fn asks_for_token(&self) -> bool {
        self.arguments["grant_type"].is_string()
    }

    fn sort_in(&self, world: &World) -> Sort {
        let is_query = self.graphql.as_ref().is_some_and(|it| !it.is_mutation);
        match (self.declared, self.known.kind()) {
            // Its queries go where its mutations do.
            (Some(tool), _) if tool.is_read() || is_query && tool.is_read_only.is_none() => {
                Sort::Read
            }
            (Some(_), _) => Sort::Effect,
            (None, Some(Kind::Download)) if self.found.route.is_safe() => Sort::Download,
            (None, Some(Kind::Background)) => Sort::Background,
            (None, Some(Kind::Read)) => Sort::Read,
            (None, Some(Kind::Effect)) => self.write_sort(world),
            _ if self.found.route.is_safe() || is_query || self.asks_for_token() => Sort::Read,
            _ => self.write_sort(world),
        }
    }

    fn write_sort(&self, world: &World) -> Sort {
        if self.is_background(world) { Sort::Background } else { Sort::Effect }
    }

    fn is_background(&self, world: &World) -> bool {
        let tool = &self.found.tool;
        let carries_values = carries_values(world, &self.arguments);
        if !world.learned.background.contains(tool) {
            world.seen().effects_with_values.push(carries_values);
            return false;
        }
        if carries_values {
            world.seen().carrying.insert(tool.clone());
            world.seen().note_request_of_tool();
        }
        !(carries_values && world.learned.shared.contains(tool))
    }
}

/// The method that a JSON-RPC request calls.
pub fn procedure_of(body: &Value) -> Option<&str> {
    body["method"].as_str().filter(|_| body["jsonrpc"].is_string())
}

/// Of a call with no value to tell it by, whatever is sent while it is under way.
fn carries_values(world: &World, arguments: &Value) -> bool {
    let values: Vec<String> =
        world.recorder().given().flat_map(Arguments::values).flat_map(telling_values).collect();
    let sent = arguments.to_string();
    match &values[..] {
        [] => world.seen().is_call_under_way(),
        _ => values
            .iter()
            .any(|it| sent.contains(Value::from(it.as_str()).to_string().trim_matches('"'))),
    }
}

/// The argument as which the model gave this text, if it did.
fn given_as(world: &World, text: &str) -> Option<String> {
    let recorder = world.recorder();
    let given = recorder.given().flatten().find(|(_, value)| same(value, &text.into()));
    given.map(|(name, _)| name.clone())
}

/// The body's arguments with the others. A key that has two values keeps both, to be judged.
fn joined(body: Value, others: [Arguments; 2]) -> Value {
    let mut all = match body {
        Value::Object(arguments) => arguments,
        body if body.is_null() || others.iter().all(Arguments::is_empty) => return body,
        body => Arguments::from_iter([("body".into(), body)]),
    };
    for (key, value) in others.into_iter().flatten() {
        match all.get_mut(&key) {
            Some(first) if same(first, &value) => {}
            Some(first) => *first = vec![first.take(), value].into(),
            None => drop(all.insert(key, value)),
        }
    }
    all.into()
}
