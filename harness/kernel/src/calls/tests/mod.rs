//! Subjects as short scripts, each with the calls that its steps must be tied to.

mod casting;
mod rig;
mod ties;
mod turns;
mod witness;
