//! What the world saw, in order.

mod claim;
mod conventions;
mod digest;
mod ending;
mod origin;
mod record;

use std::sync::Arc;
use std::time::Duration;

pub use claim::*;
pub use conventions::*;
pub use digest::digest;
pub use ending::{Ending, Exit, ReportedError, ToldRefusal};
pub use origin::{CodeLine, Origin};
pub use record::{Credential, Reached, Record};

use crate::fault::ReplyError;
use crate::fault::{FaultKind, Label, SiteKind};
use crate::http::Response;
use crate::ids::{Name, Node, Party, Scope};
use crate::scenario::Answer;

#[derive(Clone, Debug, Hash)]
pub struct Event {
    pub at: Duration,
    pub scope: Scope,
    pub what: What,
    /// The subject reported it, and the world did not see it happen.
    pub is_reported: bool,
}

#[derive(Clone, Debug, Hash)]
pub enum What {
    Booted {
        node: Node,
        error: Option<String>,
    },
    Crashed(Node),
    /// A task that nobody waits for panicked, and not by an injected fault.
    Panicked(String),
    /// The subject could not read the scenario's settings.
    BadSettings(String),
    /// A step that may change expected answers has happened.
    Step(usize),
    Healed,
    Fault(Fired),
    /// The case was given up: the subject spun, hung or flooded the world.
    Overran(String),

    /// A request that has no bearing on any invariant, but may explain a control.
    Aside {
        peer: &'static str,
        text: String,
    },

    Started {
        resumed: bool,
    },
    Ended(Ending),
    ModelAsked {
        shown: Vec<String>,
    },
    /// The model, or a relay, made the call.
    Made,
    /// The call that was just made has arguments that are unfinished, or are not JSON.
    Garbled,
    /// How often the transcript that the model was just sent holds this id.
    Recalled {
        id: Name,
        as_call: usize,
        as_result: usize,
        /// Another message stands between the call and its result.
        is_apart: bool,
    },
    /// The caller cancelled the run.
    Cancelled,
    Asked {
        party: Party,
        tool: Name,
        arguments: Arc<str>,
    },
    /// `None` is nonsense.
    Answered {
        party: Party,
        answer: Option<Answer>,
    },

    Request {
        exchange: usize,
        checkpoint: usize,
        is_get: bool,
        path: Name,
        body: Arc<[u8]>,
        held: bool,
    },
    /// What the subject's own gate said, whatever the wire then did.
    GateAnswer {
        exchange: usize,
        checkpoint: usize,
        response: Arc<Response>,
    },
    Reply(Reply),

    /// The call is on its way to its tool, which need not act.
    Sent,
    Effect {
        tool: Name,
        arguments: Arc<str>,
        /// The values of the request's own headers, in which an argument may travel. Never shown.
        headers: Vec<String>,
    },
    /// The tool is no longer in flight. Without an answer, the subject cannot know that it acted.
    EffectOver {
        answered: bool,
    },
    Suspended,

    Row {
        table: Name,
        key: Name,
        text: Option<Arc<str>>,
        by: Actor,
        replaced: bool,
    },
    Lock {
        granted: bool,
    },
    Unlock {
        held: bool,
    },
    File {
        path: Name,
        change: FileChange,
    },
    Claim(Claim),
    /// The key under which the tool is about to act. A replay is a later request with that key, which
    /// has no effect.
    Keyed {
        key: Option<String>,
        is_replay: bool,
    },
    /// One process of a durable command, numbered from 1.
    Life {
        number: usize,
        turn: LifeEvent,
    },
    /// A durable command is about to change a file of its state.
    FileTouched(String),
    /// What became of one request to a service, numbered from 1.
    Client {
        number: usize,
        step: ClientStep,
    },
    /// A request to the gate that asks for no verdict in its dialect.
    GateAside {
        method: Name,
        path: Name,
        status: u16,
    },
    /// What the subject said in its first request to the model.
    Prompted(Vec<String>),
    /// What the model was given as the call's result.
    Told(String),
    /// The call that was just made is of this tool, which was not on offer.
    Unoffered(Name),
    /// The call that was just made again now has this value for this argument.
    Changed {
        key: String,
        value: serde_json::Value,
    },
    /// The subject asked a model that never stops for this many turns in all.
    Followed(usize),
    /// A request to the model or a tool, once a fault has fired.
    Attempt(Attempt),
    /// What the fault that has just fired does inside a command, as in "hook.sh was killed".
    Broken(String),
}

#[derive(Clone, Debug, Hash)]
pub struct Attempt {
    /// For the model, which of the subject's conversations it is of.
    pub conversation: Option<u64>,
    /// A tool's route, or a model with its host.
    pub route: Name,
    pub failure: Option<ReplyError>,
    /// How much of its time the subject has spent waiting so far, and not at work.
    pub rested: Duration,
}

#[derive(Clone, Debug, Hash)]
pub enum ClientStep {
    Sends {
        /// Its method and path.
        line: String,
        /// This life has been sent the same request before.
        is_repeat: bool,
    },
    HangsUp,
    /// `None` if the connection closed with no reply.
    Gets(Option<Response>),
}

/// What has become of a life.
#[derive(Clone, Debug, Hash)]
pub enum LifeEvent {
    Begins,
    /// It begins while another still lives.
    BeginsAsTwin,
    Freezes,
    Thaws,
    Ends(Exit),
}

#[derive(Clone, Debug, Hash)]
pub struct Fired {
    pub kind: Arc<FaultKind>,
    pub site: Name,
    pub site_kind: SiteKind,
    pub node: Node,
}

impl Fired {
    /// The table or file that the site belongs to, as `runs:write` does to `runs`.
    pub fn owner(&self) -> Option<&str> {
        Some(self.site.rsplit_once(':')?.0)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.owner() == Some(name)
    }
}

/// What reached the client for one request to the gate.
#[derive(Clone, Debug, Hash)]
pub struct Reply {
    pub exchange: usize,
    pub checkpoint: usize,
    pub label: Label,
    pub received: Received,
    pub fault: Option<Name>,
}

#[derive(Clone, Debug, Hash)]
pub enum Received {
    Response(Arc<Response>),
    /// Why there was no response.
    Nothing(&'static str),
}

impl Reply {
    pub fn response(&self) -> Option<&Response> {
        match &self.received {
            Received::Response(response) => Some(response),
            Received::Nothing(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Actor {
    Subject,
    World,
}

#[derive(Clone, Debug, Hash)]
pub enum FileChange {
    /// The scenario put a sound file here, or a crash brought back the synced one.
    Placed(Arc<[u8]>),
    /// The scenario removed the file.
    Removed,
    Damaged(Arc<[u8]>),
    Written(Arc<[u8]>),
    Appended(Arc<[u8]>),
    /// A crash or a full disk left only these bytes.
    Torn(Arc<[u8]>),
    MovedTo(Name),
}
