//! Scenarios and plans, written briefly.
//!
//! `error@p/b#2*!` is the fault `error` at the site `p`, for call `b`, on attempt 2, lasting and overdue.
//! By default the call is `a`, and the attempt the first.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use crate::dialect::Dialect;
use crate::fault::{Address, Fault, Plan};
use crate::files::CaseFile;
use crate::input::Source;
use crate::report::{Accepted, Finding};
use crate::scenario::{File, Kind, Needs, Scenario};

pub const TWO_CALLS: &str =
    "steps = [{ run = 'r', calls = [{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'pay' }] }]";
const ONE_CALL: &str = "steps = [{ run = 'r', calls = [{ id = 'a', tool = 'pay' }] }]";

static NO_GATE: LazyLock<Arc<Dialect>> = LazyLock::new(|| dialect("none"));
static OPA: LazyLock<Arc<Dialect>> = LazyLock::new(|| dialect("opa"));

fn dialect(name: &str) -> Arc<Dialect> {
    Arc::new(Dialect::find(name, Path::new("")).unwrap())
}

/// Unless its keys say otherwise, it has one call, no gate and no pairs.
pub fn named(name: &str, faults: &str, keys: &str) -> Scenario {
    let steps = if keys.contains("steps =") { "" } else { ONE_CALL };
    let pairs = if keys.contains("pairs =") { "" } else { "pairs = 0" };
    let faults = Vec::from_iter(faults.split_whitespace());
    let text = format!("about = ''\nfaults = {faults:?}\n{steps}\n{pairs}\n{keys}");
    let source = Source::new(name, &text);
    let file: File = source.parse().unwrap();
    let dialect = if file.gate.is_some() { OPA.clone() } else { NO_GATE.clone() };
    Scenario::new(name, source, file, dialect, None).unwrap()
}

pub fn scenario(faults: &str, keys: &str) -> Scenario {
    named("test", faults, keys)
}

pub fn gated(faults: &str, keys: &str) -> Scenario {
    scenario(faults, &format!("gate = 'opa'\n{keys}"))
}

pub fn saved(mut scenario: Scenario, plan: Plan) -> Scenario {
    scenario.kind = Kind::Saved { plan, needs: Needs::default() };
    scenario
}

pub fn plan(text: &str) -> Plan {
    Plan::of(text.split_whitespace().map(fault).collect())
}

fn fault(text: &str) -> Fault {
    let (kind, rest) = text.trim_end_matches(['*', '!']).split_once('@').unwrap();
    let (rest, attempt) = rest.split_once('#').unwrap_or((rest, "1"));
    let (site, call) = rest.split_once('/').unwrap_or((rest, "a"));
    let at = Address { site: site.into(), call: call.into(), attempt: attempt.parse().unwrap() };
    Fault { overdue: text.contains('!'), ..at.fault(kind, text.contains('*')) }
}

pub fn brief(faults: &[Fault]) -> String {
    let one = |Fault { kind, site, call, attempt, lasting, overdue }: &Fault| {
        let call = if call == "a" { String::new() } else { format!("/{call}") };
        let attempt = if *attempt == 1 { String::new() } else { format!("#{attempt}") };
        let marks = "*".repeat(usize::from(*lasting)) + &"!".repeat(usize::from(*overdue));
        format!("{kind}@{site}{call}{attempt}{marks}")
    };
    Vec::from_iter(faults.iter().map(one)).join(" ")
}

pub fn sorted(plans: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let mut plans = Vec::from_iter(plans.into_iter().map(|it| it.to_string()));
    plans.sort_unstable();
    plans
}

pub fn case_of(finding: &Finding) -> CaseFile {
    CaseFile::parse(&Source::new("case", &finding.case_text)).unwrap()
}

pub fn known(invariant: &str) -> Accepted {
    Accepted { invariant: invariant.into(), reason: "known".into(), ..Accepted::default() }
}
