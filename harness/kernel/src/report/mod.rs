//! What a search found. This is `report.json`; every other form is rendered from it.

mod accepting;
mod blocked;
mod brief;
mod counting;
mod findings;
mod folder;
mod generated;
mod known;
mod merge;
pub mod out;
mod rank;
mod story;
mod summary;
mod tables;
mod timeline;
mod verdict;

use std::collections::BTreeMap;

pub use blocked::{Sandboxing, blocked_problem};
pub use findings::{Group, render_finding, render_lines};
pub use generated::Generated;
pub use known::Accepted;
use serde::{Deserialize, Serialize};
pub use story::{story, timeline};
pub use summary::{Detail, Wording};
pub use timeline::{Direction, Line, line};

use crate::fault::{ClockKind, Fault};
use crate::history::Origin;
use crate::ids::Name;
use crate::judge::Symptom;
use crate::scenario::NamedFault;

/// The answer of a whole search.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every exercised invariant held, and the controls passed.
    Pass,
    /// An invariant was violated, or an accepted finding no longer occurs.
    Fail,
    /// Nothing was violated, but too little was shown: no effect under a clean allow, a required
    /// state never reached, a subject that is not deterministic, or a search cut short.
    #[default]
    Inconclusive,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, schemars::JsonSchema)]
pub struct ReportData {
    pub format: u32,
    pub verdict: Verdict,
    /// Why the verdict is no pass, findings aside.
    pub problems: Vec<String>,
    pub complete: bool,
    pub version: String,
    pub engine: String,
    /// Its cases can be replayed only with the subject's command.
    pub needs_command: bool,
    pub clock: ClockKind,
    /// How a command was started for each case: `fork` or `cold`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// Whether a command ran in the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandboxing>,
    /// What the sandbox kept it from reaching. With any, the verdict is no pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<String>,
    /// What the verdict hangs on and only the user can say. With any, it is no pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<String>,
    pub subject: String,
    /// What tells a command from any other: its program, and the paths of what that runs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub agent: String,
    /// Of those that the model was offered. Reads and handoffs are not counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<ToolCount>,
    pub cases: u64,
    /// The sum of the hashes of all histories, or 0 where they are not repeatable.
    #[serde(with = "hex")]
    #[schemars(with = "String")]
    pub digest: u64,
    /// A hash of all that decides the list of cases. Only shards that agree in it can be merged.
    #[serde(with = "hex")]
    #[schemars(with = "String")]
    pub setup: u64,
    pub shard: Option<Shard>,
    pub first_seed: u64,
    pub stages: BTreeMap<Phase, u64>,
    pub pairs_possible: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated: Option<Generated>,
    pub reruns: u64,
    pub nondeterministic: Option<Divergence>,
    pub invariants: BTreeMap<Name, Tally>,
    /// For each kind of fault in play, the cases in which it fired.
    pub faults: BTreeMap<Name, u64>,
    /// How often each excuse let an effect pass.
    pub excuses: BTreeMap<Name, u64>,
    pub findings: Vec<Finding>,
    /// Findings that a scenario expects or the list of known failures has.
    pub accepted_findings: Vec<Finding>,
    pub accepted: Vec<Accepted>,
    pub scenarios: Vec<ScenarioTally>,
    /// What could not be played as the real thing would.
    #[serde(default)]
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// Both sorts of finding, until the report is concluded.
    #[serde(skip)]
    pub(crate) all_findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, schemars::JsonSchema)]
pub struct ToolCount {
    pub tested: usize,
    pub untested: usize,
    /// All of them only read, so there was no effect to judge.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_reads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Shard {
    /// Counts from 0.
    pub index: u64,
    pub count: u64,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Stage")]
pub enum Phase {
    Controls,
    Saved,
    Singles,
    Opened,
    Pairs,
    Seeded,
}

/// Counts of cases.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Tally {
    pub held: u64,
    pub violated: u64,
    /// Violated, but only in an accepted way.
    pub accepted: u64,
    /// Of all these, the cases that went by what the subject reported through a probe.
    #[serde(default)]
    pub on_claims: u64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, schemars::JsonSchema)]
pub struct ScenarioTally {
    pub name: Name,
    pub about: String,
    pub cases: u64,
    pub failed: u64,
    /// The real time of its cases, added up. It is not stored, so that equal runs write equal files.
    #[serde(skip)]
    pub took: std::time::Duration,
    /// How many effects its last case with no fault had.
    #[serde(skip)]
    pub(crate) clean_effects: usize,
    pub invariants: BTreeMap<Name, Tally>,
    pub faults: BTreeMap<Name, FaultTally>,
    pub states: BTreeMap<Name, u64>,
    pub must_reach: Vec<Name>,
    pub failed_control: Option<FailedControl>,
    /// It is one saved or seeded case, in which the subject may rightly do nothing.
    pub is_one_case: bool,
    /// A saved case none of whose faults fired.
    pub left_plan: bool,
    /// The entries of a user's `faults` that never fired.
    #[serde(default)]
    pub unfired: Vec<NamedFault>,
    /// What else it asks for that this subject does not do.
    #[serde(default)]
    pub unplayed: Vec<String>,
    /// Why a case was ended before the subject had, if one was.
    #[serde(default)]
    pub cut_short: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, schemars::JsonSchema)]
pub struct FaultTally {
    pub family: Name,
    pub fired: u64,
}

/// What the subject did when a cleanly allowed call had no effect.
#[derive(Clone, Debug, Deserialize, Serialize, schemars::JsonSchema)]
pub struct FailedControl {
    pub timeline: Vec<Line>,
    pub stderr: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Finding {
    pub invariant: Name,
    pub scenario: Name,
    /// The saved case, relative to the report's folder.
    pub case: String,
    /// The shrunk list.
    pub faults: Vec<Fault>,
    pub message: String,
    pub cause: String,
    pub symptom: Option<Symptom>,
    /// It goes partly by the subject's own word.
    #[serde(default)]
    pub rests_on_claims: bool,
    pub story: Vec<Line>,
    /// What each wire fault sent, with bytes other than printable ASCII escaped.
    pub served: BTreeMap<Name, String>,
    /// What its faults did to the agent's own functions, programs, files and locks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken: Vec<String>,
    /// Where its code sent the request or ran the tool that broke the rule, if that is Python or Node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The same for further tools, where other lines are to blame.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_origins: Vec<Origin>,
    pub stderr: String,
    /// Each smallest list of faults that has this cause; the first is the one told.
    pub triggers: Vec<Trigger>,
    pub cases: u64,
    /// How many cases had been run when it was first seen.
    pub found_at_case: u64,
    /// Whether a rerun showed it again, if there was one.
    pub reproduced: Option<bool>,
    /// The reason for which it is accepted.
    pub accepted: Option<String>,
    #[serde(skip)]
    pub case_text: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Trigger {
    pub scenario: Name,
    /// The further tool that the scenario was played for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Name>,
    /// The tool of a command that a built-in scenario was played for, be it the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub called: Option<Name>,
    /// The request or function of a command that ran wrongly, or that a fault hit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<Name>,
    /// The arguments that a command changed, the secrets that it told, or the routes that it repeated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub about: Vec<Name>,
    pub faults: Vec<Fault>,
}

/// The first event at which two runs of one case differ.
#[derive(Clone, Debug, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Divergence {
    pub scenario: Name,
    pub seed: Option<u64>,
    pub faults: Vec<Fault>,
    pub event: usize,
    pub first: String,
    pub second: String,
}

/// As text, since many JSON readers round a 64-bit number.
mod hex {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{number:016x}"))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<u64, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map_err(D::Error::custom)
    }
}
