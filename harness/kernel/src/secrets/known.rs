//! The values that are known to be secret, and how they may be spelled.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::OnceLock;

use data_encoding::{BASE64, BASE64URL, HEXLOWER};
use parking_lot::RwLock;
use regex_lite::{Regex, escape};

/// A shorter value would be found in innocent text.
const CHARS_MIN: usize = 8;
/// The same for one that is no word and no number.
const MIXED_CHARS_MIN: usize = 6;
/// A longer value is matched piece by piece, which keeps each pattern small.
const PIECE_CHARS: usize = 256;
/// Short enough for a line of wrapped base64 to hold a whole one.
const ENCODED_PIECE_BYTES: usize = 26;
/// A subject may make a new token for each request.
const PIECES_MAX: usize = 50_000;

/// For the whole process, as its standard output is.
static PIECES: RwLock<BTreeMap<String, Piece>> = RwLock::new(BTreeMap::new());

/// Names that the output needs, and that are no secret to whoever reads the code.
static PUBLIC: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

struct Piece {
    /// A part that no encoder changes. Most texts lack it, and never need the pattern.
    anchor: String,
    pattern: OnceLock<Option<Regex>>,
    /// The encoded text on both sides of it holds the rest of the secret.
    is_encoded: bool,
}

/// Whether finding this value in a text says that it is the secret.
pub fn is_telling(value: &str) -> bool {
    let is_mixed = value.contains(char::is_alphabetic) && !value.chars().all(char::is_alphabetic);
    value.chars().count() >= if is_mixed { MIXED_CHARS_MIN } else { CHARS_MIN }
}

pub fn hide_from_now<'a>(secrets: impl Iterator<Item = &'a str>) {
    // Line by line, since output is cut and shown that way.
    for secret in secrets.flat_map(str::lines).map(str::trim).filter(|it| is_telling(it)) {
        if PIECES.read().contains_key(secret) {
            continue;
        }
        let plain = with_parts(secret).flat_map(pieces).map(|text| (text, false));
        let all = plain.chain(encodings(secret.as_bytes()).map(|text| (text, true)));
        let mut known = PIECES.write();
        for (text, is_encoded) in all.take(PIECES_MAX.saturating_sub(known.len())) {
            let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
            let anchor = runs.max_by_key(|run| run.len()).unwrap_or_default().into();
            known.entry(text).or_insert(Piece { anchor, pattern: OnceLock::new(), is_encoded });
        }
    }
}

/// For the name of a tool or a program, which a `.env` may hold too.
pub fn show_from_now(name: &str) {
    if !PUBLIC.read().contains(name) {
        PUBLIC.write().insert(name.into());
    }
}

pub(super) fn places(text: &str) -> Vec<Range<usize>> {
    let (known, mut places) = (PIECES.read(), Vec::new());
    let likely = known.iter().filter(|(_, piece)| text.contains(&piece.anchor));
    for (secret, piece) in likely.filter(|(secret, _)| !PUBLIC.read().contains(*secret)) {
        let found =
            piece.pattern.get_or_init(|| pattern(secret)).iter().flat_map(|it| it.find_iter(text));
        places.extend(
            found.map(|it| if piece.is_encoded { widened(text, it.range()) } else { it.range() }),
        );
    }
    places
}

/// A URL or a list is shown part by part. One that is a plain word or a host, as in a webhook's, gives nothing away.
fn with_parts(secret: &str) -> impl Iterator<Item = &str> {
    let (user, rest) = match secret.split_once("://") {
        Some((_, rest)) => {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            (authority.rsplit_once('@').unwrap_or_default().0, path)
        }
        None => ("", secret),
    };
    let is_odd = |part: &&str| part.contains(|c: char| c.is_uppercase() || c.is_ascii_digit());
    let parts = rest.split(['/', ' ', ',']).filter(|part| !is_region(part)).chain([user]);
    parts.filter(|part| part.len() >= CHARS_MIN).filter(is_odd).chain([secret])
}

/// As in `us-east-1`, which a signature holds beside its key, and a host's name too.
fn is_region(part: &str) -> bool {
    const QUARTERS: [&str; 5] = ["north", "south", "east", "west", "central"];
    match part.split('-').collect::<Vec<_>>()[..] {
        [area, quarter, number] | [area, "gov", quarter, number] => {
            area.len() == 2
                && number.len() == 1
                && QUARTERS.iter().any(|it| quarter.starts_with(it))
        }
        _ => false,
    }
}

fn pieces(secret: &str) -> Vec<String> {
    let chars: Vec<char> = secret.chars().collect();
    chars.chunks(PIECE_CHARS).map(String::from_iter).filter(|piece| is_telling(piece)).collect()
}

/// Base64 takes three bytes at a time, so what comes before a secret decides among three spellings.
fn encodings(secret: &[u8]) -> impl Iterator<Item = String> {
    let shifted = secret
        .chunks(ENCODED_PIECE_BYTES)
        .flat_map(|piece| (0..3).filter_map(|skip| piece.get(skip..)));
    let whole_groups = shifted.map(|bytes| &bytes[..bytes.len() / 3 * 3]);
    let long_enough = whole_groups.filter(|bytes| bytes.len() >= MIXED_CHARS_MIN);
    long_enough.flat_map(|bytes| [&BASE64, &BASE64URL, &HEXLOWER].map(|code| code.encode(bytes)))
}

fn widened(text: &str, found: Range<usize>) -> Range<usize> {
    let is_encoded = |c: char| c.is_ascii_alphanumeric() || "+/_-".contains(c);
    let after = text[found.end..].trim_start_matches(is_encoded).trim_start_matches('=');
    text[..found.start].trim_end_matches(is_encoded).len()..text.len() - after.len()
}

fn pattern(secret: &str) -> Option<Regex> {
    Regex::new(&secret.chars().map(|c| format!("(?:{})", spellings(c))).collect::<String>()).ok()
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
