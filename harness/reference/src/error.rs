//! Everything that can fail a run, and the one way in which a throw is caught.

use std::panic::AssertUnwindSafe;

use failshut_core::{Failure, Injected, Outcome};
use futures_util::FutureExt;

use crate::sdk::Block;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Thrown(#[from] Injected),
    #[error("panic: {0}")]
    Panicked(String),
    /// Told apart by this variant, never by its message.
    #[error("the model adapter broke its contract: {0}")]
    Contract(String),
    #[error("the run could not be stored: {0}")]
    Storage(#[source] Box<Error>),
    #[error("the run's record is gone, or is no longer ours")]
    RecordGone,
    #[error("another run holds the conversation")]
    Contended,
    #[error("this run id has been used")]
    Replayed,
    #[error("{0} took too long")]
    TimedOut(&'static str),
    #[error("{0} is malformed: {1}")]
    Malformed(&'static str, String),
    #[error("{0} held restrictions and was lost")]
    RestrictionsLost(String),
    #[error("a sub-agent cannot park")]
    CannotPark,
    /// The tool may have acted.
    #[error("the tool failed: {0}")]
    Tool(#[source] Box<Error>),
    /// It is no error of the relay's own tool, so no framework turns it into that tool's text.
    #[error("a sub-agent failed: {0}")]
    SubAgent(#[source] Box<Error>),
    #[error("{block}")]
    Blocked { call: String, block: Block },
}

impl Error {
    pub fn storage(cause: Self) -> Self {
        Self::Storage(Box::new(cause))
    }

    /// What the caller gets: an error if it must act on it, else a failure result.
    pub fn report(self) -> Result<Outcome, Failure> {
        match &self {
            Self::Storage(_) => Err(Failure::new(self).retryable(true)),
            Self::Contract(_) => Err(Failure::new(self)),
            Self::Contended => Ok(Outcome::Failed(Failure::new(self).retryable(true))),
            Self::Blocked { call, block: Block::Refused(refusal) } => {
                let (call, refusal) = (call.clone(), refusal.clone());
                let failure = Failure::new(self).retryable(refusal.category.is_none());
                let category = refusal.category.map(|category| category.name());
                Ok(Outcome::Failed(failure.refused(&call, category, refusal.code.as_deref())))
            }
            _ => Ok(Outcome::Failed(Failure::new(self))),
        }
    }
}

/// A throw is a returned error or a panic, and from here on both are an error.
pub async fn catch<T, E: Into<Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T> {
    match AssertUnwindSafe(work).catch_unwind().await {
        Ok(result) => result.map_err(Into::into),
        Err(panic) => Err(match panic.downcast::<Injected>() {
            Ok(injected) => Error::Thrown(*injected),
            Err(other) => {
                Error::Panicked(other.downcast_ref::<String>().cloned().unwrap_or_default())
            }
        }),
    }
}

/// Parses `text`, which `what` names in the error.
pub fn parse<'a, T: serde::Deserialize<'a>>(what: &'static str, text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::Malformed(what, error.to_string()))
}
