//! What outlives a crash of the agent: its files and its store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use failshut_kernel::ids::{Name, Scope};

#[derive(Default)]
pub(super) struct Files(pub BTreeMap<Name, File>);

#[derive(Clone)]
pub(super) struct File {
    pub bytes: Vec<u8>,
    /// What a crash would leave: `None` until the first sync.
    pub synced: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Store {
    pub tables: BTreeMap<Name, BTreeMap<Name, Arc<str>>>,
    /// Each conversation's holder, and when the lease ends.
    pub locks: BTreeMap<Name, (Scope, Duration)>,
}
