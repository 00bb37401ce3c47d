//! Keeps secrets out of what is printed and written. A history has them as they were sent, so that
//! no route and no verdict depends on what is hidden.

use parking_lot::RwLock;
use regex_lite::{Regex, escape};

/// A shorter value would be found in innocent text.
pub const CHARS_MIN: usize = 8;
/// A longer value is matched piece by piece, which keeps each pattern small.
const PIECE_CHARS: usize = 256;
const IN_ITS_PLACE: &str = "[secret]";

/// For the whole process, as its standard output is.
static PATTERNS: RwLock<Vec<Regex>> = RwLock::new(Vec::new());

pub fn hide_from_now<'a>(secrets: impl Iterator<Item = &'a str>) {
    let mut patterns = PATTERNS.write();
    // Line by line, since output is cut and shown that way.
    for text in secrets.flat_map(str::lines).flat_map(with_segments) {
        let chars: Vec<char> = text.trim().chars().collect();
        patterns.extend(chars.chunks(PIECE_CHARS).filter_map(pattern));
    }
    // One secret may be part of another, of which nothing is to be left.
    patterns.sort_by_key(|pattern| std::cmp::Reverse(pattern.as_str().len()));
}

pub fn hidden(text: &str) -> String {
    let hide = |text: String, pattern: &Regex| pattern.replace_all(&text, IN_ITS_PLACE).into();
    PATTERNS.read().iter().fold(text.into(), hide)
}

pub fn hide(text: &mut String) {
    *text = hidden(text);
}

/// A path is shown segment by segment. One that is a plain word, as in a webhook's, gives nothing away.
fn with_segments(secret: &str) -> impl Iterator<Item = &str> {
    let is_telling = |part: &&str| part.contains(|c: char| c.is_uppercase() || c.is_ascii_digit());
    let segments = secret.split('/').filter(move |part| *part != secret).filter(is_telling);
    segments.chain([secret])
}

fn pattern(secret: &[char]) -> Option<Regex> {
    let spelled: String = secret.iter().map(|&c| format!("(?:{})", spellings(c))).collect();
    Regex::new(&spelled).ok().filter(|_| secret.len() >= CHARS_MIN)
}

/// Encoders differ in which characters they escape, and one's output may pass through another.
fn spellings(c: char) -> String {
    let itself = escape(c.encode_utf8(&mut [0; 4]));
    if c.is_ascii_alphanumeric() {
        return itself;
    }
    let (bytes, units) = (c.to_string().into_bytes(), c.encode_utf16(&mut [0; 2]).to_vec());
    let as_bytes: String = bytes.iter().map(|it| format!(r"(?:%(?:25)*|\\+x){it:02x}")).collect();
    let as_units: String = units.iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let short = match c {
        ' ' => r"|\+",
        '\t' => r"|\\+t",
        _ => "",
    };
    format!(r"(?i:{as_bytes}|{as_units})|\\*{itself}{short}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_was_encoded() {
        let long = "0123456789abcdef".repeat(20);
        hide_from_now(
            ["p@ss \"w/é😀\\%", "first-line\nsecond-line", "short", &long, "services/T0123ABCD/"]
                .into_iter(),
        );
        for spelled in [
            "p@ss \"w/é😀\\%",
            r#"p@ss \"w/é😀\\%"#,
            r#"p@ss \"w\/\u00e9\ud83d\ude00\\%"#,
            r#"p@ss \\\"w/\\u00E9\\ud83d\\ude00\\\\%"#,
            "p%40ss%20%22w/%C3%A9%F0%9F%98%80%5C%25",
            "p%40ss+%22w%2f%c3%a9%f0%9f%98%80%5c%25",
            "p%2540ss%2520%2522w%252F%25C3%25A9%25F0%259F%2598%2580%255C%2525",
            r#"p@ss "w/\xc3\xa9\xf0\x9f\x98\x80\\%"#,
            "second-line",
        ] {
            assert_eq!(hidden(&format!("<{spelled}>")), "<[secret]>", "{spelled}");
        }
        assert_eq!(hidden(&long), "[secret][secret]");
        assert_eq!(hidden("services T0123ABCD"), "services [secret]");
        assert_eq!(hidden("short p@ss"), "short p@ss");
    }
}
