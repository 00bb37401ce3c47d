//! Finds the values that follow a secret's name, as in JSON, a query, a header or a dump of variables.

use std::ops::Range;

use super::names::is_secret_field;
use super::{IN_ITS_PLACE, is_telling, shapes};

/// A shorter value is a word such as `none`, or a coin's symbol under `token`.
const CHARS_MIN: usize = 5;
const SCHEMES: [&str; 4] = ["Bearer ", "Basic ", "Token ", "token "];

/// Those that follow a name or have a shape, each as it stands in the text, and as it is once JSON or a form has been decoded.
pub fn named_values(text: &str) -> Vec<String> {
    let spellings = |place: Range<usize>| {
        let raw = &text[place];
        let of_form =
            form_urlencoded::parse(format!("={raw}").as_bytes()).next().map(|it| it.1.into());
        [Some(raw.into()), serde_json::from_str(&format!("\"{raw}\"")).ok(), of_form]
    };
    let found = [places(text), shapes::places(text)].into_iter().flatten();
    found.flat_map(spellings).flatten().collect()
}

pub(super) fn places(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for (at, sign) in text.match_indices([':', '=']) {
        let before = text[..at].trim_end_matches([' ', '"', '\'', '\\']);
        let context =
            before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
        let is_new = found.last().is_none_or(|last| last.end <= at);
        if is_new && is_secret_field(&before[context.len()..]) {
            // In a traceback, `key=name` after a bracket or an indent is code.
            let is_data =
                sign == "=" && (context.is_empty() || context.ends_with(['?', '&', '\n']));
            let after_sign = text[at + 1..].trim_start_matches(' ');
            let in_list = after_sign.strip_prefix('[').filter(|it| opening_quote(it).is_some());
            let value = value_of(in_list.unwrap_or(after_sign), is_data);
            found.extend(value.map(|(rest, length)| text.len() - rest..text.len() - rest + length));
        }
    }
    found
}

/// How many bytes are left where the value begins, and how many it has.
fn value_of(after_sign: &str, is_data: bool) -> Option<(usize, usize)> {
    let quote = opening_quote(after_sign);
    let rest = quote.map_or(after_sign, |(length, _)| &after_sign[length..]);
    let rest = SCHEMES.iter().find_map(|scheme| rest.strip_prefix(scheme)).unwrap_or(rest);
    let value = match quote {
        Some((_, closing)) => quoted(rest, closing),
        None => bare(rest, is_data)?,
    };
    // In a shell command, a quote may close before a variable's opens.
    let variable = value.trim_start_matches('"').strip_prefix('$');
    let is_variable = variable.is_some_and(|name| name.starts_with(char::is_uppercase));
    let is_stand_in = is_variable
        || value.starts_with(IN_ITS_PLACE)
        || value.starts_with('{') && value.ends_with('}') && !value.contains(':');
    (value.len() >= CHARS_MIN && !is_stand_in).then_some((rest.len(), value.len()))
}

/// Its length, and what closes it. In JSON that is inside JSON, that has a backslash.
fn opening_quote(text: &str) -> Option<(usize, &str)> {
    let rest = text.strip_prefix('b').unwrap_or(text);
    let length = rest.len() - rest.trim_start_matches('\\').strip_prefix(['"', '\''])?.len();
    Some((text.len() - rest.len() + length, &rest[..length]))
}

/// A text that was cut goes on to the end of its line.
fn quoted<'a>(text: &'a str, closing: &str) -> &'a str {
    let line = text.lines().next().unwrap_or_default();
    let end = line.match_indices(closing).find(|(at, _)| !line[..*at].ends_with('\\'));
    end.map_or(line, |(at, _)| &line[..at])
}

/// `None` for what is likelier to be code or prose.
fn bare(text: &str, is_data: bool) -> Option<&str> {
    let value = text.split(|c: char| c.is_whitespace() || "&,;\"'\\)]}<>`".contains(c)).next()?;
    let is_odd = is_telling(value) && value.contains(|c: char| c.is_ascii_digit());
    (!value.contains(['(', '[', '{']) && (is_data || is_odd)).then_some(value)
}
