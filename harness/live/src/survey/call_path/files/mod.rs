//! Picks the files and locks that a guard may depend on.

pub(super) mod choice;

pub use choice::add_locks;

use crate::config::{Config, coding_agents};
use crate::world::SeenUse;
use crate::world::call_path::{DataFile, Program};

pub fn read(config: &Config, uses: &[SeenUse], programs: &[Program]) -> Vec<DataFile> {
    // The subject must not get an account by way of a damaged copy.
    choice::read(config, uses, programs, &coding_agents::covered_files())
}
