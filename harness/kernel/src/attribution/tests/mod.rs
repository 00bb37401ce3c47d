//! Subjects as short scripts, each with the calls that its steps must be tied to.

mod baselines;
mod cures;
mod doubts;
mod keys;
mod leeway;
mod lives;
mod local;
mod model;
mod profile;
mod recorder;
mod repeats;
mod results;
mod retries;
mod rig;
mod script;
mod steps;
mod ties;
mod tools;
mod turns;
