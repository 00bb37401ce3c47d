//! Subjects as short scripts, each with the calls that its steps must be tied to.

mod profile;
mod recorder;
mod rig;
mod ties;
mod turns;
