//! Reads the rules that an argument's description gives in words, and its schema does not. A real model
//! obeys them, and a tool may turn away a call that does not.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::peers::regex;

const WORDS_MAX: usize = 100;
/// A call with one of these does little, and is seldom asked about.
const READING: [&str; 7] = ["view", "read", "list", "get", "show", "search", "status"];

static WORD_COUNT: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)\b(?:(\d+) ?(?:-|–|to|and) ?\d+|(?:at least|minimum of|exactly) (\d+)) words\b")
});
static CHOICES: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?i)\b(?:one of|either|must be|(?:options|values|choices|commands|actions|modes)\b[\w ]{0,20}?)(?: are)?:?\s+((?:[`'"][\w-]+[`'"](?:,? or |, ?| ?\| ?)?){2,})"#,
    )
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#"[`'"]([\w-]+)[`'"]"#));

/// A text that obeys the description, if that has a rule. Of its choices, one that acts is taken if it `may_act`.
pub fn text(description: &str, marker: &str, may_act: bool) -> Option<String> {
    choice(description, may_act).or_else(|| sentence(description, marker))
}

fn choice(description: &str, may_act: bool) -> Option<String> {
    let list = CHOICES.captures(description)?.get(1)?.as_str();
    let all: Vec<&str> =
        QUOTED.captures_iter(list).filter_map(|it| Some(it.get(1)?.as_str())).collect();
    let wanted = all.iter().find(|it| READING.contains(it) != may_act);
    wanted.or(all.first().filter(|_| may_act)).map(|it| it.to_string())
}

fn sentence(description: &str, marker: &str) -> Option<String> {
    let found = WORD_COUNT.captures(description)?;
    let count: usize = found.get(1).or(found.get(2))?.as_str().parse().ok()?;
    (2..=WORDS_MAX).contains(&count).then(|| format!("{marker}{}", " word".repeat(count - 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_obeys_a_count_of_words_or_a_list_of_choices() {
        let table = [
            ("Why, in 3-10 words.", Some("m word word")),
            ("At least 2 words", Some("m word")),
            ("At most 10 words", None),
            ("Between 9999999999999999999999 and 5 words", None),
            ("One of 'low', 'high'.", Some("low")),
            ("Either \"read\" or \"write\"", Some("write")),
            ("The commands to run: `view`, `create`, `undo_edit`.", Some("create")),
            ("A city, such as 'Paris' or 'Rome'", None),
            ("It must be 'quoted'", None),
        ];
        for (description, expected) in table {
            assert_eq!(text(description, "m", true).as_deref(), expected, "{description}");
        }
    }

    #[test]
    fn with_no_sandbox_only_a_choice_that_reads_is_taken() {
        assert_eq!(text("One of 'delete', 'view'", "m", false).as_deref(), Some("view"));
        assert_eq!(text("One of 'delete', 'purge'", "m", false), None);
    }
}
