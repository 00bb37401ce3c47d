//! A zygote and its wrappers, which are no case's own processes.

use super::family;

pub struct BaseProcesses {
    keeper: u32,
    ids: Vec<u32>,
}

impl BaseProcesses {
    /// All that are under the keeper now.
    pub(super) fn under(keeper: u32) -> Self {
        let outermost = family::children(keeper).first().copied();
        Self { keeper, ids: outermost.map(family::line_of).unwrap_or_default() }
    }

    pub(super) fn oldest_and_youngest(&self) -> Option<[u32; 2]> {
        Some([*self.ids.first()?, *self.ids.last()?])
    }

    /// The processes that a case has left running.
    pub(super) fn of_case(&self) -> impl Iterator<Item = u32> {
        let all = family::children(self.keeper).into_iter().flat_map(family::line_of);
        all.filter(|id| !self.ids.contains(id))
    }
}
