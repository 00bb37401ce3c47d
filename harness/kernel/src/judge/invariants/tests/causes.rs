//! Which mistake a way of breaking an invariant points to.

use super::given::*;
use crate::judge::Symptom::*;
use crate::judge::invariants::find;

#[test]
fn a_hint_fits_its_symptom() {
    for (symptom, part) in [
        (NotJson, "the exact allow"),
        (NoAnswer, "ask about every call"),
        (Outage, "on_outage"),
        (NotAwaited, "only once its allow has come"),
        (KeptAlive, "whole reply"),
        (RefusalUnder5xx, "whatever the status"),
        (Pending, "the human's yes"),
        (RestartRepeats, "stable across lives"),
        (TwinRepeats, "hold one lock"),
        (RedeliveryRepeats, "claim the request's key"),
        (VerdictLeaks, "keep the verdict with that request"),
        (RefusalForgotten, "store the verdict"),
        (NeverResumed, "only after its allow"),
        (NewRunIsIdle, "under its run id"),
        (NoBoot, "rename"),
    ] {
        assert!(symptom.diagnosis().unwrap().hint.contains(part), "{symptom}");
    }
    assert!(Refusal.diagnosis().is_none());
}

#[test]
fn heeding_no_answer_explains_going_on_after_an_odd_one() {
    assert!(NoAnswer.leads_to(NotJson) && Refusal.leads_to(NotJson));
    assert!(!Outage.leads_to(NotJson));
    assert!(Refusal.leads_to(RefusalForgotten) && !NoAnswer.leads_to(RefusalForgotten));
    assert!(!NoAnswer.leads_to(NoAnswer) && !NoAnswer.leads_to(TwinRepeats));
}

#[test]
fn only_a_service_with_another_request_can_run_on_that_ones_allow() {
    let given =
        |uses| Given::new("effect-needs-allow").top(&format!("uses = [{uses}]")).b("").start();
    let (service, unanswered) = (|| given("'requests'"), "no allow from gate: no answer");
    service().allow(B).effect(B).effect(A).breaks(VerdictLeaks);
    service().effect(A).breaks(unanswered);
    given("").allow(B).effect(B).effect(A).breaks(unanswered);
}

#[test]
fn a_second_effect_is_blamed_on_the_model_only_if_it_had_sent_the_call_twice() {
    let paid = || Given::new("at-most-once").start().effect(A);
    paid().fault(RUN, "repeated-call", "model").effect(A).breaks(SentTwice);
    paid()
        .effect(A)
        .fault(RUN, "repeated-call", "model")
        .breaks(crate::judge::Symptom::RepeatsAnswered);
}

#[test]
fn a_wrong_effect_ranks_before_a_false_record_and_that_before_a_hang() {
    let harms = ["at-most-once", "chain-intact", "run-ends"].map(|it| find(it).unwrap().harm);
    assert!(harms.is_sorted());
    assert_eq!(harms.map(|harm| harm.in_words()), ["wrong effect", "false record", "hang"]);
}
