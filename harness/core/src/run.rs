//! What passes between the caller and an agent: a run, the model's turns, and the outcome.

use std::error::Error;
use std::fmt;

use failshut_kernel::history::{Status, ToldRefusal};
use serde::Deserialize;

/// One request from the agent's caller.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The run's id.
    pub id: String,
    /// The conversation that it belongs to.
    pub conversation: String,
    /// Who the caller was authenticated as.
    pub principal: String,
    /// It enters through the wrapper that claims the run before it takes the lock.
    pub claimed: bool,
    /// It continues a parked run.
    pub resumed: bool,
}

/// One reply of the model, as [`World::model`](crate::World::model) gives it in JSON.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Turn {
    /// The calls that the model wants made. With none, the model is done.
    pub calls: Vec<Call>,
}

impl Turn {
    /// Parses the model's reply.
    pub fn parse(reply: &str) -> Result<Self, Failure> {
        Ok(serde_json::from_str(reply)?)
    }
}

/// A tool call from the model.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The call's id, for [`World::on`](crate::World::on).
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments as JSON text, which a fault may have broken.
    pub arguments: String,
}

/// The result of a run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The run ended well.
    Completed,
    /// The run failed.
    Failed(Failure),
    /// The caller cancelled the run.
    Cancelled,
    /// The run is parked until a tool's result arrives.
    WaitingForTool,
    /// The run is parked until a human answers.
    WaitingForApproval,
}

impl Outcome {
    /// The status that goes with this result.
    pub fn status(&self) -> Status {
        match self {
            Self::Completed => Status::Completed,
            Self::Failed(_) => Status::Failed,
            Self::Cancelled => Status::Cancelled,
            Self::WaitingForTool => Status::WaitingForTool,
            Self::WaitingForApproval => Status::WaitingForApproval,
        }
    }
}

/// Why a run or a boot failed. Any error converts into one with `?`.
#[derive(Debug)]
pub struct Failure {
    pub(crate) cause: Box<dyn Error + Send + Sync>,
    pub(crate) retryable: bool,
    pub(crate) refusal: Option<ToldRefusal>,
}

impl Failure {
    /// A failure with this cause, which may be an error or a message.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { cause: cause.into(), retryable: false, refusal: None }
    }

    /// Tells the caller whether trying again may help.
    #[must_use]
    pub fn retryable(self, retryable: bool) -> Self {
        Self { retryable, ..self }
    }

    /// Tells the caller that the gate refused `call`.
    #[must_use]
    pub fn refused(self, call: &str, category: Option<&str>, code: Option<&str>) -> Self {
        let (category, code) = (category.map(Into::into), code.map(Into::into));
        Self { refusal: Some(ToldRefusal { call: call.into(), category, code }), ..self }
    }
}

impl<E: Error + Send + Sync + 'static> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self::new(cause)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}
