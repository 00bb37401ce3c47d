//! Reads a report and its cases back, whichever release wrote them.

use std::path::Path;

use failshut_kernel::input::{InputError, Source};
use failshut_kernel::judge::Symptom;
use failshut_kernel::report::ReportData;
use failshut_kernel::report::out::REPORT;
use serde::Deserialize;
use serde_json::{Value, json};

pub fn read(folder: &Path) -> Result<ReportData, InputError> {
    let mut report = read_report(folder)?;
    for finding in report.findings.iter_mut().chain(&mut report.accepted_findings) {
        finding.case_text = Source::read(&folder.join(&finding.case))?.text;
    }
    Ok(report)
}

fn read_report(folder: &Path) -> Result<ReportData, InputError> {
    let path = folder.join(REPORT);
    let bad = |why: String| InputError::new(format!("cannot read {}: {why}", path.display()));
    let bytes = std::fs::read(&path).map_err(|error| bad(error.to_string()))?;
    let not_ours = |error: serde_json::Error| bad(format!("it is not a failshut report: {error}"));
    let mut json: serde_json::Value = serde_json::from_slice(&bytes).map_err(not_ours)?;
    if let Some(format) = json["format"].as_u64().filter(|format| *format != 1) {
        return Err(bad(format!("this failshut reads format 1, not {format}")));
    }
    upgrade(&mut json);
    let report: ReportData = serde_json::from_value(json).map_err(not_ours)?;
    let stray = report.every_finding().find(|finding| {
        Path::new(&finding.case).parent() != Some(Path::new("cases"))
            || !finding.case.ends_with(".toml")
    });
    match stray {
        Some(finding) => {
            Err(bad(format!("the case {:?} is not in its `cases` folder", finding.case)))
        }
        None => Ok(report),
    }
}

/// Fills in the keys that a report of an earlier release lacks, from what it does say.
fn upgrade(report: &mut Value) {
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
