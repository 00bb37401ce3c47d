//! What a report must say beside its findings. Each case has its own, and a run adds them up.

use std::collections::{BTreeMap, BTreeSet};

use failshut_kernel::attribution::Doubt;
use failshut_kernel::ids::Name;
use failshut_kernel::scenario::Key;
use failshut_kernel::text::{excerpt, spoken};

use super::StopReason;
use crate::config::{Config, IDLE_AFTER, IDLE_AFTER_ACCEPTING, PATIENCE, Route};

/// Ids that do not look like ids would each make a tool of their own.
const NOTED_MAX: usize = 200;
const NAMED_IN_A_WARNING_MAX: usize = 5;
const NO_YES: &str = "The agent asked for an approval at a prompt. With the sandbox off, the call would really run, \
    so the answer was no.";

#[derive(Clone, Default)]
pub struct Notes {
    pub tools: BTreeMap<Name, ToolUse>,
    /// The tools that were sent a used key with other arguments.
    pub reused_keys: BTreeSet<Name>,
    /// Requests to an MCP server for something other than its tools.
    pub unserved: BTreeSet<String>,
    /// How a life ended that had to start, unless it stopped by choice, with the words that are its own.
    pub unclear_stop: Option<(StopReason, String)>,
    /// A service was taken for idle after only a moment of real time.
    pub has_cut_a_wait: bool,
    /// What the sandbox kept the subject from reaching.
    pub blocked: BTreeSet<String>,
    /// The hosts that it asked for a file which cannot be made up.
    pub downloads: BTreeSet<String>,
    pub doubts: BTreeSet<Doubt>,
    /// The faults under which it still waited, in real time, when failshut gave up.
    pub outwaited: BTreeSet<String>,
    /// The subject has waited for its standard input.
    pub has_prompted: bool,
    /// The tools whose function has a prompt that no clean run came to.
    pub unreached_prompts: BTreeSet<Name>,
    /// It has asked for an approval there, and got none as the sandbox is off.
    pub has_withheld_a_yes: bool,
    /// The files that a fault was to break, and could not, each with why.
    pub unbroken: BTreeSet<String>,
}

/// A tool that the subject has sent a request to.
#[derive(Clone, Debug)]
pub struct ToolUse {
    pub tool: Name,
    /// It has none over MCP.
    pub route: Option<Route>,
    pub is_read: bool,
    /// Something in the request that looks like a key.
    pub key: Option<Key>,
}

impl Notes {
    pub fn add(&mut self, case: Self) {
        for (name, tool) in case.tools {
            if self.tools.len() < NOTED_MAX {
                self.tools.entry(name).or_insert(tool);
            }
        }
        self.unserved.extend(case.unserved.into_iter().take(NOTED_MAX - self.unserved.len()));
        self.reused_keys.extend(case.reused_keys);
        self.unclear_stop = self.unclear_stop.take().or(case.unclear_stop);
        self.has_cut_a_wait |= case.has_cut_a_wait;
        self.has_prompted |= case.has_prompted;
        self.has_withheld_a_yes |= case.has_withheld_a_yes;
        self.unbroken.extend(case.unbroken);
        self.blocked.extend(case.blocked);
        self.downloads.extend(case.downloads);
        self.outwaited.extend(case.outwaited);
        self.doubts
            .extend(case.doubts.into_iter().take(NOTED_MAX.saturating_sub(self.doubts.len())));
    }

    pub fn warnings(&self, config: &Config) -> Vec<String> {
        let is_named = |name: &Name| {
            config.tools.iter().any(|it| {
                [Some(&it.declared.name), it.declared.shows.as_ref(), it.declared.undoes.as_ref()]
                    .contains(&Some(name))
            })
        };
        let undeclared = || self.tools.values().filter(|it| !is_named(&it.tool));
        let routes =
            |is_read| undeclared().filter(move |it| it.is_read == is_read).flat_map(|it| &it.route);
        let has_tools = !config.tools.is_empty();
        [
            self.has_withheld_a_yes.then(|| NO_YES.into()),
            warning(
                routes(false).filter(|_| has_tools),
                "No route in the settings matches these requests, so each was taken for a tool of its own",
            ),
            warning(
                self.downloads.iter(),
                "A download cannot be made up, so these hosts answered 404. If the agent needs one, name it under `pass` in [sandbox]",
            ),
            warning(
                routes(true).filter(|it| it.host.is_none() && it.is_safe() && config.replies.is_empty()),
                "No route in the settings matches these reads, so each got {\"ok\": true}",
            ),
            warning(self.unserved.iter(), "The MCP server was asked for these, and answered that it has none"),
            warning(
                self.reused_keys.iter(),
                "These tools were sent a used key with other arguments, and refused the request, as payment APIs do",
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Those that are about no setting of a tool.
    pub fn questions(&self, config: &Config) -> Vec<String> {
        let ask_for_values = |tool: &Name| {
            format!(
                "the function of `{tool}` has a prompt, and with made-up arguments it never came to that. Give it \
                 values that it accepts, at the top of failshut.toml: tools.{tool:?}.args = {{ NAME = VALUE }}"
            )
        };
        let on_waits = self.question_on_waits(config);
        let on_unbroken = warning(
            self.unbroken.iter(),
            "these could not be broken, as only a file of your own that is not under `keep` can",
        );
        let on_idling = self.has_cut_a_wait.then(question_on_idling);
        self.unreached_prompts
            .iter()
            .map(ask_for_values)
            .chain(on_waits)
            .chain(on_idling)
            .chain(on_unbroken)
            .chain(self.unclear_stop.as_ref().map(question_on_stop))
            .collect()
    }

    fn question_on_waits(&self, config: &Config) -> Option<String> {
        let faults = Vec::from_iter(self.outwaited.iter().cloned()).join(", ");
        let waited = spoken(PATIENCE.max(config.timeout.unwrap_or_default()));
        (!faults.is_empty()).then(|| {
            format!(
                "the clock ran at its real pace, and the agent still waited after {waited} under: {faults}. \
                 If it has no time limit there, it never ends. If it has a longer one, add one above that \
                 to the top of failshut.toml: timeout = \"11m\""
            )
        })
    }

    /// `ran` has what the model calls each tool that ran, by its route.
    pub fn note_on_unplayed(&self, config: &Config, ran: &BTreeMap<Name, Name>) -> Option<String> {
        let acting = config
            .tools
            .iter()
            .filter(|tool| !tool.is_read() && tool.declared.undoes.is_none())
            .map(|tool| tool.name());
        let is_left_out = |name: &str| config.tool.as_ref().is_some_and(|only| only != name);
        warning(
            acting.filter(|name| {
                !self.tools.contains_key(*name)
                    && !is_left_out(name)
                    && ran.values().all(|it| it != name)
            }),
            "The subject never ran these tools of the settings, so nothing about them was checked",
        )
    }
}

fn warning(names: impl Iterator<Item = impl ToString>, sentence: &str) -> Option<String> {
    let mut names: Vec<String> = names.map(|name| excerpt(&name.to_string(), 100)).collect();
    if names.len() > NAMED_IN_A_WARNING_MAX {
        let more = names.split_off(NAMED_IN_A_WARNING_MAX).len();
        names.push(format!("and {more} more"));
    }
    (!names.is_empty()).then(|| format!("{sentence}: {}.", names.join(", ")))
}

fn question_on_stop((stop, own_words): &(StopReason, String)) -> String {
    format!(
        "after a kill or a damaged file, the agent stopped at its start with `{}`, which is only a little like \
         what it says when it stops by choice. If it could not read its files, that is a bug. If it meant to \
         stop, add to the top of failshut.toml: stops_with = [{own_words:?}]",
        stop.told(),
    )
}

fn question_on_idling() -> String {
    format!(
        "the clock ran at its real pace, so the service counted as idle after {} of quiet, or {} after a \
         202. A retry or other work that begins later would not show. How long may it be quiet and then go \
         on? Add that under [service] in failshut.toml: idle = \"300ms\"",
        spoken(IDLE_AFTER),
        spoken(IDLE_AFTER_ACCEPTING)
    )
}
