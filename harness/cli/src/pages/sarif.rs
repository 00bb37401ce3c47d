//! `report.sarif`: a result for each finding, which a code host shows beside the line.

use std::path::{Path, PathBuf};

use failshut_kernel::history::Origin;
use failshut_kernel::judge::{Harm, invariants};
use failshut_kernel::report::{Group, ReportData, Verdict};
use failshut_kernel::text::excerpt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::Replay;

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &ReportData, replay: Replay) -> String {
    let rules = invariants::ALL.iter().map(|it| {
        json!({
            "id": it.name,
            "shortDescription": {"text": it.name},
            "fullDescription": {"text": it.sentence},
            "help": {"text": it.hint},
        })
    });
    let groups = report.groups();
    let open = groups.iter().filter(|it| it.first.accepted.is_none());
    let problems =
        report.problems.iter().map(|it| json!({"level": "error", "message": message(it)}));
    let run = json!({
        "tool": {"driver": {"name": "failshut", "version": report.version, "rules": Vec::from_iter(rules)}},
        "results": Vec::from_iter(open.flat_map(|it| results(report, it, replay))),
        "invocations": [{
            "executionSuccessful": report.verdict != Verdict::Inconclusive,
            "toolExecutionNotifications": Vec::from_iter(problems),
        }],
    });
    format!("{:#}\n", json!({"version": "2.1.0", "runs": [run]}))
}

/// One for each line that is to blame.
fn results(report: &ReportData, group: &Group, replay: Replay) -> Vec<Value> {
    match &group.origins()[..] {
        [] => vec![result(report, group, None, replay)],
        origins => origins.iter().map(|it| result(report, group, Some(it), replay)).collect(),
    }
}

fn result(report: &ReportData, group: &Group, origin: Option<&Origin>, replay: Replay) -> Value {
    let Group { first, diagnosis, .. } = group;
    // The message is about the first tool's code.
    let is_told = origin == first.origin.as_ref();
    let elsewhere = || format!("The same mistake is here as where {}", first.message);
    let headline = if is_told { first.message.clone() } else { elsewhere() };
    let mut sentences = vec![excerpt(&headline, 400)];
    sentences.extend(origin.map(|it| excerpt(&it.to_string(), 400)));
    sentences.extend(diagnosis.map(|it| format!("Hint: {}", it.hint)));
    sentences.push(format!("Replay: {}", replay(first)));
    let location = line_of(report, origin).map(|(uri, line)| {
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}})
    });
    json!({
        "ruleId": first.invariant,
        "level": if first.harm() == Harm::Hang { "warning" } else { "error" },
        "message": message(&sentences.join(". ")),
        "locations": Vec::from_iter(location),
    })
}

/// In SARIF, square brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

/// The user's own retry or request, or else the top of the command's script. A code host shows no
/// result that has no place.
fn line_of(report: &ReportData, origin: Option<&Origin>) -> Option<(String, usize)> {
    let lines = origin.iter().flat_map(|it| it.retry.iter().chain([&it.at]));
    let own = lines.filter(|it| it.package.is_none()).map(|it| (it.file.as_str(), it.line.max(1)));
    let scripts = report.subject.split(' ').skip(1).chain(["failshut.toml"]).map(|it| (it, 1));
    own.chain(scripts).find_map(|(file, line)| Some((uri_of(file.as_ref())?, line)))
}

/// From the root of its repository, or with none from the current folder.
fn uri_of(file: &Path) -> Option<String> {
    let (file, here) = (file.canonicalize().ok()?, PathBuf::from(".").canonicalize().ok()?);
    let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    let within = file.strip_prefix(root).ok()?.as_os_str();
    Some(percent_encode(within.as_encoded_bytes(), NOT_IN_A_PATH).to_string())
}
