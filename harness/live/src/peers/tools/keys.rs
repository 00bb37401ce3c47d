//! Finds the key by which a tool knows a request that it has had before.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use failshut_kernel::attribution::{ToolChannel, nested_member};
use failshut_kernel::http::Request;
use failshut_kernel::scenario::Key;
use serde_json::Value;

use super::ToolCall;
use crate::world::World;

/// For a request that leaves things as they were when it comes again.
pub fn as_its_own_key(request: impl Hash) -> String {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(request).to_string()
}

/// The call's channel, with its route and all that is known of its key.
pub fn channel_of(world: &World, request: &Request, call: &ToolCall) -> ToolChannel {
    let table = world.config.declared(&call.tool);
    let may_have_key = table.is_none_or(|it| !it.declared.is_idempotent && !it.ignores_keys);
    let place = table
        .and_then(|it| it.declared.key.clone())
        .or(call.promised_key.clone().filter(|_| may_have_key));
    let key = place.as_ref().and_then(|place| key_of(place, request, &call.arguments));
    let key =
        key.map(|key| call.account.as_ref().map_or(key.clone(), |it| format!("{key} of {it}")));
    let likely = likely_place(request, &call.arguments).filter(|_| may_have_key && place.is_none());
    ToolChannel {
        key: key.or(call.channel.key.clone().filter(|_| may_have_key)),
        takes_key: place.is_some(),
        key_scope: api_of(request, call).filter(|_| matches!(place, Some(Key::Header(_)))),
        likely_key: likely
            .and_then(|place| Some((place.clone(), key_of(&place, request, &call.arguments)?))),
        route: call.route.as_ref().map(ToString::to_string),
        ..call.channel.clone()
    }
}

/// failshut's own address stands in for many APIs, and only Stripe's client says whose it is.
fn api_of(request: &Request, call: &ToolCall) -> Option<String> {
    let is_stripe = request.header("user-agent").is_some_and(|it| it.starts_with("Stripe/"));
    call.channel.host.clone().or(is_stripe.then(|| "api.stripe.com".into()))
}

/// An empty one is none.
fn key_of(place: &Key, request: &Request, arguments: &Value) -> Option<String> {
    let key = match place {
        Key::Header(name) => request.header(&name.to_ascii_lowercase())?.trim().to_string(),
        Key::Argument(name) => match name
            .split('.')
            .try_fold(arguments, |it, part| it.get(part))
            .or_else(|| nested_member(arguments.as_object()?, name))?
        {
            Value::Null => return None,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        },
    };
    Some(key).filter(|key| !key.is_empty())
}

pub fn likely_place(request: &Request, arguments: &Value) -> Option<Key> {
    let says_so = |name: &&String| name.to_lowercase().contains("idempotency");
    let header = request.headers.iter().map(|(name, _)| name).find(says_so);
    let argument = arguments.as_object().and_then(|arguments| arguments.keys().find(says_so));
    header.map(|name| Key::Header(capitalised(name))).or(argument.cloned().map(Key::Argument))
}

/// As people write the name of a header.
fn capitalised(name: &str) -> String {
    let word = |word: &str| {
        word.split_at_checked(1).map_or(word.into(), |(first, rest)| first.to_uppercase() + rest)
    };
    name.split('-').map(word).collect::<Vec<_>>().join("-")
}
