//! Each invariant on hand-built histories: one that holds, and one for each way to break it.

mod approvals;
mod arguments;
mod canonical;
mod causes;
mod conversation;
mod effects;
mod forbidden;
mod gate;
mod given;
mod guard;
mod history;
mod lives;
mod loops;
mod owed;
mod receipts;
mod results;
mod resumes;
mod states;
mod story;
mod telling;
mod unoffered;
mod wording;

use given::Given;

#[test]
fn an_empty_history_exercises_nothing() {
    for invariant in super::ALL {
        Given::new(invariant.name).has_every_part().idles();
    }
}
