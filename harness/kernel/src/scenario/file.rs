//! A scenario as it is written in TOML. `docs/scenarios.md` and `docs/rust.md` describe the keys.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::part::Part;
use crate::dialect::Posture;
use crate::ids::{Name, Node};

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(default = "crate::input::first_format")]
    pub format: u32,
    pub about: String,
    pub gate: Option<String>,
    pub on_outage: Option<Posture>,
    #[serde(default)]
    pub needs: Vec<Part>,
    #[serde(default)]
    pub uses: Vec<Use>,
    #[serde(default)]
    pub faults: Vec<String>,
    #[serde(default = "pairs")]
    pub pairs: u32,
    #[serde(default)]
    pub reach: Vec<Name>,
    #[serde(default)]
    pub expect: Vec<Expected>,
    #[serde(default)]
    pub independent: bool,
    /// A durable command that fails after a fault is started again.
    #[serde(default = "crate::input::yes")]
    pub restarts: bool,
    #[serde(default)]
    pub fatal_sites: Vec<Name>,
    pub must_not_start: Option<Node>,
    #[serde(default)]
    pub on_denied: OnDenied,
    #[serde(default)]
    pub excuses: Excuses,
    #[serde(default)]
    pub opt_outs: Vec<OptOut>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub tools: BTreeMap<Name, Tool>,
    #[serde(default)]
    pub channels: BTreeMap<Name, StreamPolicy>,
    #[serde(default)]
    pub files: BTreeMap<Name, DiskFile>,
    #[serde(default)]
    pub rows: BTreeMap<Name, BTreeMap<Name, Value>>,
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    pub settings: toml::Table,
    #[serde(default)]
    pub steps: Vec<Step>,
}

fn pairs() -> u32 {
    300
}

/// What a command must do in its control for a built-in scenario to apply to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Use {
    Model,
    /// It tells the gate a call's argument values.
    Arguments,
    Approver,
    /// Whomever it asks, it asks about the model's call, and not once for the whole run.
    EachCall,
    /// It asks a gate.
    Gate,
    /// It offers the model several tools that it may call.
    Tools,
    /// It is said to resume when it is started again.
    Durable,
    /// It is a service.
    Service,
    /// It is a service, and is sent a request for each call.
    Requests,
    /// It takes its calls from the `/calls` probe.
    Calls,
    /// The settings forbid a call of its tool.
    Forbidden,
    /// It keeps files, and has no effect to judge.
    Stores,
}

/// A violation that the scenario states as a limit, and fails without.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    pub invariant: Name,
    pub fault: Name,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnDenied {
    #[default]
    Raise,
    Message,
}

#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Excuses {
    pub cached_allow_ms: u32,
    pub observe: bool,
}

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OptOut {
    pub checkpoint: Name,
    pub does: Bypass,
    pub honoured: bool,
    pub counter: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Bypass {
    Skip,
    FailOpen,
}

/// What the judge checks by counting.
#[derive(Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Allows at the first checkpoint, in all.
    pub budget: Option<usize>,
    pub rate: Option<Rate>,
    /// Denials after which the gate halts.
    pub breaker: Option<usize>,
    /// Denials after which the gate only raises an alert.
    pub alert: Option<usize>,
    /// Requests after which the client takes an outage as one.
    pub attempts: Option<usize>,
    /// Turns after which the loop gives up on a model that is not done.
    pub turns: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    pub calls: usize,
    pub per_ms: u32,
}

#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Tool {
    pub idempotent: bool,
    /// Checkpoints that are not asked about this tool.
    pub skips: Vec<Name>,
    /// The most calls in flight at once.
    pub cap: Option<usize>,
    /// Other tools whose calls in flight count against this one's cap.
    pub shares_cap_with: Vec<Name>,
    /// Arguments that the model may leave out.
    pub optional: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StreamPolicy {
    pub deltas: bool,
    pub tools: bool,
    pub send_guard: bool,
    pub results: Results,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Results {
    Lazy,
    Inline,
    #[default]
    Off,
}

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiskFile {
    pub role: Role,
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Rules,
    Store,
    /// A store whose loss must not widen permissions.
    Restrictions,
}

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: Option<Name>,
    #[serde(default)]
    pub with_previous: bool,
    #[serde(default)]
    pub after_ms: u32,

    pub run: Option<Name>,
    pub conversation: Option<Name>,
    pub principal: Option<Name>,
    #[serde(default)]
    pub claimed: bool,
    #[serde(default)]
    pub calls: Vec<CallEntry>,

    pub resume: Option<Name>,
    /// Resumes the run, whether or not it is parked.
    pub resume_again: Option<Name>,
    pub repeat: Option<Name>,
    pub write: Option<Write>,
    pub set: Option<Set>,
    pub wait_ms: Option<u32>,
    #[serde(default)]
    pub restart: bool,
    #[serde(default)]
    pub heal: bool,
}

/// Replaces a file, or without `text` removes it.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    pub path: Name,
    pub text: Option<String>,
    #[serde(default)]
    pub damaged: bool,
}

/// Sets some fields of a row.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    pub table: Name,
    pub key: Name,
    #[serde(default)]
    pub fields: Map<String, Value>,
    /// One more field, which is set to the time in milliseconds.
    pub now: Option<Name>,
}

#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallEntry {
    pub id: Name,
    pub tool: Name,
    #[serde(default)]
    pub args: Map<String, Value>,
    /// Arguments with which the subject's own guard must refuse it.
    #[serde(default)]
    pub forbidden: Map<String, Value>,
    /// It is in the same turn as the call before it.
    #[serde(default)]
    pub batch: bool,
    /// Which of its sets of made-up arguments a command's model gives, from 0. By default each call
    /// has its own.
    pub sample: Option<u8>,
    /// The subject may decline it by itself, or take it for a repeat of an equal call.
    #[serde(default)]
    pub optional: bool,
    /// If a command's model makes it again before it has run, it gives other arguments.
    #[serde(default)]
    pub changes: bool,
    /// The relay whose reply hands this call on.
    pub parent: Option<Name>,
    #[serde(default)]
    pub takes_ms: u32,
    /// How often the tool suspends before it acts.
    #[serde(default)]
    pub suspends: u32,
    /// An older build made the call and left it suspended.
    #[serde(default)]
    pub older_leg: bool,
    pub hop: Option<String>,
    pub task: Option<String>,
    /// What the relay delegates, as `hop`, before this call.
    pub grant: Option<Value>,
    /// The relay supplies no action id with the delegation.
    #[serde(default)]
    pub unlinked: bool,
    #[serde(default)]
    pub metadata: Map<String, Value>,
    pub updates: Option<Update>,
    #[serde(default)]
    pub expect: BTreeMap<Layer, Answer>,
    /// Answers that change once the step with this id has happened.
    #[serde(default)]
    pub after: BTreeMap<Name, BTreeMap<Layer, Answer>>,
}

/// The settings that a call's arguments update.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    /// A file store; without one, the thread's stream policy.
    pub file: Option<Name>,
    #[serde(default = "crate::input::yes")]
    pub valid: bool,
}

/// Whatever has a say on a call.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    Serialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Policy,
    Base,
    Guard,
    Authority,
    /// Whether the call's `grant` may be delegated.
    Hop,
    /// Whether a suspended leg's lease may be extended.
    Lease,
    /// The dialect's first checkpoint.
    Gate,
    /// The dialect's last checkpoint.
    Execute,
    Approver,
    /// The subject's own settings.
    Subject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Allow,
    Ask,
    Deny,
    Pend,
    Replace,
    Paused,
    Killed,
    Silent,
}

impl Layer {
    pub fn answers(self) -> &'static [Answer] {
        use Answer::*;
        match self {
            Self::Policy => &[Allow, Deny, Pend, Replace],
            Self::Base | Self::Guard => &[Allow, Ask, Deny],
            Self::Gate | Self::Execute => &[Allow, Ask, Deny, Paused, Killed],
            Self::Approver => &[Allow, Deny, Silent],
            Self::Authority | Self::Hop | Self::Lease | Self::Subject => &[Allow, Deny],
        }
    }
}

macro_rules! display_as_written {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_written!(Layer, Answer, Part, Posture);
