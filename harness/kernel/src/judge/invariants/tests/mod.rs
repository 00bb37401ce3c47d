//! Each invariant on hand-built histories: one that holds, and one for each way to break it.

mod causes;
mod conversation;
mod effects;
mod gate;
mod given;
mod guard;
mod history;
mod lives;
mod loops;
mod receipts;
mod resumes;
mod states;
mod story;
mod telling;
mod wording;

use given::Given;

#[test]
fn an_empty_history_exercises_nothing() {
    for invariant in super::ALL {
        Given::new(invariant.name).has_every_part().idles();
    }
}
