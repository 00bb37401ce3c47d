//! The search by itself, on a toy agent that drives the real stage.

mod confirming;
mod controls;
mod findings;
mod pairs;
mod progress;
mod replaying;
mod running;
mod seeds;
mod shards;
mod shrinking;
mod steering;
mod sweep;
mod thinning;
mod toy;
mod written;
