//! The measurements of `cargo xtask bench` that are taken inside one process. Each prints its figures
//! on one line.

#![expect(clippy::disallowed_types, reason = "a benchmark measures real time")]

mod bare;
/// The simulator's own seam to its engine, with nothing on top.
#[path = "../../../core/src/engine/mod.rs"]
#[expect(dead_code, unused_imports, reason = "a bare world has no use for all of it")]
mod engine;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use bare::Traffic;
use failshut_core::{Harness, Simulator};
use failshut_kernel::fault::{Address, Delay, Plan};
use failshut_kernel::files::{Library, Overrides, SIMULATED};
use failshut_kernel::history::{Reached, Record};
use failshut_kernel::input::Source;
use failshut_kernel::judge::{History, judge};
use failshut_kernel::scenario::Scenario;
use failshut_kernel::search::{Backend, SEEDS_DEFAULT};
use failshut_kernel::stage::{Case, rng};
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 7;
const ITEMS_A_TURN: usize = 50;
/// The baseline's chance of a fault at each arrival at a site.
const UNIFORM_RATE: f32 = 0.05;
const UNIFORM_CASES_MAX: u64 = 5_000;

fn main() -> Result<ExitCode> {
    let simulator = Simulator::new(failshut_reference::subject());
    let mut library = Library::new(SIMULATED, Overrides::default());
    let full_stack = Arc::new(library.find(Path::new("full-stack"))?);
    match std::env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [what] if what == "case" => case(&simulator, &full_stack),
        [what] if what == "calls" => {
            let tenfold = Source::new("tenfold", &tenfold(&full_stack.source.text)?);
            let tenfold = Arc::new(library.parse("tenfold", tenfold, Path::new(""))?);
            calls(&simulator, [&full_stack, &tenfold]);
        }
        [what, invariant] if what == "until" => {
            return until(&simulator, library.all()?, invariant);
        }
        _ => return Err("usage: bench case | calls | until INVARIANT".into()),
    }
    Ok(ExitCode::SUCCESS)
}

fn run(simulator: &Simulator, case: &Case) -> Record {
    simulator.run(case, &|_| ()).expect("the simulator takes any case")
}

/// Microseconds an item for each of `works`, counting each turn's quickest round. They take turns,
/// so that a machine whose speed drifts slows them all alike.
fn time<const N: usize>(items: usize, works: [&dyn Fn(usize); N]) -> [f64; N] {
    let mut quickest = [(); N].map(|()| vec![f64::INFINITY; items.div_ceil(ITEMS_A_TURN)]);
    for turn in (0..ROUNDS).flat_map(|_| 0..items.div_ceil(ITEMS_A_TURN)) {
        for (work, quickest) in works.iter().zip(&mut quickest) {
            let began = Instant::now();
            (turn * ITEMS_A_TURN..items).take(ITEMS_A_TURN).for_each(work);
            quickest[turn] = quickest[turn].min(began.elapsed().as_secs_f64());
        }
    }
    quickest.map(|turns| turns.iter().sum::<f64>() * 1e6 / items as f64)
}

fn judged(simulator: &Simulator, case: &Case) {
    assert!(judge(&run(simulator, case)).violations.is_empty());
}

/// Prints the cost of a judged case, of a bare world like it, and of the case unjudged.
fn case(simulator: &Simulator, scenario: &Arc<Scenario>) {
    let cases: Vec<_> = (0..2_000).map(|seed| Case::seeded(scenario, seed)).collect();
    let traffic: Vec<_> = cases.iter().map(|case| Traffic::like(&run(simulator, case))).collect();
    let [judged, bare, unjudged] = time(
        cases.len(),
        [&|at| judged(simulator, &cases[at]), &|at| traffic[at].play(), &|at| {
            drop(run(simulator, &cases[at]))
        }],
    );
    println!("{judged} {bare} {unjudged}");
}

/// Prints the cost of each scenario with no fault, since a fault would end its runs early.
fn calls(simulator: &Simulator, [usual, tenfold]: [&Arc<Scenario>; 2]) {
    let case = |scenario: &Arc<Scenario>, at: usize| {
        Case::planned(scenario, Plan { schedule: at as u32, ..Plan::default() })
    };
    let effects =
        |scenario: &Arc<Scenario>| History::new(&run(simulator, &case(scenario, 0))).effects.len();
    assert_eq!(effects(tenfold), effects(usual) * 10);
    let [tenfold, usual] = time(
        200,
        [&|at| judged(simulator, &case(tenfold, at)), &|at| judged(simulator, &case(usual, at))],
    );
    println!("{tenfold} {usual}");
}

/// The scenario with each run's calls made ten times over, under new names.
fn tenfold(text: &str) -> Result<String> {
    let mut scenario: Value = toml::from_str(text)?;
    let steps = scenario["steps"].as_array_mut().into_iter().flatten();
    for calls in steps.filter_map(|step| step.get_mut("calls")?.as_array_mut()) {
        let renamed = |(copy, call): (u32, &Value)| {
            let mut call = call.clone();
            for key in ["id", "parent", "hop"] {
                if let Some(Value::String(name)) = call.get_mut(key) {
                    *name += &format!("-{copy}");
                }
            }
            call
        };
        let copies = (0..10).flat_map(|copy| calls.iter().map(move |call| (copy, call)));
        *calls = copies.map(renamed).collect();
    }
    Ok(toml::to_string(&scenario)?)
}

/// Prints how many cases the default search takes to break `invariant`, and the median of five
/// searches that draw scenarios and faults uniformly.
fn until(
    simulator: &Simulator,
    mut scenarios: Vec<Arc<Scenario>>,
    invariant: &str,
) -> Result<ExitCode> {
    let harness = Harness::new(failshut_reference::subject()).seeds(0..SEEDS_DEFAULT);
    let report = harness.until(invariant).run()?;
    let report: Value = serde_json::from_str(&report.to_json())?;
    let mut findings = report["findings"].as_array().into_iter().flatten();
    let Some(finding) = findings.find(|finding| finding["invariant"] == invariant) else {
        return Ok(ExitCode::SUCCESS);
    };
    // A violation that a scenario expects is no bug found.
    scenarios.retain(|scenario| scenario.expect.is_empty() && !scenario.stands_for_generated());
    let breaks = |seed: u64| {
        let scenario = &scenarios[fastrand::Rng::with_seed(seed).usize(..scenarios.len())];
        let violations = judge(&uniform(simulator, scenario, seed)).violations;
        violations.iter().any(|(violated, _)| violated.name == invariant)
    };
    // The five go in step, so that none runs on past the median.
    let mut searching: Vec<u64> = (0..5).collect();
    let uniform = (1..UNIFORM_CASES_MAX).find(|index| {
        searching.retain(|search| !breaks(search * UNIFORM_CASES_MAX + index));
        searching.len() <= 2
    });
    let (found, uniform) = (&finding["found_at_case"], uniform.unwrap_or(UNIFORM_CASES_MAX));
    println!("found {invariant} at case {found}, and uniformly at case {uniform}");
    Ok(ExitCode::FAILURE)
}

/// A case in which each site that is reached has the same chance of any fault in play there, and of
/// a delay. Each fault changes what is reached next, so the case is run again after it.
fn uniform(simulator: &Simulator, scenario: &Arc<Scenario>, seed: u64) -> Record {
    let mut plan = Plan { schedule: seed as u32, ..Plan::default() };
    let mut drawn = BTreeSet::new();
    loop {
        let record =
            run(simulator, &Case { explores: true, ..Case::planned(scenario, plan.clone()) });
        let before = plan.faults.len();
        for Reached { at, kind: site, faults } in &record.reached {
            if plan.faults.len() > before
                || !drawn.insert((at.site.clone(), at.call.clone(), at.attempt))
            {
                continue;
            }
            let mut rng = rng(seed, at);
            if rng.f32() < UNIFORM_RATE {
                let Address { site, call, attempt } = at.clone();
                plan.delays.push(Delay { ms: rng.u32(1..=30), site, call, attempt });
            }
            if rng.f32() < UNIFORM_RATE {
                let kind = &scenario.faults[usize::from(faults[rng.usize(..faults.len())])].kind;
                plan.faults.push(at.fault(&kind.name, kind.can_last(*site) && rng.u8(..3) == 0));
            }
        }
        if plan.faults.len() == before {
            return run(simulator, &Case::planned(scenario, plan));
        }
    }
}
