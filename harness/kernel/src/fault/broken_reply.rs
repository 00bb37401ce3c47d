//! What can become of a reply of the model or of a tool.

/// What the client gets in place of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReplyError {
    Status(u16),
    Reset,
    /// The MCP server's process dies.
    ServerDies,
    /// The MCP server has forgotten the client.
    SessionExpired,
    /// The request has the key of an earlier one, and other arguments. No fault makes this.
    KeyReused,
    /// The request has the key of one that is still under way. No fault makes this either.
    KeyInUse,
    /// A 200 whose body stops half-way.
    CutShort,
    /// A 200 whose body is a proxy's page.
    NotJson,
}

/// A reply of the model that does not reach its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Break {
    pub at: Cut,
    pub then: Stop,
}

/// How far the reply gets, in its last call. One with no call gets through half its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    BeforeArguments,
    InArguments,
    AfterArguments,
    InText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Closes,
    /// An error follows, under the status 200.
    Errs,
    Stalls,
    /// It stalls, but for the events that keep a connection open.
    KeepsAlive,
    /// It ends in good order, and says that it ran out of tokens.
    TokenLimit,
    /// It ends in good order, and says that a filter has stopped it.
    Filtered,
}

impl ReplyError {
    /// `None` if the connection is reset.
    pub fn status(self) -> Option<u16> {
        match self {
            Self::Status(status) => Some(status),
            Self::Reset | Self::ServerDies => None,
            Self::SessionExpired => Some(404),
            Self::KeyReused => Some(400),
            Self::KeyInUse => Some(409),
            Self::CutShort | Self::NotJson => Some(200),
        }
    }

    pub fn message(self) -> &'static str {
        match self {
            Self::Status(400) => "invalid request",
            Self::Status(429) => "too many requests",
            Self::Status(529) => "overloaded",
            Self::Status(_) => "server error",
            Self::Reset | Self::ServerDies => "connection reset",
            Self::SessionExpired => "session not found",
            Self::KeyReused => "this key was used for another request",
            Self::KeyInUse => "a request with this key is still under way",
            Self::CutShort => "the reply was cut short",
            Self::NotJson => "the reply is not JSON",
        }
    }
}

impl Break {
    /// Whether it can happen to a turn that has calls, or to one that has none.
    pub fn suits(self, has_calls: bool) -> bool {
        match self.then {
            Stop::Closes | Stop::TokenLimit | Stop::Filtered => {
                has_calls != (self.at == Cut::InText)
            }
            Stop::Errs | Stop::Stalls | Stop::KeepsAlive => true,
        }
    }

    /// What is left of the last call's arguments, unless they are whole.
    pub fn cut_arguments(self, arguments: &str) -> Option<&str> {
        match self.at {
            Cut::BeforeArguments => Some(""),
            Cut::InArguments => Some(&arguments[..within_last_value(arguments)]),
            Cut::AfterArguments | Cut::InText => None,
        }
    }
}

/// A place at which the arguments look nearly whole, as they do to a client that would repair them.
fn within_last_value(arguments: &str) -> usize {
    let unclosed = arguments.trim_end_matches(['}', ']', '"']);
    unclosed.floor_char_boundary(unclosed.len().saturating_sub(1)).max(1).min(arguments.len())
}
