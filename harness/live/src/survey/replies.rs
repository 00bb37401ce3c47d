//! Adds to a made-up reply the fields whose absence made the subject fail in a clean run.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Value, json};

use super::advice::error_after_reply;
use crate::case::{CaseResult, Profile};
use crate::peers::tools::MADE_UP_ID;

/// As Python, pydantic and the usual wrappers of their errors name a field.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)KeyError\W+(\w+)|^(\w+)\n\s+Field required|loc\W+(\w+)\W+msg\W+Field required|Error: '(\w+)'$")
        .expect("it is valid")
});
static NOT_A_LIST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(\w+)\n\s+Input should be a valid (list|array)").expect("it is valid")
});

/// Says whether the run would now go otherwise.
pub fn learn(profile: &mut Profile, played: &CaseResult) -> bool {
    let Some(((tool, _), error)) =
        played.seen.made_up_replies.last().zip(error_after_reply(played))
    else {
        return false;
    };
    let fields = profile.learned.reply_fields.entry(tool.clone()).or_default();
    let before = fields.clone();
    let names = |regex: &Regex| -> Vec<String> {
        let each = regex
            .captures_iter(error)
            .filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str().into()));
        each.collect()
    };
    // A text of digits passes for a number too, with most parsers.
    for name in names(&MISSING) {
        let inner = fields.values_mut().filter_map(Value::as_object_mut);
        inner.for_each(|object| object.extend([(name.clone(), MADE_UP_ID.into())]));
        fields.entry(name).or_insert(Value::from(MADE_UP_ID));
    }
    if error.contains("string indices must be integers") {
        fields.values_mut().filter(|it| it.is_string()).for_each(|it| *it = json!({}));
    }
    fields.extend(names(&NOT_A_LIST).into_iter().map(|name| (name, json!([]))));
    *fields != before
}
