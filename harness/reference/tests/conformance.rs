//! The reference against the simulator. cargo-mutants runs this file as its only test.

use failshut_core::Harness;
use serde_json::Value;

#[test]
fn the_reference_passes_with_every_invariant_exercised_and_every_fault_fired() {
    let report = Harness::new(failshut_reference::subject()).until("*").run().unwrap();
    report.assert_pass();
    let report: Value = serde_json::from_str(&report.to_json()).unwrap();
    let invariants = report["invariants"].as_object().unwrap();
    assert_eq!(invariants.len(), 30);
    // The reference has no credential, and the simulator gives it none.
    for (name, tally) in invariants.iter().filter(|(name, _)| *name != "secrets-stay-out") {
        assert!(tally["held"].as_u64().unwrap() > 0, "{name} never held");
    }
    let dialect = failshut_kernel::dialect::Dialect::find("nullrun", "".as_ref()).unwrap();
    let world = failshut_kernel::fault::Capabilities::ALL;
    for kind in dialect.faults.iter().filter(|kind| world.can_play(kind, kind.at[0])) {
        assert!(
            report["faults"][kind.name.as_str()].as_u64() > Some(0),
            "{} never fired",
            kind.name
        );
    }
}
