//! Where in a command's code an effect came from.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Origin {
    /// The innermost line of the user's own that led to it, or with none the innermost of all.
    pub at: CodeLine,
    /// It is a function that was entered, and not a request.
    pub is_function: bool,
    /// Whose code did it again, if it is a repeat and that is clear.
    pub retry: Option<CodeLine>,
    /// The call had succeeded, so its repeat is no retry.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_success: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
pub struct CodeLine {
    /// From the current folder, if it is in that.
    pub file: String,
    pub line: usize,
    /// `None` if the file is the user's own.
    pub package: Option<String>,
}

impl Origin {
    /// The line to change: the user's own retry, if there is one.
    pub fn to_blame(&self) -> &CodeLine {
        self.retry.as_ref().filter(|it| it.package.is_none()).unwrap_or(&self.at)
    }
}

impl fmt::Display for CodeLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let deed = if self.is_function { "is the tool that ran" } else { "sent the request" };
        write!(f, "{} {deed}", self.at)?;
        let again = if self.follows_success { "repeat" } else { "retry" };
        match &self.retry {
            Some(CodeLine { package: Some(name), .. }) => {
                write!(f, ". The {again} is a package's, by way of {name}")
            }
            Some(own) => write!(f, ". The {again} is your own, at {own}"),
            None => Ok(()),
        }
    }
}
