//! Fills in the keys that a report of an earlier release lacks, from what it does say.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::judge::Symptom;

pub fn upgrade(report: &mut Value) {
    let Some(keys) = report.as_object_mut().filter(|it| !it.contains_key("needs_command")) else {
        return;
    };
    let is_live = keys.get("engine").is_some_and(|engine| engine == "live");
    keys.insert("needs_command".into(), is_live.into());
    keys.entry("clock").or_insert(if is_live { "real" } else { "virtual" }.into());
    for key in ["findings", "accepted_findings"] {
        items(report, key).for_each(upgrade_finding);
    }
}

fn upgrade_finding(finding: &mut Value) {
    let last_part = finding["cause"].as_str().and_then(|cause| cause.rsplit(": ").next());
    finding["symptom"] = json!(Symptom::deserialize(json!(last_part)).ok());
    for trigger in items(finding, "triggers") {
        let parts = trigger["scenario"].as_str().and_then(|name| name.split_once(':'));
        trigger["tool"] = json!(parts.map(|(_, tool)| tool));
    }
    for line in items(finding, "story") {
        line["is_culprit"] = line["mark"].as_str().is_some_and(|mark| mark.contains('←')).into();
    }
}

fn items<'a>(table: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> {
    table[key].as_array_mut().into_iter().flatten().filter(|item| item.is_object())
}
