//! The parts that every run of the agent's process shares.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::guard::Guard;
use crate::sdk::Sdk;
use crate::settings::Settings;
use crate::stores::FileStore;

pub struct Stack {
    pub settings: Arc<Settings>,
    pub guard: Guard,
    pub sdk: Option<Sdk>,
    pub stores: BTreeMap<String, Arc<FileStore>>,
}
