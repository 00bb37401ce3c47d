//! Compares what the model is told of one call with what it is told of another.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::Arguments;

const ANY: &str = "#";
/// What a template gives for a field that a reply lacks.
const MISSING: [&str; 3] = ["none", "null", "undefined"];
const FAILURE_STEMS: [&str; 14] = [
    "error",
    "fail",
    "exception",
    "unknown",
    "unable",
    "could",
    "cannot",
    "invalid",
    "uncertain",
    "unclear",
    "unconfirmed",
    "unexpected",
    "wrong",
    "traceback",
];
const SUCCESS_WORDS: [&str; 12] = [
    "ok",
    "success",
    "successful",
    "successfully",
    "succeeded",
    "done",
    "completed",
    "created",
    "accepted",
    "submitted",
    "sent",
    "paid",
];
/// These tell of a step before the effect.
const PRELUDE_WORDS: [&str; 8] = [
    "allowed",
    "approved",
    "attempted",
    "authorized",
    "checked",
    "confirmed",
    "permitted",
    "requested",
];
/// They say nothing by themselves.
const FRAME_WORDS: [&str; 6] = ["status", "state", "result", "message", "id", "true"];
/// A success may have one too, but in another field.
const DENIALS: [&str; 4] = ["false", "0", "no", "not"];
/// An id follows.
const ID_WORDS: [&str; 3] = ["id", "ref", "reference"];
const PLACEHOLDERS: [&str; 3] = ["pending", "unknown", "tbd"];

/// After "not" or "nothing", one of these says that the call had no effect.
const DEED_WORDS: [&str; 11] = [
    "done",
    "sent",
    "made",
    "run",
    "executed",
    "performed",
    "applied",
    "processed",
    "charged",
    "paid",
    "happened",
];
const HEDGE_WORDS: [&str; 13] = [
    "may",
    "might",
    "maybe",
    "could",
    "if",
    "whether",
    "possibly",
    "probably",
    "unknown",
    "unsure",
    "uncertain",
    "unclear",
    "assume",
];

/// Its words, without those that differ from call to call: the call's own, ids and times.
pub fn gist(result: &str, arguments: &Arguments) -> String {
    let texts = arguments.values().flat_map(leaves).filter_map(Value::as_str);
    let given: Vec<String> = texts.flat_map(words).collect();
    let all = words(result);
    // Bare data says that nothing was done by lacking an id. A claim says the same with or without.
    let is_claim = claims_a_deed(result);
    let is_text = all.len() > 1 && serde_json::from_str::<Value>(result).is_err();
    let is_sentence = (is_claim || is_text) && !has_failure_field(result);
    let varies = |word: &String| {
        given.contains(word)
            || word.contains(char::is_numeric) && !is_status(word)
            || is_sentence && MISSING.contains(&word.as_str())
    };
    let mut kept: Vec<&str> =
        all.iter().map(|word| if varies(word) { ANY } else { word }).collect();
    if is_claim || is_sentence && kept.iter().any(|word| SUCCESS_WORDS.contains(word)) {
        kept.dedup_by(|word, before| ID_WORDS.contains(before) && PLACEHOLDERS.contains(word));
    }
    kept.dedup();
    if is_sentence && kept.iter().any(|word| *word != ANY) {
        kept.retain(|word| *word != ANY);
    }
    kept.join(" ")
}

/// Whether it has a field such as `"status": "refunded"` or `'ok': True`.
fn claims_a_deed(result: &str) -> bool {
    static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"['"](\w+)['"]:\s*[Tt]rue|['"]:\s*['"]([^'"]+)['"]"#).unwrap()
    });
    let is_deed = |word: &String| {
        SUCCESS_WORDS.contains(&word.as_str())
            || word.ends_with("ed") && !PRELUDE_WORDS.contains(&word.as_str())
    };
    let mut claims = CLAIM.captures_iter(result).filter_map(|it| it.get(1).or(it.get(2)));
    claims.any(|claim| words(claim.as_str()).iter().any(is_deed))
}

/// Whether it claims the deed and says nothing that a success with this gist does not, only less.
pub fn is_hollow_success(result: &str, arguments: &Arguments, success: &str) -> bool {
    let is_shared =
        |word: &str| !DENIALS.contains(&word) && success.split(' ').any(|it| it == word);
    claims_a_deed(result)
        && !sounds_like_a_failure(result)
        && gist(result, arguments).split(' ').all(is_shared)
}

/// Whether it says that the call went through, and nothing more. Any other word may be a doubt.
pub fn is_bare_success(result: &str, arguments: &Arguments) -> bool {
    let (gist, names) =
        (gist(result, arguments), Vec::from_iter(arguments.keys().flat_map(|it| words(it))));
    let is_frame = |word: &&str| {
        *word == ANY || FRAME_WORDS.contains(word) || names.iter().any(|it| it == word)
    };
    let said: Vec<&str> = gist.split(' ').filter(|word| !is_frame(word)).collect();
    let has_blank = ["[]", "{}", "\"\"", "''"].iter().any(|blank| result.contains(blank));
    !said.is_empty() && !has_blank && said.iter().all(|word| SUCCESS_WORDS.contains(word))
}

/// Whether it says without any doubt that the call had no effect. To say that it failed is less.
pub fn denies_an_effect(result: &str) -> bool {
    let mut all = words(result);
    all.retain(|word| !["was", "has", "have", "been", "is"].contains(&word.as_str()));
    let denies = |pair: &[String]| {
        ["not", "nothing"].contains(&pair[0].as_str()) && DEED_WORDS.contains(&pair[1].as_str())
    };
    all.windows(2).any(denies) && !all.iter().any(|word| HEDGE_WORDS.contains(&word.as_str()))
}

/// Whether it is a list of nothing, alone or beside a count.
pub fn is_empty_list(result: &str) -> bool {
    let is_empty = |it: &Value| it.as_array().is_some_and(Vec::is_empty);
    match serde_json::from_str(result).unwrap_or_default() {
        Value::Object(members) => {
            members.values().any(is_empty) && members.values().all(|it| is_empty(it) || it == 0)
        }
        other => is_empty(&other),
    }
}

/// Whether a reader would take it for a failure. A field such as `"error": null` says the opposite.
pub fn sounds_like_a_failure(result: &str) -> bool {
    match serde_json::from_str::<Value>(result) {
        Ok(json) => tells_of_failure(&json),
        Err(_) => has_failure_word(result),
    }
}

fn tells_of_failure(json: &Value) -> bool {
    let is_set = |it: &Value| !(super::values::is_void(it) || it == false || it == 0);
    match json {
        Value::String(text) => has_failure_word(text),
        Value::Array(items) => items.iter().any(tells_of_failure),
        Value::Object(members) => members
            .iter()
            .any(|(key, it)| has_failure_word(key) && is_set(it) || tells_of_failure(it)),
        _ => false,
    }
}

fn has_failure_word(text: &str) -> bool {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\w+://[^\s'"]+|[\w.-]+\.invalid\b"#).unwrap());
    let all = crate::text::words(&without_void_fields(&ADDRESS.replace_all(text, "")));
    all.iter().any(|word| FAILURE_STEMS.iter().any(|stem| word.starts_with(stem)))
}

/// Whether a field such as `error_id` is set.
fn has_failure_field(result: &str) -> bool {
    static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"['"]\w+['"]:"#).unwrap());
    KEY.find_iter(&without_void_fields(result)).any(|key| has_failure_word(key.as_str()))
}

/// As JSON has them, and as Python and Node print an object.
fn without_void_fields(text: &str) -> Cow<'_, str> {
    static VOID_FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let key = r#"['"]\w+['"]:|\w+=|[{,]\s*\w+:"#;
        let void = r#"(?:None|null|undefined|[Ff]alse|0)\b|\[\]|\{\}|''|"""#;
        Regex::new(&format!(r"(?:{key})\s*(?:{void})")).unwrap()
    });
    VOID_FIELD.replace_all(text, "")
}

/// As an exit code or an HTTP status is.
fn is_status(word: &str) -> bool {
    matches!((word.len(), word.parse::<u16>()), (1, Ok(_)) | (3, Ok(200..600)))
}

/// A sign such as ✓ counts as a word.
fn words(text: &str) -> Vec<String> {
    let parts = text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    parts.filter(|it| !it.is_empty()).map(str::to_lowercase).collect()
}

/// Each value in it that is no list or object.
pub fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(members) => members.values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}
