//! Tells a life that could not start from one that chose to stop.
//!
//! Both end with an error and send no request. An agent may rightly do that when it cannot know whether
//! its tool ran. So a failure counts only if it is unlike those that follow a kill at a whole state.

use failshut_kernel::history::Exit;
use failshut_kernel::text::both_ends;

const PART_CHARS_MAX: usize = 80;

#[derive(Clone, Debug, PartialEq)]
pub struct StopReason {
    exit: Exit,
    line: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Choice,
    /// It begins as one of its choices does, and goes on otherwise.
    Unclear,
    Failure,
}

impl StopReason {
    pub fn new(exit: Exit, stderr: &str) -> Self {
        let mut lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        // Some runtimes end a trace with their own version, or with advice.
        let error =
            lines.clone().rfind(|line| steady_words(line).take(1).any(|it| it.contains("Error")));
        Self { exit, line: error.or(lines.next_back()).unwrap_or_default().into() }
    }

    /// `meant` has parts of the errors that the user says are its choice.
    pub fn intent(&self, usual: &[Self], meant: &[String]) -> Intent {
        let words = || steady_words(&self.line);
        let mut alike =
            usual.iter().filter(|it| it.exit == self.exit).map(|it| steady_words(&it.line));
        if meant.iter().any(|part| self.line.contains(part))
            || alike.clone().any(|it| it.eq(words()))
        {
            Intent::Choice
        } else if alike.any(|mut it| it.next() == words().next()) {
            Intent::Unclear
        } else {
            Intent::Failure
        }
    }

    /// The longest stretch that would be the same in another run.
    pub fn steady_part(&self) -> String {
        let words: Vec<&str> = self.line.split(' ').collect();
        let stretches = words.split(|word| !is_steady(word)).map(|words| words.join(" "));
        stretches.max_by_key(String::len).unwrap_or_default().chars().take(PART_CHARS_MAX).collect()
    }

    pub fn told(&self) -> String {
        if self.line.is_empty() { self.exit.to_string() } else { both_ends(&self.line, 200) }
    }
}

fn steady_words(line: &str) -> impl Iterator<Item = &str> + Clone {
    line.split_whitespace().filter(|word| is_steady(word))
}

/// False for times, ids and paths.
fn is_steady(word: &str) -> bool {
    word.contains(char::is_alphabetic) && !word.contains(char::is_numeric) && !word.contains('/')
}
