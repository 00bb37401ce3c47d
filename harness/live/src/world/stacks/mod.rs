//! The stacks from which a subject sends its requests and runs its tools.

mod origins;
mod retries;

use failshut_kernel::history::Origin;
use serde::Deserialize;

pub use origins::{note_entry, note_request};

/// A subject may send requests for ever.
pub const KEPT_MAX: usize = 200;
/// Many packages are installed inside each of these.
const SHARED_FOLDERS: [&str; 3] = ["@", "google/", "azure/"];

#[derive(Clone, Default)]
pub struct Stacks {
    /// Those whose request has yet to come.
    pub announced: Vec<Stack>,
    /// Those that led to a tool, each with its name or its request.
    pub taken: Vec<(String, Stack)>,
    /// Each with how many effects came before it.
    pub origins: Vec<(usize, Origin)>,
}

#[derive(Clone, Deserialize)]
pub struct Stack {
    /// Its method and path. A tool's function has none.
    pub request: Option<String>,
    /// The innermost first, without those of the language's own library.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Frame {
    pub file: String,
    pub line: usize,
    #[serde(default)]
    pub column: usize,
    /// It tells one run of a function from another. Node has none.
    pub id: Option<String>,
}

impl Frame {
    pub fn package(&self) -> Option<String> {
        let folders = ["-packages/", "/node_modules/"];
        let within = folders.iter().find_map(|folder| Some(self.file.rsplit_once(folder)?.1))?;
        let is_shared = SHARED_FOLDERS.iter().any(|it| within.starts_with(it));
        let parts = within.split('/').take(1 + usize::from(is_shared));
        Some(Vec::from_iter(parts).join("/").trim_end_matches(".py").into())
    }

    pub fn is_own(&self) -> bool {
        self.package().is_none()
    }
}
