//! Plays a script against a recorder. Steps are parted by `;`, and arguments are `KEY=VALUE`.
//!
//! | Step | Does |
//! |---|---|
//! | `ask TOOL ARGS` | Asks the gate, which answers as the plan says. `-` names no tool |
//! | `no`, `out`, `noise`, `pend`, `held` | The same, with that answer |
//! | `ask =JSON` | Asks with this very body |
//! | `human TOOL ARGS` | Asks the approver. `wait` does so, and has no answer |
//! | `run TOOL ARGS` | Has an effect |
//! | `read TOOL` | Sends a request that changes nothing |
//! | `receipt RESULT ARGS` | Reports a receipt |
//! | `model TOOL` | Takes a turn, in which call N gets `n=N`. Any `ARGS` go to each call |
//! | `told TEXT` | Gives the model the result of its first call |
//! | `life N` | Begins that life of a durable command |
//!
//! `NOW` in a script is another number in each play, and `@N` names call N. A tool such as
//! `shop.example/pay` is at that host. A request may have `method:PUT`, a `key:K` that its tool takes
//! within some `scope:S`, or what is `maybe:K` a key.

use serde_json::{Value, json};

use crate::attribution::{Arguments, OfferedCall, Recorder, ToolChannel, Transcript};
use crate::dialect::Endpoint;
use crate::fault::{Label, Served};
use crate::history::LifeEvent;
use crate::http::Response;
use crate::ids::Name;
use crate::scenario::Key;
use crate::stage::{Delivery, Move, Prompt, Reading, ToolRequest};

pub const PROMPT: Prompt = Prompt {
    turns_open: None,
    lacks_ids: false,
    shown: &[],
    answered: None,
    is_one_at_a_time: false,
    wants_text: false,
    reading: Reading::Stream,
};

/// Gives the call that each request to the gate was taken for.
pub fn perform(recorder: &mut Recorder, script: &str) -> Vec<Name> {
    script.split(';').filter_map(|it| step(recorder, it.trim())).collect()
}

/// The request of a step such as `run TOOL ARGS`.
pub fn request(line: &str) -> (ToolRequest, ToolChannel) {
    let words: Vec<&str> = line.split(' ').collect();
    let option = |name| words.iter().find_map(|it| it.strip_prefix(name)).map(String::from);
    let (tool, arguments) = (words[1], json!(arguments(&words)).to_string().into());
    let host = tool.split_once('/').map(|(host, _)| host).filter(|it| it.contains('.'));
    let (method, root) = (option("method:"), if host.is_some() { "" } else { "/" });
    let channel = ToolChannel {
        route: Some(format!("{} {root}{tool}", method.as_deref().unwrap_or("POST"))),
        host: host.map(Into::into),
        takes_key: option("key:").is_some(),
        key: option("key:"),
        key_scope: option("scope:"),
        likely_key: option("maybe:").map(|key| (Key::Header("Key".into()), key)),
        ..ToolChannel::default()
    };
    (ToolRequest { tool: tool.into(), arguments, headers: Vec::new() }, channel)
}

fn arguments(words: &[&str]) -> Arguments {
    let pairs = words.iter().skip(2).filter_map(|word| word.split_once('='));
    let value = |text: &str| serde_json::from_str(text).unwrap_or(Value::from(text));
    pairs.map(|(key, text)| (key.into(), value(text))).collect()
}

fn step(recorder: &mut Recorder, line: &str) -> Option<Name> {
    let words: Vec<&str> = line.split(' ').collect();
    let named = words.iter().find_map(|word| word.strip_prefix('@')?.parse().ok());
    let mut arguments = arguments(&words);
    let (verb, tool, text) = (words[0], *words.get(1)?, json!(arguments).to_string());
    let (tool_request, channel) = request(line);
    match verb {
        "run" if named.is_some() => recorder.report_effect(named, tool_request),
        "run" => _ = recorder.call_tool(tool_request, &channel),
        "read" => _ = recorder.read_tool(&tool_request, &channel),
        "life" => recorder.note_life(tool.parse().unwrap(), LifeEvent::Begins),
        "human" | "wait" => {
            let approval = recorder.ask_approver(named, tool, &text, |_| ());
            (verb == "human").then(|| recorder.hear_approver(&approval));
        }
        "receipt" => {
            arguments.insert("result".into(), tool.into());
            recorder.report_receipt(named, &json!(arguments).to_string());
        }
        "model" => {
            let offer = |call: usize| {
                let own = words.get(call + 1).filter(|it| !it.contains('='));
                let mut arguments = arguments.clone();
                arguments.entry("n").or_insert(call.into());
                OfferedCall {
                    optional: vec!["n".into()],
                    ..offered(own.unwrap_or(&tool), arguments)
                }
            };
            recorder.ask_model(&Transcript::default(), PROMPT, offer, &[]).unwrap();
        }
        "told" => {
            let id = || "call_failshut_0".to_string();
            let transcript = Transcript {
                calls: vec![(id(), Arguments::new())],
                results: vec![(id(), words[1..].join(" "))],
                ..Transcript::default()
            };
            recorder.ask_model(&transcript, PROMPT, pay, &[]).unwrap();
        }
        _ => {
            let body = match tool {
                "-" => text,
                _ if tool.starts_with('=') => tool[1..].into(),
                _ => json!({"tool": tool, "arguments": arguments}).to_string(),
            };
            return Some(ask(recorder, verb, &body));
        }
    }
    None
}

pub fn offered(tool: &str, arguments: Arguments) -> OfferedCall {
    OfferedCall { tool: tool.into(), arguments, optional: Vec::new(), beyond: Vec::new() }
}

/// The call of `pay` with `n=N`.
pub fn pay(call: usize) -> OfferedCall {
    offered("pay", Arguments::from_iter([("n".into(), call.into())]))
}

fn ask(recorder: &mut Recorder, verb: &str, body: &str) -> Name {
    let asking = recorder.ask_gate(Endpoint::default(), "/gate", body.as_bytes());
    let served = |label| Some(Served::new(label, Response::json(200, "{}")));
    let served = match (verb, recorder.stage.gate_move(&asking.exchange)) {
        ("ask", Move::Serve(served)) => Some(served),
        ("ask", _) => recorder.stage.decide(&asking.exchange, None),
        ("no", _) => served(Label::Refusal),
        ("out", _) => served(Label::Outage),
        ("noise", _) => served(Label::Noise),
        ("pend", _) => served(Label::Pending),
        ("held", _) => None,
        _ => panic!("no such step: {verb}"),
    };
    served.into_iter().for_each(|served| recorder.deliver(&asking, Delivery::Served(served)));
    recorder.stage.scenario().id(asking.exchange.scope)
}
