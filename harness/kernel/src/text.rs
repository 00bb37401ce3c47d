//! Makes a subject's text safe to print.

use std::fmt::Write;
use std::time::Duration;

/// How many names a short list shows.
pub const NAMES_MAX: usize = 8;

/// `text` on one line, with secrets hidden, control characters escaped and at most `chars_max`
/// characters kept.
pub fn excerpt(text: &str, chars_max: usize) -> String {
    // Before the cut, which could leave half of a secret.
    let text = crate::secrets::hidden(text);
    let mut chars = text.chars();
    let mut line = String::new();
    for c in chars.by_ref().take(chars_max) {
        let moves_text = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let is_not_xml = matches!(c, '\u{fffe}' | '\u{ffff}');
        if c.is_control() || moves_text || is_not_xml {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    if chars.next().is_some() {
        line.push('…');
    }
    line
}

/// As [`excerpt`], but the cut is in the middle, since an error often ends with its cause.
pub fn both_ends(text: &str, chars_max: usize) -> String {
    let chars: Vec<char> = crate::secrets::hidden(text).chars().collect();
    if chars.len() <= chars_max {
        return excerpt(text, chars_max);
    }
    let (head, tail) = (&chars[..chars_max / 2], &chars[chars.len() - chars_max / 2..]);
    excerpt(&String::from_iter(head.iter().chain(&['…']).chain(tail)), usize::MAX)
}

/// "1 case", "2,000 cases".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// The words of a name such as `dry_run` or `filePath`, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        let begins_a_word = letter.is_uppercase() && spaced.ends_with(char::is_lowercase);
        spaced.extend(begins_a_word.then_some(' ').into_iter().chain([letter]));
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Adds each of `more` that is not yet among `all`.
pub fn add_new<T: Clone + PartialEq>(all: &mut Vec<T>, more: &[T]) {
    for text in more {
        if !all.contains(text) {
            all.push(text.clone());
        }
    }
}

/// Such as `250 ms`, `63 s` or `10 min`. Up to two minutes, it is exact to the millisecond.
pub fn spoken(time: Duration) -> String {
    match (time.as_millis(), time.as_secs()) {
        (ms @ ..1000, _) => format!("{ms} ms"),
        (ms, ..120) => format!("{} s", ms as f64 / 1000.0),
        (_, seconds) if seconds % 60 == 0 => format!("{} min", seconds / 60),
        (_, seconds) => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// A line of `heading` and at most `most` of the items, or nothing if there are none.
pub fn list(out: &mut String, heading: &str, items: &[String], most: usize) -> std::fmt::Result {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "{heading}: {}", listed(items, most))
}

/// As in `a, b and 3 more`.
pub fn listed(items: &[String], most: usize) -> String {
    let more = (items.len() > most).then(|| format!(" and {} more", items.len() - most));
    excerpt(&items[..items.len().min(most)].join(", "), 1000) + &more.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_is_hidden_before_the_text_is_cut() {
        crate::secrets::hide_from_now(["cut-in-the-middle"].into_iter());
        assert_eq!(super::excerpt("a cut-in-the-middle", 9), "a [secret…");
    }
}
