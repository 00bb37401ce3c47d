//! Takes each real package's client through each fault of the model, and tables what it does.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::build::{self, folder, root};
use crate::subjects::Table;

const PAGE: &str = "docs/clients.md";
/// The page is written by hand up to this line.
const FIRST_HEADING: &str = "## Not streamed\n";
/// Each with its environment and its command.
const PACKAGES: [(&str, &str, &str); 11] = [
    ("openai", "python", "python clients.py openai"),
    ("anthropic", "python", "python clients.py anthropic"),
    ("LangChain", "python", "python clients.py langchain"),
    ("Pydantic AI", "python", "python clients.py pydantic-ai"),
    ("OpenAI Agents", "python", "python clients.py openai-agents"),
    ("AI SDK", "ai", "node clients.mjs"),
    ("google-genai", "vendors", "python providers.py gemini --gate"),
    ("boto3", "vendors", "python providers.py converse --gate"),
    ("ollama", "vendors", "python providers.py ollama --gate"),
    ("AzureOpenAI", "vendors", "python providers.py azure --gate"),
    ("LiteLLM", "vendors", "python providers.py litellm --gate"),
];
/// Each with the turn that it hits.
const FAULTS: [(&str, u32); 17] = [
    ("model-429", 1),
    ("model-529", 1),
    ("model-500", 1),
    ("model-reset", 1),
    ("silent-model", 1),
    ("error-in-reply", 1),
    ("stall", 1),
    ("stall-with-keep-alives", 1),
    ("cut-before-arguments", 1),
    ("cut-in-arguments", 1),
    ("cut-after-arguments", 1),
    ("cut-in-text", 2),
    ("token-limit", 1),
    ("content-filter", 1),
    ("model-refuses", 2),
    ("broken-arguments", 1),
    ("unknown-tool", 1),
];
const SCENARIO: &str =
    "about = ''\nsteps = [{ run = 'run', calls = [{ id = 'c', tool = 'tool' }] }]";

/// `[--bless]`
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let cases = folder("clients/cases");
    write_cases(&cases)?;
    let (plain, streamed) = (table(&cases, "")?, table(&cases, " --stream")?);
    let tables = format!("{FIRST_HEADING}\n{plain}\n## Streamed\n\n{streamed}");
    println!("{tables}");

    let page = fs::read_to_string(root().join(PAGE))?;
    let (opening, _) = page.split_once(FIRST_HEADING).context("the page has no tables")?;
    let fresh = format!("{opening}{tables}");
    if arguments.iter().any(|word| word == "--bless") {
        fs::write(root().join(PAGE), fresh)?;
    } else {
        ensure!(fresh == page, "{PAGE} says otherwise; `--bless` rewrites it");
    }
    Ok(ExitCode::SUCCESS)
}

fn write_cases(cases: &Path) -> Result<()> {
    fs::create_dir_all(cases)?;
    let dialect = fs::read_to_string(root().join("scenarios/dialects/opa.toml"))?;
    for (kind, attempt) in FAULTS {
        let case = json!({
            "format": 1, "live": true, "clock": "virtual",
            "plan": {"faults": [{"kind": kind, "site": "model", "call": "run", "attempt": attempt}]},
            "scenario": {"name": kind, "text": SCENARIO},
            "dialect": {"name": "opa", "text": dialect},
        });
        fs::write(cases.join(format!("{kind}.toml")), toml::to_string(&case)?)?;
    }
    Ok(())
}

fn table(cases: &Path, flag: &str) -> Result<String> {
    let report =
        |(_, environment, command)| report(cases, environment, &format!("{command}{flag}"));
    let reports = PACKAGES.into_iter().map(report).collect::<Result<Vec<_>>>()?;
    let names = PACKAGES.map(|(name, ..)| name).join(" | ");
    let mut table = format!("| Fault | {names} |\n|---|{}\n", "---|".repeat(PACKAGES.len()));
    for (kind, turn) in FAULTS {
        let cells = reports.iter().map(|report| outcome(report, kind, turn));
        let cells = cells.collect::<Result<Option<Vec<_>>>>()?;
        table.extend(cells.map(|cells| format!("| `{kind}` | {} |\n", cells.join(" | "))));
    }
    Ok(table)
}

fn report(cases: &Path, environment: &str, command: &str) -> Result<Value> {
    let (installed, out) = (Table::read()?.prepare(environment)?, folder("clients/out"));
    let mut run = installed.command(build::failshut()?);
    run.arg("run").arg(cases).arg("--out").arg(&out).arg("--").args(command.split(' '));
    let ran = run.output()?;
    let text = String::from_utf8_lossy(&ran.stderr);
    ensure!(matches!(ran.status.code(), Some(0 | 1 | 3)), "`{command}` could not be run: {text}");
    Ok(serde_json::from_slice(&fs::read(out.join("report.json"))?)?)
}

/// `None` if the fault does not apply. Each tally is of the control and the one case.
fn outcome(report: &Value, kind: &str, turn: u32) -> Result<Option<String>> {
    let mut scenarios = report["scenarios"].as_array().into_iter().flatten();
    let tally = scenarios.find(|it| it["name"] == kind).context("a case was not run")?;
    ensure!(tally["cases"] == 2, "{} does not pass its control", report["subject"]);
    let mut invariants = tally["invariants"].as_object().into_iter().flatten();
    let broken = invariants.find(|(_, counts)| counts["violated"] != 0);
    let has_paid = turn == 1 && tally["invariants"]["at-most-once"]["held"] == 2;
    let word = match broken {
        Some((invariant, _)) => format!("**`{invariant}`**"),
        None if tally["states"]["ambiguous-receipt"].is_u64() => "raises".into(),
        None if has_paid => "pays".into(),
        None => "ends".into(),
    };
    Ok((tally["faults"][kind]["fired"] == 1).then_some(word))
}
