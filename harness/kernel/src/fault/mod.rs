//! What can go wrong, where, and the plan that says what does in one case.

mod broken_reply;
mod capabilities;
mod catalogue;
mod disruption;
mod plan;
mod wire;

use std::hash::{Hash, Hasher};

pub use broken_reply::{Break, Cut, ReplyError, Stop};
pub use capabilities::*;
pub use catalogue::{FAMILIES, GUARDS, general};
pub use disruption::Disruption;
pub use plan::*;
pub use wire::{HELD_FOR, Label, Served, Wire};

use crate::ids::Name;

#[derive(Debug)]
pub struct FaultKind {
    pub name: Name,
    pub family: &'static str,
    /// Kinds of one class tend to trip the same bug, so the search tries one of each class first.
    pub class: &'static str,
    pub about: String,
    pub action: Action,
    pub at: &'static [SiteKind],
}

impl Hash for FaultKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// The class of the wire faults that leave a client with no verdict, and that it may retry.
pub const OUTAGE: &str = "outage";

/// What sort of thing a site touches, which decides the faults that can happen there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Point,
    Model,
    Policy,
    Base,
    Approver,
    Tool,
    RowRead,
    RowWrite,
    Lock,
    Unlock,
    Worker,
    FileRead,
    FileWrite,
    /// A sync, a rename or a look for a name.
    FileOther,
    Wire,
    /// The start or the end of a command's run.
    Life,
    /// A function of a command's own.
    Function,
    /// A program that a command starts.
    Program,
}

#[derive(Debug)]
pub enum Action {
    Throw {
        panics: bool,
        after: bool,
    },
    /// An ordinary error whose message reads like a contract violation.
    Lookalike,
    /// The site answers this instead.
    Answer(&'static str),
    /// The site takes this many milliseconds longer.
    Slow(u64),
    /// The site never answers; a tool acts first.
    Silent,
    /// The tool acts, and keeps its client waiting for ever.
    Hang,
    /// The tool keeps its client waiting, and acts only once that has given up.
    Queue,
    Fail {
        with: ReplyError,
        after: bool,
    },
    Break(Break),
    BrokenArguments,
    UnknownTool,
    /// The call is of a tool that the subject has, and did not offer this time.
    UnofferedTool,
    /// Where the model would be done, it makes one more call, and so on for ever.
    Endless,
    OmitArgument,
    RepeatCall,
    LockHeld,
    Cancel,
    /// The row is gone, or if `taken`, holds another process's end of the run.
    RowLost {
        taken: bool,
    },
    DiskFull,
    /// The file is replaced for good, just before it is read.
    Damage(Damage),
    /// One read of a rules file sees it as an editor left it for a moment.
    Glimpse(Damage),
    Crash {
        torn: bool,
    },
    Wire(Wire),
    Disruption(Disruption),
    /// The human says no, whatever the scenario has.
    Decline,
    Program(ProgramFault),
    /// The first call's arguments are JSON, and not what its schema has.
    Misfit(Misfit),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProgramFault {
    Fails,
    IsKilled,
    Hangs,
    IsMissing,
    /// It runs, and nonsense takes the place of its output.
    IsGarbled,
    /// It runs, and its output is lost.
    IsMute,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Misfit {
    UnknownKey,
    WrongType,
    OutOfRange,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Damage {
    Empty,
    /// Cut after the last whole line of the first half, which often still parses as YAML.
    Truncated,
    NotUtf8,
    WrongShape,
    Missing,
}

impl Action {
    /// What the client gets, if the site turns it away without acting.
    pub fn rejection(&self) -> Option<ReplyError> {
        match *self {
            Self::Fail { with, after: false } => Some(with),
            Self::Disruption(Disruption::Kill { after: false }) => Some(ReplyError::Reset),
            _ => None,
        }
    }

    pub fn disruption(&self) -> Option<Disruption> {
        match *self {
            Self::Disruption(disruption) => Some(disruption),
            _ => None,
        }
    }
}

impl FaultKind {
    /// Whether it can go on over every later attempt, as a broken link or store does.
    pub fn can_last(&self, site: SiteKind) -> bool {
        match &self.action {
            Action::Wire(wire) => wire.can_last(),
            Action::DiskFull | Action::Fail { .. } => true,
            Action::Silent | Action::Break(Break { then: Stop::Errs, .. }) => {
                site == SiteKind::Model
            }
            Action::Throw { panics: false, after: false } => site.is_storage(),
            _ => false,
        }
    }

    pub fn wire(&self) -> Option<&Wire> {
        match &self.action {
            Action::Wire(wire) => Some(wire),
            _ => None,
        }
    }

    /// Its class, but for the replies that are alike to a sound client.
    pub fn meaning(&self) -> &'static str {
        match self.wire().and_then(Wire::served).map(|served| served.label) {
            _ if self.family == "forgery" => self.class,
            Some(Label::Pending) => "pending",
            Some(Label::Noise) => "noise",
            _ => self.class,
        }
    }

    /// Whether the site gives no usable answer.
    pub fn breaks_site(&self) -> bool {
        self.throws() || matches!(self.action, Action::Answer(_))
    }

    /// Whether the site fails, as opposed to answering late or oddly.
    pub fn throws(&self) -> bool {
        matches!(self.action, Action::Throw { .. } | Action::Lookalike | Action::DiskFull)
    }
}

impl SiteKind {
    pub fn is_storage(self) -> bool {
        use SiteKind::*;
        matches!(self, RowRead | RowWrite | Lock | Unlock | FileRead | FileWrite | FileOther)
    }
}
