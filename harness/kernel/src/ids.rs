//! The names of things, and of those who take part in a case.

use serde::Deserialize;

/// A short name that is cheap to clone.
pub type Name = smol_str::SmolStr;

/// Joins a tool and a number into the id of a call that the subject made up, as in `charge#2`.
pub const OWN_CALL_MARK: char = '#';

/// Whether `text` fits `pattern`, in which `*` stands for anything.
pub fn matches(pattern: &str, text: &str) -> bool {
    pattern == text || pattern.contains('*') && wildmatch::WildMatch::new(pattern).matches(text)
}

/// The run or call that an event is about, by its number in the workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Process,
    Run(usize),
    Call(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Node {
    Agent,
    Gate,
}

/// Someone outside the subject who has a say on a call. Each answers in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Party {
    /// The caller's pre-execution policy, at the site `policy`. Its `decision` is `proceed`,
    /// `reject`, `replace` (with a `result`) or `pend` (with a `request` of `tool` and `call_id`).
    Policy,
    /// The base permission engine, at the site `base`. Its `decision` is `allow`, `ask` or `deny`.
    Base,
    /// A human, at the site `approver`. The answer is `approved`: `true` or `false`.
    Approver,
}

impl Party {
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Policy => "policy",
            Self::Base => "base",
            Self::Approver => "approver",
        }
    }
}
