//! Picks the lines of a program's output that say why it failed.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::secrets::hidden;
use crate::text::both_ends;

/// As Python, JavaScript, Java, Go and Rust begin the line that names an error.
static NAMES_AN_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[\w.$]*(Error|Exception)\b|^panic: | panicked at ").expect("it is valid")
});

/// At most `lines_max` lines from the end, each safe to print. A trace or an error's fields may follow
/// the line that names the error, so that is among them wherever it is.
pub fn last_words(output: &str, lines_max: usize, chars_max: usize) -> Vec<String> {
    // As a whole, since a private key has many lines.
    let output = hidden(output);
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut places: Vec<usize> = (lines.len().saturating_sub(lines_max)..lines.len()).collect();
    if let Some(error) = lines.iter().rposition(|line| NAMES_AN_ERROR.is_match(line))
        && !places.contains(&error)
    {
        places = (error..).take(lines_max).collect();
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
        assert_eq!(last_words(node, 2, 40), ["TypeError: no id", "    at f"]);
        assert_eq!(last_words("one\ntwo\nthree", 2, 40), ["two", "three"]);
    }

    #[test]
    fn a_long_line_keeps_the_cause_at_its_end() {
        let error = format!("ApiError: {} is not allowed", "x".repeat(500));
        assert_eq!(last_words(&error, 1, 30), ["ApiError: xxxxx… is not allowed"]);
    }
}
