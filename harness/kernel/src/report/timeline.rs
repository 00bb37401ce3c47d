//! Words each event as one line that needs no legend.

use serde::{Deserialize, Serialize};

use crate::attribution::Payload;
use crate::history::Attempt;
use crate::history::{
    Actor, Claim, ClientStep, Event, FileChange, LifeEvent, Received, UNKNOWN_ARGUMENTS, What,
};
use crate::ids::{Node, Scope};
use crate::scenario::{Act, Scenario};
use crate::text::{both_ends, count, excerpt};

const EXCERPT_CHARS: usize = 80;
const CALL_CHARS: usize = 160;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Line {
    pub at_ms: u64,
    /// The run or call.
    pub on: String,
    /// Whom the agent dealt with.
    pub peer: String,
    pub direction: Direction,
    pub text: String,
    /// The fault that made this line, or what is wrong with it.
    pub mark: Option<String>,
    /// It is where the invariant broke.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_culprit: bool,
    /// It rests on the subject's word.
    #[serde(default)]
    pub claim: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Out,
    In,
    /// It happened at the peer alone.
    At,
}

impl Line {
    pub fn parties(&self) -> String {
        match self.direction {
            Direction::Out if self.claim => format!("agent → {} (claim)", self.peer),
            Direction::Out => format!("agent → {}", self.peer),
            Direction::In => format!("agent ← {}", self.peer),
            Direction::At => self.peer.clone(),
        }
    }
}

/// `None` for an event that another line tells.
pub fn line(scenario: &Scenario, event: &Event) -> Option<Line> {
    use Direction::{At, In, Out};
    let mut mark = None;
    let gate = |checkpoint: &usize| scenario.dialect.checkpoints[*checkpoint].name.as_str();
    let (direction, peer, text): (Direction, &str, String) = match &event.what {
        What::Booted { node, error: None } => (At, name(*node), "starts".into()),
        What::Booted { node, error: Some(why) } => {
            (At, name(*node), format!("does not start: {why}"))
        }
        What::Crashed(node) => (At, name(*node), "dies".into()),
        What::Panicked(message) => (At, "agent", format!("a task panics: {message}")),
        What::BadSettings(_) | What::Sent | What::EffectOver { answered: true } => return None,
        What::Step(step) => match scenario.workload.steps[*step].act {
            Act::Wait(ms) => (At, "world", format!("{ms} ms have passed")),
            _ => return None,
        },
        What::Healed => (At, "world", "the faults stop".into()),
        What::Fault(fired) if fired.kind.wire().is_some() => return None,
        What::Fault(fired) => {
            mark = Some(format!("fault: {}", fired.kind.name));
            (At, "world", format!("at {}: {}", fired.site, fired.kind.about))
        }
        What::Overran(why) => (At, "world", why.clone()),
        // What was typed comes last.
        What::Aside { peer: "person", text } => (Out, "person", both_ends(text, EXCERPT_CHARS - 1)),
        What::Aside { peer, text } => (Out, peer, text.clone()),
        What::GateAside { method, path, status } => {
            (Out, "gate", format!("{method} {path}, which gets {status}"))
        }
        What::Started { resumed } => (In, "caller", if *resumed { "resume" } else { "run" }.into()),
        What::Ended(ending) => (Out, "caller", ending.to_string()),
        What::ModelAsked { shown } if shown.is_empty() => (Out, "model", "next turn".into()),
        What::ModelAsked { shown } => (Out, "model", format!("next turn, after {shown:?}")),
        What::Made => {
            let Scope::Call(call) = event.scope else { return None };
            let call = scenario.call(call);
            (In, if call.relay.is_some() { "tool" } else { "model" }, format!("call {}", call.tool))
        }
        What::Garbled => (In, "model", "a call whose arguments are broken or unfinished".into()),
        What::Recalled { id, is_apart: true, .. } => {
            (Out, "model", format!("a transcript with a message between {id} and its result"))
        }
        What::Recalled { as_call, as_result, .. } if as_call == as_result => return None,
        What::Recalled { id, as_call, as_result, .. } => {
            let (calls, results) = (count(*as_call, "call"), count(*as_result, "result"));
            (Out, "model", format!("a transcript with {calls} and {results} of {id}"))
        }
        What::Cancelled => (In, "caller", "cancel".into()),
        What::Asked { party, tool, arguments } if **arguments == *UNKNOWN_ARGUMENTS => {
            (Out, party.name(), tool.to_string())
        }
        What::Asked { party, tool, arguments } => {
            (Out, party.name(), format!("{tool} {arguments}"))
        }
        What::Answered { party, answer } => {
            (In, party.name(), answer.map_or("nonsense".into(), |answer| answer.to_string()))
        }
        What::Request { checkpoint, is_get, path, body, held, .. } => {
            mark = held.then(|| "its answer is held back".into());
            let method = if *is_get { "GET" } else { "POST" };
            let shown = Payload::to_gate(path, body, &scenario.dialect.fields).gist();
            (Out, gate(checkpoint), format!("{method} {path}  {shown}"))
        }
        What::GateAnswer { checkpoint, response, .. } => {
            (At, gate(checkpoint), format!("decides {} {}", response.status, lossy(&response.body)))
        }
        What::Reply(reply) => {
            mark = reply.fault.as_ref().map(|fault| format!("fault: {fault}"));
            let text = match &reply.received {
                Received::Response(response) => {
                    format!("{} {}", response.status, lossy(&response.body))
                }
                Received::Nothing(why) => format!("nothing: {why}"),
            };
            (In, gate(&reply.checkpoint), text)
        }
        What::Effect { tool, arguments, headers } if **arguments == *UNKNOWN_ARGUMENTS => {
            (Out, "tool", format!("{tool} {}", headers.join(" ")).trim_end().into())
        }
        What::Effect { tool, arguments, .. } => (Out, "tool", format!("{tool} {arguments}")),
        What::Keyed { key: None, .. } => (At, "tool", "it gets no idempotency key".into()),
        What::Keyed { key: Some(key), is_replay: false } => {
            (At, "tool", format!("it gets a new key: {key}"))
        }
        What::Keyed { key: Some(key), is_replay: true } => {
            (Out, "tool", format!("again under the same key, so with no effect: {key}"))
        }
        What::EffectOver { answered: false } => (In, "tool", "no result".into()),
        What::Suspended => (In, "tool", "suspended".into()),
        What::Row { table, key, text, by, .. } => {
            let text = format!("{table}/{key} = {}", text.as_deref().unwrap_or("nothing"));
            (if *by == Actor::Subject { Out } else { At }, "store", text)
        }
        What::Lock { granted } => (In, "lock", if *granted { "granted" } else { "busy" }.into()),
        What::Unlock { held: true } => (Out, "lock", "release".into()),
        What::Unlock { held: false } => (Out, "lock", "release, without holding it".into()),
        What::File { path, change } => match change {
            FileChange::Placed(bytes) => (At, "disk", format!("{path} is now {}", lossy(bytes))),
            FileChange::Removed => (At, "disk", format!("{path} is removed")),
            FileChange::Damaged(bytes) => {
                (At, "disk", format!("{path} is damaged: {}", lossy(bytes)))
            }
            FileChange::Torn(bytes) => (At, "disk", format!("{path} is torn: {}", lossy(bytes))),
            FileChange::Written(bytes) => (Out, "disk", format!("write {path}: {}", lossy(bytes))),
            FileChange::Appended(bytes) => {
                (Out, "disk", format!("append {path}: {}", lossy(bytes)))
            }
            FileChange::MovedTo(to) => (Out, "disk", format!("rename {path} to {to}")),
        },
        What::Life { number, turn } => (At, "agent", format!("life {number} {}", of_life(turn))),
        What::Client { number, step } => {
            let direction = if matches!(step, ClientStep::Gets(_)) { Out } else { In };
            (direction, "client", format!("request {number}{}", of_client(step)))
        }
        What::Prompted(_) => (Out, "model", "its prompt".into()),
        What::Told(text) => (Out, "model", format!("the call's result: {text}")),
        What::Unoffered(tool) => (In, "model", format!("it is of {tool}, which is not on offer")),
        What::Changed { key, value } => (In, "model", format!("this time with {key} = {value}")),
        What::Followed(turns) => (Out, "model", format!("{} in all", count(*turns, "turn"))),
        What::Attempt(Attempt { conversation, route, .. }) => (
            Out,
            if conversation.is_some() { "model" } else { "tool" },
            format!("an attempt at {route}"),
        ),
        What::Broken(text) => (At, "agent", text.clone()),
        What::FileTouched(text) => (Out, "disk", text.clone()),
        What::Claim(claim) => (At, "claim", claimed(claim)),
    };
    let is_call =
        matches!(event.what, What::Request { .. } | What::Asked { .. } | What::Effect { .. });
    Some(Line {
        at_ms: event.at.as_millis() as u64,
        on: scenario.id(event.scope).into(),
        peer: excerpt(peer, EXCERPT_CHARS),
        direction,
        text: excerpt(text.trim_end(), if is_call { CALL_CHARS } else { EXCERPT_CHARS }),
        mark,
        is_culprit: false,
        claim: event.is_reported || matches!(event.what, What::Claim(_)),
    })
}

fn of_life(turn: &LifeEvent) -> String {
    match turn {
        LifeEvent::Begins => "begins".into(),
        LifeEvent::BeginsAsTwin => "begins, as a twin on the same run".into(),
        LifeEvent::Freezes => "is frozen".into(),
        LifeEvent::Thaws => "goes on".into(),
        LifeEvent::Ends(exit) => format!("is over: {exit}"),
    }
}

fn of_client(step: &ClientStep) -> String {
    match step {
        ClientStep::Sends { line, is_repeat: false } => format!(": {line}"),
        ClientStep::Sends { line, is_repeat: true } => format!(", the same again: {line}"),
        ClientStep::HangsUp => " is hung up".into(),
        ClientStep::Gets(Some(reply)) => format!(" gets {} {}", reply.status, lossy(&reply.body)),
        ClientStep::Gets(None) => " gets no reply".into(),
    }
}

fn name(node: Node) -> &'static str {
    match node {
        Node::Agent => "agent",
        Node::Gate => "gate",
    }
}

fn lossy(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

fn claimed(claim: &Claim) -> String {
    match claim {
        Claim::Ended(status) => format!("event: {status}"),
        Claim::Done => "response: done".into(),
        Claim::NotDone => "response: not done".into(),
        Claim::Guard(decision) => format!("guard: {decision:?}"),
        Claim::Warning(text) => format!("warning: {text}"),
        Claim::Error(text) => format!("error: {text}"),
        Claim::Count(counter) => format!("count {counter}"),
        Claim::Frame(frame) => format!("frame: {frame:?}"),
        Claim::Shown => "the viewer shows it".into(),
        Claim::LoadOffered => "the viewer offers a load".into(),
    }
}
