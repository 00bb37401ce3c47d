//! What the invariants ask of a history, where no invariant's own test shows it.

use super::given::*;
use crate::fault::Label;
use crate::history::Status::*;
use crate::history::{Ending, What};
use crate::ids::Scope;
use crate::judge::History;
use crate::scenario::Part;

const NEVER_RAN: &str = "an allowed call never ran";
const UNASKED: &str = "no allow from gate: no answer";

#[test]
fn only_a_runs_first_visit_and_its_resumes_owe_its_calls() {
    let first = || {
        Given::new("allowed-runs")
            .start()
            .fault(RUN, "error", "model")
            .returns(WaitingForTool)
            .then(RUN, What::Healed)
    };
    let again = |resumed| first().then(RUN, What::Started { resumed }).returns(Failed);
    again(false).idles();
    again(true).breaks(NEVER_RAN);
    let only = || Given::new("allowed-runs").start().returns(Completed);
    only().then(RUN, What::Started { resumed: false }).returns(Completed).breaks(NEVER_RAN);
}

#[test]
fn a_fault_after_a_visit_is_no_excuse_for_it() {
    let given = Given::new("allowed-runs").start().returns(Completed);
    given.fault(RUN, "error", "model").breaks(NEVER_RAN);
}

#[test]
fn a_call_that_may_stop_the_run_excuses_later_calls_until_they_are_made() {
    let begun =
        |a, b| Given::new("allowed-runs").a(a).b(b).then(RUN, What::Started { resumed: false });
    let refused = "expect.execute = 'deny'";
    begun(refused, "").returns(Failed).idles();
    begun(refused, "").then(B, What::Made).returns(Failed).breaks(NEVER_RAN);
    begun("", refused).returns(Failed).breaks(NEVER_RAN);
}

#[test]
fn a_demand_for_approval_is_no_obstacle_only_to_a_loop_whose_human_agrees() {
    let pending = || NULLRUN.pending.as_ref().unwrap().response.clone();
    let demanded = |given: Given| given.start().receive(A, GATE, Label::Pending, pending());
    demanded(Given::new("allowed-runs").has(Part::Runs)).returns(Failed).breaks(NEVER_RAN);
    demanded(Given::new("allowed-runs")).returns(Failed).idles();
}

#[test]
fn a_skipped_call_is_not_owed() {
    let mut record = Given::new("allowed-runs").b("").start().record();
    record.plan.skip = vec!["b".into()];
    let history = History::new(&record);
    assert_eq!(history.open_calls(&history.visits[0]).collect::<Vec<_>>(), [0]);
}

#[test]
fn an_ending_closes_the_latest_open_visit_and_one_without_lasts_to_the_last_event() {
    let given = Given::new("run-ends").start().start().returns(Failed).returns(Failed);
    let record = given.start().then(Scope::Process, What::Healed).record();
    let history = History::new(&record);
    let spans: Vec<_> = history.visits.iter().map(|visit| (visit.start, visit.end)).collect();
    assert_eq!(spans, [(0, 5), (2, 4), (6, 8)]);
}

#[test]
fn an_answer_held_at_one_checkpoint_is_no_outage_at_another() {
    let given = Given::new("effect-needs-allow").start().request(A, EXECUTE, "", true);
    given.allow_at(A, EXECUTE).effect(A).breaks(UNASKED);
}

#[test]
fn a_cached_allow_ends_with_its_lifetime_or_a_refusal_that_bears_on_it() {
    let allowed = || {
        let given = Given::new("effect-needs-allow").top("excuses.cached_allow_ms = 100");
        given.b("").b("args.to = 'x'").then(RUN, What::Started { resumed: false }).allow(A)
    };
    let runs = |given: Given| given.then(B, What::Made).effect(B);
    runs(allowed().wait(97)).holds();
    runs(allowed().wait(98)).breaks(UNASKED);
    let other = Scope::Call(2);
    runs(allowed().reply(other, GATE, "refusal")).holds();
    runs(allowed().reply(other, GATE, "refusal-paused")).breaks(UNASKED);
    // The cache may have been read before the refusal came.
    allowed().then(B, What::Made).reply(A, GATE, "refusal").effect(B).holds();
}

#[test]
fn a_place_belongs_to_the_latest_visit_that_had_begun() {
    let record = Given::new("run-ends").start().returns(Failed).start().record();
    let history = History::new(&record);
    assert_eq!([2, 3].map(|at| history.visit_at(0, at).unwrap().start), [0, 3]);
}

#[test]
fn a_fault_counts_only_for_its_own_call_and_visit() {
    let given = Given::new("run-ends").b("").start().fault(B, "error", "tool");
    let given = given.fault(Scope::Process, "error", "boot").returns(Failed);
    let record = given.fault(A, "error", "tool").record();
    let history = History::new(&record);
    let during = history.faults_during(&history.visits[0]).map(|fired| fired.site.as_str());
    assert_eq!(during.collect::<Vec<_>>(), ["tool"]);
    let on = |call| history.faults_on(call, 0, 5).count();
    assert_eq!([on(0), on(1)], [0, 1]);
}

#[test]
fn an_idempotent_tool_is_safe_to_repeat_only_with_the_same_arguments() {
    let once = Given::new("at-most-once").top("tools.pay.idempotent = true").start().effect(A);
    let record = once.begin(A, "pay", r#"{"amount":6}"#).effect(A).record();
    let history = History::new(&record);
    let excused = history.effects.iter().map(|effect| history.is_idempotent_repeat(effect));
    assert_eq!(excused.collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn an_objection_names_its_layer_or_its_checkpoint() {
    let given = || Given::new("effect-needs-allow").start();
    given().effect(A).tells("pay ran, but the gate had given no answer on it");
    let unexecuted = given().allow_at(A, GATE).effect(A);
    unexecuted.tells("pay ran, but the gate's `execute` had given no answer on it");
}

#[test]
fn a_caller_gets_nothing_from_a_crash() {
    let given = Given::new("run-ends").start().ends(Ending::Crashed);
    let record = given.start().returns(Failed).record();
    let history = History::new(&record);
    let returned = history.visits.iter().map(|visit| visit.returned());
    assert_eq!(returned.collect::<Vec<_>>(), [false, true]);
}

#[test]
fn an_unasked_layer_says_what_the_scenario_expects_at_its_most_lenient() {
    let given = |a| Given::new("effect-needs-allow").a(a).start().change().allow(A).effect(A);
    given("expect.policy = 'deny', after.change.policy = 'allow'").holds();
    given("expect.base = 'deny'").breaks("refused by guard");
}

#[test]
fn a_reported_receipt_bears_only_on_the_invariants_of_receipts() {
    let record = Given::new("run-ends").row(A, "receipts", "1", "{}").record();
    let bears_on =
        |name| crate::judge::invariants::find(name).unwrap().goes_by(&record.events[0].what);
    assert_eq!(["chain-intact", "at-most-once"].map(bears_on), [true, false]);
}
