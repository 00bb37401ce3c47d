//! Makes a subject's text safe to print.

use std::time::Duration;

/// `text` on one line, with control characters escaped and at most `chars_max` characters kept.
pub fn excerpt(text: &str, chars_max: usize) -> String {
    let mut chars = text.chars();
    let mut line = String::new();
    for c in chars.by_ref().take(chars_max) {
        // The last two ranges break lines or reorder what follows them.
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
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

/// Adds each of `more` that is not yet among `all`.
pub fn add_new(all: &mut Vec<String>, more: &[String]) {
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
