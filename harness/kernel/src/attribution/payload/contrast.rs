//! Tells two long values by the part in which they differ.

use serde_json::Value;

use super::{Change, same};
use crate::secrets::hidden;

/// Shorter values are shown whole, and this much is kept before the first difference in longer ones.
const WHOLE_CHARS_MAX: usize = 40;
const LEAD_CHARS: usize = 8;

pub struct Contrast {
    /// Such as `items[0].count`.
    pub place: String,
    pub shown: String,
    pub ran: String,
}

impl Change<'_> {
    pub fn contrast(&self) -> Contrast {
        let (mut place, mut shown, mut ran) = (self.key.to_string(), self.shown, self.ran);
        while is_long(&ran.to_string())
            && let Some((step, shown_member, ran_member)) = differing_member(shown, ran)
        {
            place += &step;
            (shown, ran) = (shown_member, ran_member);
        }
        // Before the cut, which could leave the end of a secret.
        let (shown, ran) = (hidden(&shown.to_string()), hidden(&ran.to_string()));
        let common = shown.chars().zip(ran.chars()).take_while(|(one, other)| one == other).count();
        let skipped = if is_long(&ran) { common.saturating_sub(LEAD_CHARS) } else { 0 };
        Contrast { place, shown: without_start(&shown, skipped), ran: without_start(&ran, skipped) }
    }
}

fn is_long(text: &str) -> bool {
    text.chars().count() > WHOLE_CHARS_MAX
}

/// The first member that both have, with other values, and the step that leads to it.
fn differing_member<'a>(
    one: &'a Value,
    other: &'a Value,
) -> Option<(String, &'a Value, &'a Value)> {
    let mut members: Box<dyn Iterator<Item = _>> = match one {
        Value::Object(members) => Box::new(
            members.iter().filter_map(|(key, it)| Some((format!(".{key}"), it, other.get(key)?))),
        ),
        Value::Array(items) => Box::new(
            items
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((format!("[{at}]"), it, other.get(at)?))),
        ),
        _ => return None,
    };
    members.find(|(_, one, other)| !same(one, other))
}

fn without_start(text: &str, chars: usize) -> String {
    let mark = (chars > 0).then_some('…');
    mark.into_iter().chain(text.chars().skip(chars)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn told(shown: Value, ran: Value) -> String {
        let Contrast { place, shown, ran } =
            Change { key: "a", shown: &shown, ran: &ran }.contrast();
        format!("{place} {shown} {ran}")
    }

    #[test]
    fn only_a_long_value_is_narrowed_to_its_difference() {
        let pad = "é".repeat(50);
        assert_eq!(told(json!([1, 2]), json!([1, 3])), "a [1,2] [1,3]");
        assert_eq!(told(json!([{"b": pad, "n": 1}]), json!([{"b": pad, "n": 9}])), "a[0].n 1 9");
        let (one, other) = (json!(format!("{pad}A")), json!(format!("{pad}B")));
        assert_eq!(told(one, other), "a …ééééééééA\" …ééééééééB\"");
    }
}
