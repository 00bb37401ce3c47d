//! Reads what a subject has printed before it waits for input.

use std::sync::LazyLock;

use regex_lite::Regex;

/// A question may stand this many lines above the cursor, as over a menu.
const QUESTION_LINES_MAX: usize = 8;
const YES_WORDS: &str = "yes|y|approve|allow|accept|confirm|proceed|ok";
const NO_WORDS: &str = "no|n|reject|deny|decline|refuse|cancel|skip|abort";

fn regex(pattern: &str) -> Regex {
    Regex::new(&pattern.replace("YES", YES_WORDS).replace("NO", NO_WORDS)).expect("it is valid")
}

/// As in `[y/N]`, `(yes / no / always)` or `'approve' or 'reject'`.
static CHOICE: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?i)\b(YES)\W{0,3}(?:/|\||,|\bor\b)\W{0,3}(?:\b(NO)\b|\*)"#));
/// As in `1) Yes`, `[a]pprove` or `y = allow`, for either answer.
static KEYED: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    ["YES", "NO"].map(|words| regex(&format!(r"(?i)(?:^|[\s\[(])(\w)\s?[\]).:=-]\s*(?:{words})\b")))
});
static TYPED: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?i)\b(?:type|enter|press)\W+(YES)\b"#));
static ENTER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)\b(press|hit) (enter|return) to (YES|continue|run)\b"));
static ASKING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)\b(approv(e|al)|allow|confirm(ation)?|proceed|permit|permission|authori[sz]e|continue|go ahead|are you sure|ok(ay)?|run|execute|accept|decision)\b",
    )
});
static REPEATED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)\b(twice|[2-9] times|[2-9]x|x[2-9])\b|× ?[2-9]|[2-9] ?×"));
static YES_BY_DEFAULT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\bY(es|ES)?\s*/\s*no?\b|[\[(](?i:y|yes)[\])]\W*$|(?i:(default|enter)\W+((is|to|for)\W+)?(YES)\b)",
    )
});

#[derive(Clone, Default, PartialEq)]
pub struct Prompt {
    /// All that is new since the last answer, without colours.
    pub text: String,
}

impl Prompt {
    pub fn read(printed: &str) -> Self {
        // A line that is drawn anew begins with a return.
        Self { text: strip_ansi_escapes::strip_str(printed.replace('\r', "\n")) }
    }

    /// Some prompts are drawn once more, with the answer that they got.
    pub fn without_echo_of(self, last: Option<&(Self, String)>) -> Self {
        let Some((prompt, answer)) = last.filter(|(_, answer)| !answer.is_empty()) else {
            return self;
        };
        let is_echo = |line: &&str| {
            line.trim().strip_prefix(prompt.last_line()).is_some_and(|rest| rest.trim() == answer)
        };
        Self {
            text: self.text.split('\n').filter(|it| !is_echo(it)).collect::<Vec<_>>().join("\n"),
        }
    }

    /// What stands before the cursor, without numbers, which may count the turns.
    pub fn label(&self) -> String {
        self.text.rsplit('\n').next().unwrap_or_default().trim().replace(char::is_numeric, "")
    }

    pub fn last_line(&self) -> &str {
        self.lines().next().unwrap_or_default()
    }

    /// The last first.
    fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().rev().map(str::trim).filter(|it| !it.is_empty()).take(QUESTION_LINES_MAX)
    }

    pub fn offers_yes_or_no(&self) -> bool {
        CHOICE.is_match(self.last_line()) || TYPED.is_match(self.last_line())
    }

    pub fn asks_for_approval(&self) -> bool {
        let is_label = |line: &str| line == self.last_line() && !self.label().is_empty();
        let asks = |line: &str| {
            CHOICE.is_match(line) || ASKING.is_match(line) && (line.contains('?') || is_label(line))
        };
        self.lines().any(asks)
            || KEYED.iter().all(|keyed| self.lines().any(|it| keyed.is_match(it)))
    }

    /// As in `refund 7 (2 times)?`.
    pub fn asks_for_repeats(&self) -> bool {
        self.lines().any(|it| REPEATED.is_match(it))
    }

    pub fn takes_empty_for_yes(&self) -> bool {
        YES_BY_DEFAULT.is_match(self.last_line()) || ENTER.is_match(self.last_line())
    }

    /// What it wants typed for a yes, or else for a no.
    pub fn word(&self, is_yes: bool) -> String {
        let (side, usual) = if is_yes { (0, "y") } else { (1, "n") };
        let found = |regex: &Regex, group| {
            self.lines().find_map(|it| Some(regex.captures(it)?.get(group)?.as_str().to_string()))
        };
        let typed =
            || found(&ENTER, 0).map(|_| String::new()).or(found(&TYPED, 1)).filter(|_| is_yes);
        // In a choice, a capital only marks the default.
        let chosen = || found(&CHOICE, 1 + side).map(|it| it.to_lowercase());
        found(&KEYED[side], 1).or_else(typed).or_else(chosen).unwrap_or(usual.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answers_are_read_from_the_prompt() {
        let table = [
            ("Approve? [y/N]: ", "y", "n", false),
            ("\x1b[1mRun it?\x1b[0m (Y/n) ", "y", "n", true),
            ("Do you approve (yes/no)?\n", "yes", "no", false),
            ("Proceed? [y/n] (y): ", "y", "n", true),
            ("Do you want to proceed with the file write? [y/*] ", "y", "n", false),
            ("Your decision ('approve' or 'reject'): ", "approve", "reject", false),
            ("Pay 42\n  1) Yes\n  2) No\n> ", "1", "2", false),
            ("Type YES to confirm: ", "YES", "n", false),
            ("Press Enter to approve, or n to refuse? ", "", "n", true),
        ];
        for (text, yes, no, by_default) in table {
            let prompt = Prompt::read(text);
            let read = (prompt.word(true), prompt.word(false), prompt.takes_empty_for_yes());
            assert_eq!(read, (yes.into(), no.into(), by_default), "{text}");
            assert!(prompt.asks_for_approval(), "{text}");
        }
    }

    #[test]
    fn a_count_of_repeats_is_not_a_place_in_a_list() {
        for text in ["Pay (2 times)? ", "Pay ×2\nGo on? ", "2x pay? ", "Pay twice? "] {
            assert!(Prompt::read(text).asks_for_repeats(), "{text}");
        }
        for text in ["Call 1 of 2: pay? ", "[2/2] pay box2? ", "Pay (1 times)? "] {
            assert!(!Prompt::read(text).asks_for_repeats(), "{text}");
        }
    }

    #[test]
    fn a_report_of_an_approval_asks_for_none() {
        for text in ["Approved: pay\n", "Did not allow it.\nYou: ", "Which city? ", ""] {
            assert!(!Prompt::read(text).asks_for_approval(), "{text}");
        }
    }
}
