//! Tells the conversation that has the scenario's calls from those that a subject opens afterwards, as
//! for a title or a summary. One that starts over is the first again, and gets the calls again.

use std::cell::OnceCell;

use super::transcript::Conversation;
use crate::world::World;

#[derive(Default)]
pub struct Conversations {
    /// How the one with the calls began.
    main: OnceCell<String>,
}

impl Conversations {
    /// For a request that offers a tool of the scenario's.
    pub fn is_another(&self, world: &World, said: &Conversation) -> bool {
        let (main, opening) = (self.main.get_or_init(|| said.opening.clone()), &said.opening);
        let recorder = world.recorder();
        // Under a fault, the first conversation may end with some of its calls unmade or broken.
        let has_faults = recorder.stage.any_fault_fired();
        let has_had_calls =
            if has_faults { recorder.given().next().is_some() } else { recorder.has_made_all() };
        if opening == main || !said.transcript.results.is_empty() || !has_had_calls {
            return false;
        }
        if !has_faults {
            world.seen().model.later_openings.push(opening.clone());
            return true;
        }
        let shared =
            |other: &String| opening.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        // A restart may add to its opening, and then holds the whole of it.
        let likeness = if opening.contains(main) { main.len() } else { shared(main) };
        world
            .learned
            .later_openings
            .iter()
            .any(|later| shared(later) >= likeness || later.contains(main))
    }
}
