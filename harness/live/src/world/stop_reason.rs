//! Tells a life that could not start from one that chose to stop.
//!
//! Both end with an error and send no request. An agent may rightly do that when it cannot know whether
//! its tool ran. So a failure counts only if it is unlike those that follow a kill at a whole state.

use failshut_kernel::history::Exit;
use failshut_kernel::text::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub struct StopReason {
    exit: Exit,
    line: String,
}

impl StopReason {
    pub fn new(exit: Exit, stderr: &str) -> Self {
        let mut lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        // Some runtimes end a trace with their own version, or with advice.
        let error = lines.clone().rfind(|line| first_word(line).contains("Error"));
        Self { exit, line: error.or(lines.next_back()).unwrap_or_default().into() }
    }

    /// The rest of a line may hold an id or a path.
    pub fn is_like(&self, other: &Self) -> bool {
        self.exit == other.exit && first_word(&self.line) == first_word(&other.line)
    }

    pub fn told(&self) -> String {
        if self.line.is_empty() { self.exit.to_string() } else { excerpt(&self.line, 200) }
    }
}

/// Without times and ids, which are the words that have digits.
fn first_word(line: &str) -> &str {
    let is_steady =
        |word: &&str| word.contains(char::is_alphabetic) && !word.contains(char::is_numeric);
    line.split_whitespace().find(is_steady).unwrap_or_default()
}
