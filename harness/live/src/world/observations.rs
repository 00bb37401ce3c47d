//! What one case shows of the subject, beside its history.

use std::collections::BTreeSet;

use failshut_kernel::ids::Name;

use super::notes::Notes;
use super::stop_reason::StopReason;

#[derive(Clone, Default)]
pub struct Observations {
    /// The tools that it offered the model.
    pub offered: Vec<Name>,
    /// Those of them that the model may call.
    pub callable: Vec<Name>,
    /// Those that it leaves alone, as nobody has said that they are rerouted.
    pub unnamed: Vec<Name>,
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
    pub has_worker_loop: bool,
    /// Why it was not on the virtual clock that it was given.
    pub unused_clock: Option<String>,
    pub notes: Notes,
}
