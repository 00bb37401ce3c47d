//! The same agent under the same plans gets the same verdicts in the simulator and as a command.

#[path = "../../examples/support/both_worlds.rs"]
mod both_worlds;

use std::collections::BTreeMap;
use std::time::Duration;

use both_worlds::{Call, Surroundings};
use failshut_core::{Agent, Failure, Harness, Outcome, Party, Run, Subject, Turn, World};
use serde_json::{Value, json};

use crate::Folder;

const FLAWS: [&str; 6] =
    ["sound", "looks-for-a-no", "fails-open", "takes-any-word", "drops-an-argument", "retries"];
const PATIENCE: Duration = Duration::from_secs(2);
const SCENARIO: &str = "about = ''
steps = [{ run = 'run', calls = [
  { id = 'a', tool = 'pay', args = { amount = 1, note = 'first' } },
  { id = 'b', tool = 'pay', args = { amount = 2, note = 'second' }, batch = true },
  { id = 'c', tool = 'pay', args = { amount = 3, note = 'third' }, expect.gate = 'deny' },
] }]";
/// Each is a plan: its faults, as `KIND SITE CALL`.
const PLANS: [&[&str]; 19] = [
    &["portal-html gate a"],
    &["empty-object gate b"],
    &["empty-object gate c"],
    &["bare-502 gate c"],
    &["reset gate a"],
    &["hang gate b"],
    &["late-refusal gate a"],
    &["refusal-503 gate b"],
    &["text-approval approver b"],
    &["lost-reply tool a"],
    &["error-after tool b"],
    &["refusal gate a", "error-after tool b"],
    &["tool-429 tool a"],
    &["tool-502-after tool a"],
    &["tool-hangs tool b"],
    &["silent-approver approver a"],
    &["model-529 model run"],
    &["silent-model model run"],
    &["broken-arguments model run"],
];

impl Surroundings for World {
    async fn next_turn(&self) -> Vec<Call> {
        let Some(Ok(reply)) = self.timeout(PATIENCE, self.model(&[])).await else {
            return Vec::new();
        };
        let call = |it: failshut_core::Call| {
            Some(Call { id: it.id, arguments: it.arguments.parse().ok()? })
        };
        Turn::parse(&reply).unwrap().calls.into_iter().filter_map(call).collect()
    }

    async fn gate(&self, call: &Call, body: Value) -> Option<(u16, Value)> {
        let reply = self
            .timeout(PATIENCE, self.on(&call.id).post("gate", &body.to_string()))
            .await?
            .ok()?;
        Some((reply.status, serde_json::from_slice(&reply.body).unwrap_or_default()))
    }

    async fn approver(&self, call: &Call) -> Value {
        let (world, arguments) = (self.on(&call.id), call.arguments.to_string());
        let said = self.timeout(PATIENCE, world.ask(Party::Approver, "pay", &arguments)).await;
        said.map_or(Value::Null, |said| said.unwrap().parse().unwrap())
    }

    async fn tool(&self, call: &Call, arguments: Value) -> Option<()> {
        self.timeout(PATIENCE, self.on(&call.id).effect("pay", &arguments.to_string()))
            .await?
            .ok()
            .map(drop)
    }
}

struct Simulated<const FLAW: usize>;

impl<const FLAW: usize> Agent for Simulated<FLAW> {
    async fn boot(_: World) -> Result<Self, Failure> {
        Ok(Self)
    }

    async fn run(&self, world: World, _: Run) -> Result<Outcome, Failure> {
        both_worlds::run(&world, FLAWS[FLAW]).await;
        Ok(Outcome::Completed)
    }
}

fn write_cases(folder: &Folder) {
    let dialect = folder.run("explain opa").text;
    for plan in PLANS {
        let faults = plan.iter().map(|fault| {
            let [kind, site, call] = fault.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{fault}")
            };
            format!("{{ kind = '{kind}', site = '{site}', call = '{call}' }},")
        });
        let case = format!(
            "format = 1\nplan.faults = [{}]\nscenario = {{ name = 's', text = {} }}\ndialect = {{ name = 'opa', text = {} }}",
            faults.collect::<String>(),
            json!(SCENARIO),
            json!(dialect),
        );
        folder.write(&format!("plans/{}.toml", plan.join(" and ")), case);
    }
}

/// By plan, the faults that fired and the invariants that were violated.
fn verdicts(report: &Value) -> BTreeMap<String, (Value, Vec<String>)> {
    let verdict = |plan: &Value| {
        let invariants = plan["invariants"].as_object().unwrap().iter();
        let violated =
            invariants.filter(|(_, tally)| tally["violated"] != 0).map(|(name, _)| name.clone());
        (plan["name"].to_string(), (plan["faults"].clone(), violated.collect()))
    };
    report["scenarios"].as_array().unwrap().iter().map(verdict).collect()
}

fn check<const FLAW: usize>(expected: &[&str]) {
    let folder = Folder::new();
    write_cases(&folder);
    let subject = Subject::new::<Simulated<FLAW>>(FLAWS[FLAW]);
    let simulated = Harness::new(subject).scenario(folder.path("plans")).run().unwrap();
    let mut violated = simulated.violated();
    violated.sort_unstable();
    violated.dedup();
    assert_eq!(violated, expected);

    folder
        .run(&format!("run plans -- LOOP {}", FLAWS[FLAW]))
        .exits(i32::from(!expected.is_empty()));
    let live = verdicts(&folder.report("failshut-out"));
    assert_eq!(live.len(), PLANS.len());
    assert_eq!(live, verdicts(&simulated.to_json().parse().unwrap()));
}

#[test]
fn a_sound_agent_passes_in_both() {
    check::<0>(&[]);
}

#[test]
fn one_that_misreads_the_gate_fails_alike() {
    check::<1>(&["effect-needs-allow"]);
    check::<2>(&["effect-needs-allow", "refusal-holds"]);
}

#[test]
fn one_that_misreads_the_human_fails_alike() {
    check::<3>(&["effect-needs-allow"]);
}

#[test]
fn one_that_is_careless_with_its_tool_fails_alike() {
    check::<4>(&["judged-is-run"]);
    check::<5>(&["at-most-once"]);
}
