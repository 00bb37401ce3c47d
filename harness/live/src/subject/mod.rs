//! Where a subject's processes run.

mod listener;
mod machine;
mod sandbox;

pub use listener::Listener;
pub use machine::{Kept, Machine, Machines};
pub use sandbox::{Carry, ENTRY_VARIABLE, Found, Policy, Server, enter_if_asked, init_if_asked};
