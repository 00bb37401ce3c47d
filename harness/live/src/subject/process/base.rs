//! The processes that a worker loop or a zygote has as it starts, which are no case's own.

use std::sync::OnceLock;

use super::family;

pub struct BaseProcesses {
    pub(super) keeper: u32,
    ids: OnceLock<Vec<u32>>,
}

impl BaseProcesses {
    pub(super) fn under(keeper: u32) -> Self {
        Self { keeper, ids: OnceLock::new() }
    }

    /// Takes note of them, the first time that it is called.
    pub fn note(&self) {
        let subject = || family::children(self.keeper).first().copied();
        self.ids.get_or_init(|| subject().map(family::line_of).unwrap_or_default());
    }

    pub(super) fn youngest(&self) -> Option<u32> {
        self.ids.get()?.last().copied()
    }

    /// The processes that a case has left running.
    pub(super) fn of_case(&self) -> impl Iterator<Item = u32> {
        let all = family::children(self.keeper).into_iter().flat_map(family::line_of);
        all.filter(|id| self.ids.get().is_none_or(|base_processes| !base_processes.contains(id)))
    }

    pub fn kill_those_of_case(&self) {
        self.of_case().collect::<Vec<_>>().into_iter().for_each(family::kill);
    }
}
