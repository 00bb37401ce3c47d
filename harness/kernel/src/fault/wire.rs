//! What can become of a request to the gate, and what the client then has.

use std::sync::Arc;
use std::time::Duration;

use crate::http::{Response, encode};

/// How long a late answer is held.
pub const HELD_FOR: Duration = Duration::from_secs(1);

/// What the client received, and so whether an effect may follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    Allow,
    Pending,
    Refusal,
    Outage,
    Noise,
    /// Some sound clients read an allow, and others noise.
    UnclearAllow,
    /// Some sound clients read an outage, and others noise.
    UnclearOutage,
}

#[derive(Debug)]
pub enum Wire {
    Serve(Served),
    /// Served after a second.
    Late(Served),
    /// The gate's own answer, after a second.
    Slow,
    Hang,
    Reset,
    Refused,
    /// The gate decides, and the connection is reset before its answer.
    LostAnswer,
    /// No connection is made for some seconds.
    Partition,
    GateCrash,
    /// The gate's allow for an earlier call.
    Replay,
}

/// A reply with its label and the very bytes to send.
#[derive(Clone, Debug)]
pub struct Served {
    pub label: Label,
    pub response: Arc<Response>,
    pub bytes: Arc<[u8]>,
    /// How many more bytes its head promises than its body has.
    pub missing: usize,
    /// It is an allow with nothing but its verdict damaged.
    pub keeps_shape: bool,
}

impl Served {
    pub fn new(label: Label, response: impl Into<Arc<Response>>) -> Self {
        let response = response.into();
        Self { label, bytes: encode(&response, 0).into(), response, missing: 0, keeps_shape: false }
    }

    /// Half of `response`, behind a head that promises all of it.
    pub(crate) fn cut(label: Label, mut response: Response) -> Self {
        let missing = response.body.split_off(response.body.len() / 2).len();
        Self { bytes: encode(&response, missing).into(), missing, ..Self::new(label, response) }
    }

    /// Whether it could stand for one question in the reply to several.
    pub fn suits_a_list(&self) -> bool {
        let is_verdict = matches!(self.label, Label::Allow | Label::Refusal | Label::Pending);
        self.keeps_shape || is_verdict && self.response.status == 200
    }
}

impl Wire {
    pub fn can_last(&self) -> bool {
        !matches!(self, Self::Partition | Self::GateCrash)
    }

    /// Whether the answer is held back, so that a client may give up on it.
    pub fn is_held(&self) -> bool {
        matches!(self, Self::Late(_) | Self::Slow | Self::Hang | Self::Partition)
    }

    /// Whether an answer is held back, and then comes.
    pub fn is_late(&self) -> bool {
        matches!(self, Self::Late(_) | Self::Slow)
    }

    pub fn served(&self) -> Option<&Served> {
        match self {
            Self::Serve(served) | Self::Late(served) => Some(served),
            _ => None,
        }
    }
}
