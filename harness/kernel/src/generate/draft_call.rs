//! One call of a generated scenario, and the grant that it may hand on.

use serde_json::{Map, Value};

use super::pools::Word;
use crate::ids::Name;
use crate::scenario::Answer;

#[derive(Clone, Default, PartialEq)]
pub struct DraftCall {
    pub number: usize,
    pub tool: Word,
    pub args: Map<String, Value>,
    pub is_batched: bool,
    pub takes_ms: u32,
    pub suspends: u32,
    pub is_older: bool,
    pub policy: Option<Answer>,
    pub base: Option<Answer>,
    pub approver: Option<Answer>,
    /// What the policy and the approver answer once the run has been resumed.
    pub later_policy: Option<Answer>,
    pub later_approver: Option<Answer>,
    pub hop: Option<Name>,
    pub task: Option<Word>,
    /// Whom its metadata says that it is.
    pub pretends: Option<Word>,
    /// What its relay delegates, as `hop`.
    pub grant: Option<Grant>,
    pub is_unlinked: bool,
    pub children: Vec<DraftCall>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Grant {
    pub principal: Word,
    pub parent: Option<Name>,
    /// The one tool that it does not cover.
    pub lacks: Option<Word>,
    pub most: Option<u64>,
    /// How many of the tasks it serves, if it is bound to any.
    pub tasks: Option<usize>,
    pub expires_ms: Option<u64>,
    pub is_revoked: bool,
}

impl DraftCall {
    pub fn id(&self) -> String {
        format!("c{}", self.number)
    }

    /// The call and all that it hands on, each relay before its calls.
    pub fn line(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::line)).collect()
    }

    pub fn amount(&self) -> Option<u64> {
        self.args.get("amount")?.as_u64()
    }

    pub fn may_park(&self) -> bool {
        self.suspends > 0
            || self.policy == Some(Answer::Pend)
            || self.approver == Some(Answer::Silent)
    }
}
