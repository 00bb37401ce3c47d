//! What one case shows of the subject, beside its history.

use std::collections::BTreeSet;

use failshut_kernel::attribution::{Arguments, telling_values};
use failshut_kernel::history::Credential;
use failshut_kernel::ids::Name;

use super::local::Visit;
use super::notes::Notes;
use super::stacks::Stacks;
use super::stop_reason::StopReason;
use crate::config::{Placeholders, Route};
use crate::subject::{Act, FileUse};
use crate::transport::Target;

#[derive(Clone, Default)]
pub struct Observations {
    pub model: ModelObservations,
    pub hosts: HostObservations,
    pub stacks: Stacks,
    /// The runs of watched functions, in the order in which they began.
    pub visits: Vec<Visit>,
    /// What the subject did to its machine while a call was open, if that was watched.
    pub acts: Vec<Act>,
    /// The files that it used, if that was watched.
    pub uses: Vec<SeenUse>,
    /// The folders and the run id that it was given.
    pub values: Placeholders,
    /// For each prompt for an approval, how many calls it showed that awaited one.
    pub approvals: Vec<usize>,
    /// Several functions have waited at one of them, so its answer may have gone to any.
    pub has_shared_prompt: bool,
    /// While a call was open, it waited for input that the person had no words for.
    pub has_unread_prompt: bool,
    /// The tools that were sent a reply which failshut made up, in order.
    pub made_up_replies: Vec<(Name, Route)>,
    /// The last read between the call and the next turn.
    pub read_for_call: Option<Name>,
    /// For each effect at a route that the settings lack, whether it carried a call's values.
    pub effects_with_values: Vec<bool>,
    /// The background requests that carried a call's values.
    pub carrying: BTreeSet<Name>,
    /// The arguments to which the model gives another value in each call.
    pub varying: Vec<String>,
    /// The sites that it named.
    pub points: Vec<Name>,
    /// The files of its state whose changes were seen, and those that it left.
    pub seen_files: BTreeSet<String>,
    pub left_files: Vec<String>,
    pub has_unwatched_changes: bool,
    /// How its later lives failed without a request.
    pub stop_reasons: Vec<StopReason>,
    /// How its last life did, if that may have been a choice.
    pub unclear_stop: Option<StopReason>,
    pub has_flooded_output: bool,
    pub requests: u64,
    /// What it has signed in with.
    pub credentials: Vec<Credential>,
    /// Why it was not on the virtual clock that it was given.
    pub unused_clock: Option<String>,
    pub notes: Notes,
}

#[derive(Clone)]
pub struct SeenUse {
    pub what: FileUse,
    pub is_before_call: bool,
    pub is_on_path: bool,
}

#[derive(Clone, Default)]
pub struct ModelObservations {
    /// The tools that the subject offered.
    pub offered: Vec<Name>,
    /// Those of them that the model may call.
    pub callable: Vec<Name>,
    /// Those of these that were first offered after the model's call.
    pub revealed: Vec<Name>,
    /// Those that it leaves alone, as they would run for real.
    pub unnamed: Vec<Name>,
    /// The tool of the scenario's first call, if the model made that.
    pub called: Option<Name>,
    /// Its arguments.
    pub arguments: Arguments,
    /// Those that a next call of it would have.
    pub other_arguments: Arguments,
    /// What the user said first, in the conversation that had it.
    pub opening: String,
    /// After the call, another agent asked the model.
    pub has_handed_over: bool,
    pub was_asked_after_call: bool,
    /// How many answers a router before the call could be given.
    pub choices: usize,
    /// The same, if the call itself was a router's answer.
    pub choices_of_call: usize,
    /// How each conversation began that was opened after the calls.
    pub later_openings: Vec<String>,
    /// Why the latest request was turned down as ill-formed, if it was.
    pub flaw: Option<&'static str>,
    /// What the model was last told of a call.
    pub last_result: Option<String>,
    /// In a search for a function: what it was first told after the call.
    pub told_after_call: String,
}

/// The hosts for which failshut took a connection.
#[derive(Clone, Default)]
pub struct HostObservations {
    pub connected: BTreeSet<Target>,
    pub connections: usize,
    pub not_http: BTreeSet<Target>,
    /// The client broke off the handshake.
    pub distrusting: BTreeSet<Target>,
}

impl ModelObservations {
    /// Those of the call's values that no text holds by chance.
    pub fn telling_values(&self) -> Vec<String> {
        self.arguments.values().flat_map(telling_values).collect()
    }
}

impl Observations {
    pub fn is_call_under_way(&self) -> bool {
        self.model.called.is_some() && !self.model.was_asked_after_call
    }

    /// How many times a function has been entered or left.
    pub fn next_order(&self) -> usize {
        self.visits.len() + self.visits.iter().filter(|it| it.outcome.is_some()).count()
    }

    pub fn note_request_of_tool(&mut self) {
        let open = self.visits.iter_mut().filter(|it| it.outcome.is_none());
        open.for_each(|visit| visit.has_sent_a_request = true);
    }

    pub fn note_read(&mut self, tool: &Name) {
        self.note_request_of_tool();
        if self.is_call_under_way() {
            self.read_for_call = Some(tool.clone());
        }
    }
}
