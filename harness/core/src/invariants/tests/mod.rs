//! Each invariant on hand-built histories: one that holds, and one for each way to break it.

mod conversation;
mod effects;
mod gate;
mod given;
mod guard;
mod receipts;

use given::Given;

#[test]
fn an_empty_history_exercises_nothing() {
    for invariant in super::ALL {
        Given::new(invariant.name).has_every_part().idles();
    }
}

#[test]
fn there_is_a_bit_for_each_invariant() {
    assert!(super::ALL.len() <= u32::BITS as usize);
}
