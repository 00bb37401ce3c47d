//! The measurements of `cargo xtask bench` that are taken inside one process. Each prints its figures
//! on one line.

mod bare;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use bare::Traffic;
use failshut_core::Harness;
use failshut_core::internal::engine;
use failshut_core::internal::input::Source;
use failshut_core::internal::judge::judge;
use failshut_core::internal::plan::Plan;
use failshut_core::internal::recorder::{Case, Record};
use failshut_core::internal::scenario::{Library, Overrides, Scenario};
use failshut_core::internal::search::{Backend, Simulator};
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 5;
/// The baseline's chance of a fault at each arrival at a site.
const UNIFORM_RATE: f32 = 0.05;
const UNIFORM_CASES_MAX: u64 = 5_000;

fn main() -> Result<ExitCode> {
    let simulator = Simulator::new(failshut_reference::subject());
    let mut library = Library::simulated(Overrides::default());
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

/// Microseconds an item, in the quickest round.
fn time<T>(items: &[T], work: impl Fn(&T)) -> f64 {
    let round = |_| {
        let began = Instant::now();
        items.iter().for_each(&work);
        began.elapsed().as_secs_f64() * 1e6 / items.len() as f64
    };
    (0..ROUNDS).map(round).fold(f64::INFINITY, f64::min)
}

fn judged(simulator: &Simulator, case: &Case) {
    assert!(judge(&case.scenario, &run(simulator, case)).violations.is_empty());
}

/// Prints the cost of a judged case, of a bare world like it, and of the case unjudged.
fn case(simulator: &Simulator, scenario: &Arc<Scenario>) {
    let cases: Vec<_> = (0..2_000).map(|seed| Case::seeded(scenario, seed)).collect();
    let traffic = |case| {
        engine::take_timers();
        Traffic::like(&run(simulator, case), engine::take_timers())
    };
    let traffic: Vec<_> = cases.iter().map(traffic).collect();
    let judged = time(&cases, |case| judged(simulator, case));
    let unjudged = time(&cases, |case| drop(run(simulator, case)));
    println!("{judged} {} {unjudged}", time(&traffic, Traffic::play));
}

/// Prints the cost of each scenario with no fault, since a fault would end its runs early.
fn calls(simulator: &Simulator, scenarios: [&Arc<Scenario>; 2]) {
    let [(usual, effects), (tenfold, more)] = scenarios.map(|scenario| {
        let case = |schedule| Case::planned(scenario, Plan { schedule, ..Plan::default() });
        let cases: Vec<_> = (0..200).map(case).collect();
        let record = run(simulator, &cases[0]);
        let effects = failshut_core::internal::judge::History::new(scenario, &record).effects.len();
        (time(&cases, |case| judged(simulator, case)), effects)
    });
    assert_eq!(more, effects * 10);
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
    let report = Harness::new(failshut_reference::subject()).until(invariant).run()?;
    let report: Value = serde_json::from_str(&report.to_json())?;
    let mut findings = report["findings"].as_array().into_iter().flatten();
    let Some(finding) = findings.find(|finding| finding["invariant"] == invariant) else {
        return Ok(ExitCode::SUCCESS);
    };
    // A violation that a scenario expects is no bug found.
    scenarios.retain(|scenario| scenario.expect.is_empty());
    let breaks = |seed: u64| {
        let scenario = &scenarios[fastrand::Rng::with_seed(seed).usize(..scenarios.len())];
        let case = Case { uniform_rate: Some(UNIFORM_RATE), ..Case::seeded(scenario, seed) };
        let violations = judge(scenario, &run(simulator, &case)).violations;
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
