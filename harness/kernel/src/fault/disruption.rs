//! What can be done to the processes of a durable command, and what the client of a service can do.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disruption {
    /// SIGKILL, before or after the site has acted.
    Kill {
        after: bool,
    },
    /// SIGKILL in the middle of a write.
    Tear,
    /// SIGTERM, and SIGKILL if that is not heeded.
    Terminate,
    /// A second process is started on the same run, while the first waits or is frozen.
    Twin {
        pauses: bool,
    },
    RunAgain,
    /// A run with another id has used the state first.
    EarlierRun {
        is_killed: bool,
    },
    /// The client closes its connection.
    HangUp,
    /// It sends the same request again.
    Redeliver,
    /// It sends its next request, without waiting for the reply to the last.
    SecondRequest,
}

impl Disruption {
    /// Whether it ends a life where that stands.
    pub fn is_deadly(self) -> bool {
        matches!(self, Self::Kill { .. } | Self::Tear | Self::Terminate)
    }
}
