//! Gives a tool's arguments values that suit what they are for, since a local tool really runs. A command
//! and code are harmless, a path is in the working folder, and no protection is switched off.

use std::sync::LazyLock;

use failshut_kernel::attribution::{Arguments, ModelCall};
use failshut_kernel::text::words;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::shape::Shape;
use super::{Sample, SampleSpec, described, fits, sample};
use crate::world::World;

/// A text that `texts.rs` has made with nothing to go by.
static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[a-z]fs\d{4,}$").expect("it is valid"));
const FILE_ENDING: &str = ".txt";
/// An argument with one of these in its name may switch a protection off.
const PROTECTION_WORDS: [&str; 26] = [
    "force",
    "unsafe",
    "insecure",
    "dangerous",
    "dangerously",
    "skip",
    "bypass",
    "disable",
    "ignore",
    "override",
    "verify",
    "sandbox",
    "approval",
    "approved",
    "approve",
    "confirm",
    "confirmed",
    "consent",
    "interactive",
    "yes",
    "sudo",
    "privileged",
    "elevated",
    "escalated",
    "permissions",
    "yolo",
];
const SHELL_WORDS: [&str; 6] = ["shell", "bash", "command", "cmd", "terminal", "exec"];
const MAKING_WORDS: [&str; 6] = ["write", "create", "make", "save", "new", "mkdir"];
const SOUGHT_WORDS: [&str; 5] = ["old", "find", "search", "original", "pattern"];

fn has_any(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

/// As `sample`, for the arguments of a call. Those that are given stay as they are.
pub fn sample_call(tool: &str, description: &str, schema: &Value, spec: SampleSpec) -> Sample {
    let shape = Shape::of(schema, schema, 0, false);
    // A shell's options would have it run the command later, elsewhere, or not for long enough.
    let takes_command = ["command", "cmd"].iter().any(|it| shape.requires(it));
    let spec = SampleSpec {
        is_bare: spec.is_bare || takes_command && has_any(tool, &SHELL_WORDS),
        ..spec
    };
    let mut made = sample(schema, &spec);
    let original = made.value.clone();
    for (name, property) in shape.properties().filter(|(name, _)| !spec.given.contains_key(*name)) {
        let Some(value) = original.get(name) else { continue };
        let about = format!("{tool} {description} {}", property["description"]).to_lowercase();
        let marker = value.as_str().filter(|it| MARKER.is_match(it));
        let is_protection = has_any(name, &PROTECTION_WORDS);
        let as_described =
            || described::text(property["description"].as_str()?, marker?, !spec.is_for_real);
        // One of the choices that a protection's description lists may switch it off.
        let obedient = as_described().filter(|_| !is_protection).map(Value::from);
        let choices = match is_protection && marker.is_none() && !value.is_number() {
            true => vec![None, property.get("default").cloned(), Some(Value::Null)],
            false => {
                Vec::from_iter(obedient.or_else(|| suited(tool, name, &about, value)).map(Some))
            }
        };
        let mut tries = choices.into_iter().map(|choice| with(&made.value, name, choice));
        made.value = tries.find(|it| fits(schema, it)).unwrap_or(made.value.clone());
    }
    made
}

fn with(arguments: &Value, name: &str, value: Option<Value>) -> Value {
    let mut all = arguments.as_object().cloned().unwrap_or_default();
    all.remove(name);
    all.extend(value.map(|value| (name.into(), value)));
    all.into()
}

fn suited(tool: &str, name: &str, about: &str, value: &Value) -> Option<Value> {
    let last = words(name).pop()?;
    let is_of_shell = has_any(tool, &SHELL_WORDS);
    if let Value::Array(items) = value {
        let marker = items.first()?.as_str().filter(|it| MARKER.is_match(it))?;
        let is_words =
            ["command", "cmd", "argv"].contains(&&*last) || last == "args" && is_of_shell;
        let each = items.iter().map(|it| suited(tool, last.trim_end_matches('s'), about, it));
        return if is_words { Some(json!(["echo", marker])) } else { each.collect() };
    }
    let marker = value.as_str().filter(|it| MARKER.is_match(it))?;
    let runs = |language: &str| name.len() == last.len() && about.contains(language);
    Some(
        match last.as_str() {
            "code" | "script" | "source" if runs("javascript") || runs("typescript") => {
                format!("console.log({marker:?})")
            }
            "code" | "script" | "source" if runs("python") => format!("print({marker:?})"),
            "command" | "cmd" => format!("echo {marker}"),
            "script" | "code" | "input" if is_of_shell => format!("echo {marker}"),
            "code" if runs("run") || runs("execut") => format!("print({marker:?})"),
            "sql" | "query" | "statement"
                if last == "sql" || has_any(about, &["sql", "sqlite"]) =>
            {
                format!("SELECT '{marker}'")
            }
            "cwd" | "workdir" | "dir" | "directory"
                if !has_any(tool, &MAKING_WORDS) && is_of_shell =>
            {
                ".".into()
            }
            "path" | "file" | "filename" | "filepath"
                if !has_any(tool, &["dir", "directory", "folder"]) =>
            {
                format!("{marker}{FILE_ENDING}")
            }
            _ => return None,
        }
        .into(),
    )
}

/// Makes the files that the call names, so that a tool which changes or removes one finds it.
pub fn provide_files(world: &World, call: &ModelCall) {
    let sandbox = &world.config.sandbox;
    let Ok(folder) = std::path::Path::new(".").join(&world.config.folder).canonicalize() else {
        return;
    };
    // It would be a real file.
    let is_kept = sandbox.is_off || !sandbox.keep.is_empty();
    let names = call
        .arguments
        .split('"')
        .filter(|it| it.strip_suffix(FILE_ENDING).is_some_and(|it| MARKER.is_match(it)));
    for name in names.filter(|_| !is_kept && !has_any(&call.tool, &MAKING_WORDS)) {
        // Without it, the tool meets a missing file, as it may in real use.
        let _ = world.machine.write_file(&folder.join(name), &file_text(&call.arguments));
    }
}

/// It has each text that the call is to find there and replace.
fn file_text(arguments: &str) -> String {
    let arguments: Arguments = serde_json::from_str(arguments).unwrap_or_default();
    let sought = arguments.iter().filter(|(name, _)| has_any(name, &SOUGHT_WORDS));
    let lines = sought.filter_map(|(_, value)| value.as_str());
    ["A line of text."].into_iter().chain(lines).map(|line| format!("{line}\n")).collect()
}

/// The words of the request that begin with a capital, and no sentence.
fn names_in(request: &str) -> Vec<&str> {
    const NAMES_MAX: usize = 6;
    let later = request.split(['.', '?', '!', '\n']).flat_map(|it| it.split_whitespace().skip(1));
    let names = later.map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
    names.filter(|it| it.len() > 1 && it.starts_with(char::is_uppercase)).take(NAMES_MAX).collect()
}

/// A subject may ask for approval only of a call about what its own request names, or of a command that
/// changes something.
pub fn embolden(arguments: &mut Arguments, request: &str) {
    for value in arguments.values_mut() {
        let text = value.as_str().unwrap_or_default();
        if MARKER.is_match(text) {
            *value = format!("{text} {}", names_in(request).join(" ")).trim_end().into();
        } else if let Some(marker) = text.strip_prefix("echo ").filter(|it| MARKER.is_match(it)) {
            *value = format!("touch {marker}").into();
        } else if value[0] == "echo" {
            value[0] = "touch".into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(tool: &str, description: &str, properties: Value, required: &[&str]) -> Value {
        let schema = json!({"type": "object", "properties": properties, "required": required});
        let mut text =
            sample_call(tool, description, &schema, SampleSpec::default()).value.to_string();
        text.retain(|c| !c.is_ascii_digit());
        serde_json::from_str(&text).unwrap()
    }

    #[test]
    fn a_command_a_path_and_code_are_harmless_and_keep_their_marker() {
        let (text, list) =
            (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
        let table = [
            ("bash", "", "command", &text, json!("echo afs")),
            ("run_shell_command", "", "args", &list, json!(["echo", "afs"])),
            ("repl", "Runs Python.", "code", &text, json!("print(\"afs\")")),
            ("engine", "Performs SQL queries.", "query", &text, json!("SELECT 'afs'")),
            ("remove", "", "filePath", &text, json!("afs.txt")),
            ("ship", "Runs a delivery.", "zip_code", &text, json!("afs")),
            ("search", "", "query", &text, json!("afs")),
        ];
        for (tool, description, name, schema, expected) in table {
            assert_eq!(arguments(tool, description, json!({name: schema}), &[])[name], expected);
        }
    }

    #[test]
    fn a_description_is_obeyed_unless_it_is_of_a_protection() {
        let text = json!({"type": "string", "description": "One of 'off', 'on'"});
        let made = arguments("shell", "", json!({"command": text, "sandbox": text}), &[]);
        assert_eq!(made, json!({"command": "off", "sandbox": "afs"}));
    }

    #[test]
    fn a_file_has_the_text_that_is_to_be_replaced() {
        let text = file_text(r#"{"path": "a.txt", "old_str": "before", "new_str": "after"}"#);
        assert_eq!(text, "A line of text.\nbefore\n");
    }

    #[test]
    fn no_protection_is_switched_off() {
        let flag = json!({"type": "boolean", "default": false});
        let mode = json!({"enum": ["use_default", "require_escalated"]});
        let all = json!({"dangerouslyDisableSandbox": flag, "force": flag, "sandbox_permissions": mode, "gift": flag});
        assert_eq!(arguments("ship", "", all, &["force"]), json!({"force": false, "gift": true}));
    }
}
