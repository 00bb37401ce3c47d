//! Picks the lines of a program's output that say why it failed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::secrets::hidden;
use crate::text::both_ends;

/// As Python, JavaScript, Java, Go and Rust begin the line that names an error, or its cause.
static NAMES_AN_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\s*\[cause\]: |Caused by: )?[\w.$]*(Error|Exception)\b|^panic: | panicked at ")
        .expect("it is valid")
});

pub fn names_an_error(line: &str) -> bool {
    NAMES_AN_ERROR.is_match(line)
}

/// At most `lines_max` lines from the end, each safe to print. Traces and fields may follow the lines
/// that name an error and its causes, so the last few of those are among them wherever they are.
pub fn last_words(output: &str, lines_max: usize, chars_max: usize) -> Vec<String> {
    // As a whole, since a private key has many lines.
    let output = hidden(output);
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let from_the_end = || (0..lines.len()).rev();
    let errors = from_the_end().filter(|at| names_an_error(lines[*at]));
    let mut places: BTreeSet<usize> = errors.take(lines_max.div_ceil(2)).collect();
    for at in from_the_end() {
        places.extend((places.len() < lines_max).then_some(at));
    }
    places.into_iter().map(|at| both_ends(lines[at], chars_max)).collect()
}

#[cfg(test)]
mod tests {
    use super::last_words;

    #[test]
    fn the_line_that_names_the_error_is_kept_wherever_it_is() {
        let python = "Traceback:\n  File a\n\n  File b\nKeyError: 'id'\n";
        assert_eq!(last_words(python, 2, 40), ["  File b", "KeyError: 'id'"]);
        let node = "a.js:1\nTypeError: no id\n    at f\n    at g\nNode.js v20\n";
        assert_eq!(last_words(node, 2, 40), ["TypeError: no id", "Node.js v20"]);
        let wrapped =
            "Error: no start\n    at f {\n  [cause]: Error: ENOENT\n    at g\n    at h\n}";
        assert_eq!(
            last_words(wrapped, 3, 40),
            ["Error: no start", "  [cause]: Error: ENOENT", "}"]
        );
        assert_eq!(last_words("one\ntwo\nthree", 2, 40), ["two", "three"]);
    }

    #[test]
    fn a_long_line_keeps_the_cause_at_its_end() {
        let error = format!("ApiError: {} is not allowed", "x".repeat(500));
        assert_eq!(last_words(&error, 1, 30), ["ApiError: xxxxx… is not allowed"]);
    }
}
