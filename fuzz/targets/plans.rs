//! Whole fault plans through the simulator: the reference breaks no invariant under any.

#![no_main]

use std::sync::{Arc, LazyLock};

use failshut_core::Simulator;
use failshut_kernel::fault::{Delay, Plan};
use failshut_kernel::files::{Library, Overrides, SIMULATED};
use failshut_kernel::history::Record;
use failshut_kernel::judge::judge;
use failshut_kernel::scenario::Scenario;
use failshut_kernel::search::Backend;
use failshut_kernel::stage::Case;

static SIMULATOR: LazyLock<Simulator> =
    LazyLock::new(|| Simulator::new(failshut_reference::subject()));
static SCENARIOS: LazyLock<Vec<Arc<Scenario>>> = LazyLock::new(|| {
    let all =
        Library::new(SIMULATED, Overrides::default()).all().expect("the built-in scenarios load");
    all.into_iter().filter(|scenario| scenario.expect.is_empty()).collect()
});

fn run(scenario: &Arc<Scenario>, plan: &Plan) -> Record {
    let case = Case { explores: true, ..Case::planned(scenario, plan.clone()) };
    let record =
        SIMULATOR.run(&case, &|_| ()).expect("a simulation takes no input that can be bad");
    if let Some((invariant, violation)) = judge(&record).violations.first() {
        panic!("{}: {}, in {} under {plan:?}", invariant.name, violation.message, scenario.name);
    }
    record
}

// Each choice picks among the sites that the plan so far reaches, so that every fault fires.
libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u8, u8, u8)>)| {
    let scenario = &SCENARIOS[usize::from(input.0) % SCENARIOS.len()];
    let mut plan = Plan::default();
    for (site, kind, twist) in input.1.into_iter().take(6) {
        let reached = run(scenario, &plan).reached;
        let Some(site) = usize::from(site).checked_rem(reached.len()).map(|index| &reached[index])
        else {
            return;
        };
        let kind =
            &scenario.faults[usize::from(site.faults[usize::from(kind) % site.faults.len()])].kind;
        let fault = site.at.fault(&kind.name, twist & 1 == 1 && kind.can_last(site.kind));
        let (site, call, attempt) = (fault.site.clone(), fault.call.clone(), fault.attempt);
        plan.delays.push(Delay { ms: u32::from(twist >> 3), site, call, attempt });
        plan.faults.push(fault);
    }
    run(scenario, &plan);
});
