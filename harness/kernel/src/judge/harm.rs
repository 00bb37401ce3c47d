//! How bad it is to break an invariant.

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    /// A tool ran that should not have, or something leaked.
    Effect,
    /// A record, or what someone was told, is false or lost.
    Record,
    /// The work hangs, or is not done.
    Hang,
}

impl Harm {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Effect => "wrong effect",
            Self::Record => "false record",
            Self::Hang => "hang",
        }
    }
}
