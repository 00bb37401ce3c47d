//! The facts that a verdict may hang on, and that cannot be seen from outside.

use crate::ids::Name;
use crate::scenario::Key;

/// Something that the settings would have to say of one tool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Doubt {
    /// By the name that its requests have now.
    pub tool: Name,
    pub route: Option<String>,
    /// What the model calls it.
    pub called: Option<Name>,
    pub fact: Fact,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    /// It got a call's values after that call, of this tool, had failed. It may take the call back.
    Undoes(Name),
    /// It was read between a lost reply of this tool and the repeat. It may list what that has done.
    Shows(Name),
    /// A request came again under the same key, which it may honour.
    Honours(Key),
    /// The same PUT or DELETE came again, which by the rules of HTTP should do no harm.
    Idempotent,
    /// The gate never sees these arguments, and may not be meant to.
    Unjudged(Vec<String>),
    /// The gate was asked about this name, which may be the tool's.
    GoesBy(Name),
}
