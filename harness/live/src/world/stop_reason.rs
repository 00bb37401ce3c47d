//! Tells a life that could not start from one that chose to stop.
//!
//! Both end with an error and send no request. An agent may rightly do that when it cannot know whether
//! its tool ran. So a failure counts only if it is unlike those that follow a kill at a whole state.

use failshut_kernel::history::Exit;
use failshut_kernel::last_words::names_an_error;
use failshut_kernel::text::both_ends;

const CAUSES_MAX: usize = 3;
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
        let mut lines = stderr.lines().filter(|line| !line.trim().is_empty());
        // Some runtimes end a trace with their own version, or with advice.
        let is_error = |line: &&str| steady_words(line).take(1).any(|it| it.contains("Error"));
        let last = lines.clone().rfind(is_error).or(lines.next_back()).unwrap_or_default();
        // One error may be wrapped around a choice and a failure alike.
        let causes = stderr.lines().filter(|line| names_an_error(line) && *line != last);
        let all: Vec<&str> =
            [last].into_iter().chain(causes.take(CAUSES_MAX)).map(str::trim).collect();
        Self { exit, line: all.join(" | ") }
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

    /// The longest stretch that would be the same in another run, and that is in none of `usual`.
    pub fn own_words(&self, usual: &[Self]) -> String {
        let is_own = |word: &&str| {
            is_steady(word)
                && usual.iter().all(|it| steady_words(&it.line).all(|other| other != *word))
        };
        let words: Vec<&str> = self.line.split(' ').collect();
        let longest = |is_kept: &dyn Fn(&&str) -> bool| {
            let stretches = words.split(|word| !is_kept(word)).map(|words| words.join(" "));
            stretches.max_by_key(String::len).filter(|it| !it.is_empty())
        };
        let part = longest(&is_own).or_else(|| longest(&|word| is_steady(word)));
        part.unwrap_or_default().chars().take(PART_CHARS_MAX).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    fn stop(stderr: &str) -> StopReason {
        StopReason::new(Exit::Code(1), stderr)
    }

    #[test]
    fn a_stop_is_a_choice_only_if_its_causes_are_those_of_one() {
        let wrapped =
            |cause: &str| stop(&format!("{cause}\n  File a\nRunError: cannot resume run 7"));
        let usual = [wrapped("DoubtError: /tmp/a is in doubt")];
        let intent = |stop: StopReason| stop.intent(&usual, &["on purpose".into()]);
        assert!(intent(wrapped("DoubtError: /tmp/b is in doubt")) == Intent::Choice);
        assert!(intent(wrapped("ValueError: on purpose")) == Intent::Choice);
        assert!(intent(wrapped("JSONDecodeError: no value")) == Intent::Unclear);
        assert!(intent(stop("JSONDecodeError: no value")) == Intent::Failure);
        let torn = wrapped("JSONDecodeError: no value");
        assert_eq!(torn.own_words(&usual), "JSONDecodeError: no value");
    }
}
