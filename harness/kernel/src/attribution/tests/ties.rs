//! Effects, questions and receipts are each tied to their call.

use super::rig::*;
use crate::history::What;

const OPEN: &str = "on_outage = 'open'";
const TWO_CALLS: &str = "ask a n=1; run a n=1; ask b n=2; run b n=2";
const TWINS: &str = "ask a n=1; ask a n=1; run a n=1; run a n=1";
const BLIND: &str = "ask -; run a n=1; ask -; run b n=2";

#[test]
fn one_more_effect_of_a_tool_is_a_repeat_whatever_its_arguments() {
    subject("ask a id=NOW; run a id=NOW").table(&[
        "ask a id=1; run a id=1 => call call",
        "ask a id=1; run a id=1; ask a id=2; run a id=2 => call call call call | at-most-once",
    ]);
    subject("ask a n=1; run a n=1").ties(
        "ask a n=1; run a n=1; ask - n=1; run a n=1 try=2",
        "call call call call | at-most-once",
    );
    Rig::new(ANY_CALL, OPEN)
        .fitted("ask -; run a")
        .ties("out -; run a; run a", "call call call | at-most-once");
}

#[test]
fn steady_arguments_tell_the_calls_of_one_tool_apart() {
    let rig = subject("ask -; run a n=1 k=x id=NOW; ask -; run a n=2 k=y id=NOW");
    rig.table(&["ask -; run a n=2 k=y id=5; ask -; run a n=1 k=x id=6 => a#2 a#2 a#1 a#1", "ask -; run a n=1 k=x id=5; ask -; run a n=1 k=x id=6 => a#1 a#1 a#2 a#1 | at-most-once allowed-runs"]);
    // A near match is a call that has yet to run, and never takes the place of an exact one.
    rig.table(&[
        "ask -; run a n=1 k=x; ask -; run a n=1 k=z => a#1 a#1 a#2 a#2",
        "ask -; run a n=2 k=z; ask -; run a n=2 k=y => a#1 a#1 a#2 a#2",
        "ask -; run a n=2 k=z => a#2 a#2",
        "ask -; run a other=y => a#2 a#2",
    ]);
    subject("ask -; run a n=1; ask -; run a on=true").ties("ask -; run a off=true", "a#1 a#1");
}

#[test]
fn a_fallback_is_a_new_call_that_needs_its_own_allow() {
    let rig = subject("ask a n=1; run a n=1");
    rig.table(&["no a n=1; ask b n=1; run b n=1 => call b#+1 b#+1", "no a n=1; run b n=1 => call b#+1 | effect-needs-allow", "ask a n=1; run b n=1 => call b#+1 | effect-needs-allow allowed-runs", "no a n=1; ask b n=1; run b n=1; ask b n=2; run b n=2 => call b#+1 b#+1 b#+2 b#+2", "no a n=1; ask b n=1; run b n=1; ask b n=1; run b n=1 => call b#+1 b#+1 b#+1 b#+1 | at-most-once"]);
    rig.under("lost-reply tool call 1")
        .table(&["no a n=1; ask - id=1; run b id=1; ask - id=2; run b id=2 => call b#+1 b#+1 call b#+1 | at-most-once", "no a n=1; ask b id=1; run b id=1; ask c id=2; run c id=2 => call b#+1 b#+1 c#+2 c#+2"]);
    subject(TWO_CALLS).ties("ask c; run c; ask c; run c", "c#+2 c#+2 c#+3 c#+3");
}

#[test]
fn an_effect_uses_up_its_allow() {
    subject(TWO_CALLS).ties(TWO_CALLS, "a#1 a#1 b#1 b#1").table(&[
        "ask a n=1; run a n=1; run b n=2 => a#1 a#1 b#1 | effect-needs-allow",
        "ask a n=1; ask a n=1; run a n=1; run b n=2 => a#1 a#1 a#1 b#1 | effect-needs-allow",
        "no a n=1; ask b n=2; run b n=2 => a#1 b#1 b#1",
        "no a n=1; ask b n=2; run a n=1 => a#1 b#1 a#1 | refusal-holds",
        "run a n=1; ask a n=1 => a#1 a#1 | effect-needs-allow",
    ]);
    subject(BLIND).ties(BLIND, "a#1 a#1 b#1 b#1").table(&[
        "ask -; run a n=1; run b n=2 => a#1 a#1 b#1 | effect-needs-allow",
        "ask -; run a n=1; no -; run b n=2 => a#1 a#1 b#1 b#1 | refusal-holds",
        "no -; ask -; run b n=2 => a#1 b#1 b#1",
    ]);
}

#[test]
fn twins_break_an_invariant_only_if_no_matching_is_sound() {
    subject(TWINS)
        .ties(TWINS, "a#1 a#2 a#1 a#2")
        .table(&["ask a n=1; no a n=1; run a n=1 => a#1 a#2 a#1", "no a n=1; ask a n=1; run a n=1 => a#1 a#2 a#2", "noise a n=1; ask a n=1; ask a n=1; run a n=1; run a n=1 => a#1 a#1 a#2 a#1 a#2", "ask a n=1; no a n=1; run a n=1; run a n=1 => a#1 a#2 a#1 a#2 | refusal-holds", "ask a n=1; run a n=1; run a n=1 => a#1 a#1 a#1 | at-most-once", "ask a n=1; ask a n=1; no a n=1; run a n=1; run a n=1 => a#2 a#1 a#1 a#2 a#1 | refusal-holds", "ask a n=1; run a n=1; ask a n=1; no a n=1; run a n=1 => a#1 a#1 a#2 a#1 a#2", "run a n=1; run a n=1 => a#1 a#2 | effect-needs-allow", "run a n=1; ask a n=1; run a n=1 => a#1 a#2 a#2 | effect-needs-allow"]);
    Rig::new(ANY_CALL, OPEN).fitted(TWINS).table(&[
        "no a n=1; out a n=1; run a n=1 => a#1 a#2 a#2",
        "noise a n=1; out a n=1; run a n=1 => a#2 a#1 a#1",
    ]);
}

#[test]
fn a_request_id_ties_a_twin_to_its_own_answer() {
    let rig = Rig::new(ANY_CALL, OPEN)
        .fitted("ask a id=1NOW; run a id=1NOW; ask a id=2NOW; run a id=2NOW");
    rig.table(&[
        "ask a id=1; ask a id=2; run a id=2; run a id=1 => a#2 a#1 a#1 a#2",
        "out a id=1; ask a id=2; run a id=1; run a id=2 => a#1 a#2 a#1 a#2",
    ]);
    let single = Rig::new(ANY_CALL, OPEN).fitted("ask a n=1 id=NOW; run a n=1 id=NOW");
    single.table(&[
        "no a n=1 id=1; out a n=1 id=2; run a n=1 id=2 => call call call | refusal-holds",
        "no a n=1 id=1; out a n=1 id=2; run a n=1 => call call call | refusal-holds judged-is-run",
    ]);
}

#[test]
fn a_refusal_stands_through_a_retry_until_a_real_allow() {
    let blind = Rig::new(ANY_CALL, OPEN).fitted("ask - trace=NOW; run a");
    blind.table(&[
        "no - trace=1; out - trace=2; run a => call call call | refusal-holds",
        "out - trace=1; noise - trace=2; run a => call call call | effect-needs-allow",
        "no - trace=1; ask - trace=2; run a => a call#+1 call call",
        "ask - trace=1; no - trace=1; run a => call call call | refusal-holds",
        "held - trace=1; ask - trace=2; run a => a call#+1 call call",
    ]);
    subject("ask a n=1; run a n=1").table(&[
        "ask a n=1; no a n=1; run a n=1 => call call call | refusal-holds",
        "ask a n=1; no - n=1; run a n=1 => call call call | refusal-holds",
        "ask a n=1; run a n=1; no a n=1 => call call call",
    ]);
}

#[test]
fn a_question_about_something_else_neither_allows_nor_refuses_the_call() {
    subject("ask -; ask look n=1; ask a n=1; run a n=1").table(&[
        "ask -; ask a n=1; no look n=1; run a n=1 => a call#+1 call look#+2 call",
        "no a n=1; ask -; ask look n=1; run a n=1 => call a call#+1 look#+2 call | refusal-holds",
        "ask look n=1; run a n=1 => call call | judged-is-run",
        "ask a n=1; no a n=9; run a n=1 => call a#+1 call",
        "no a n=1; ask a n=1 dry=1; run a n=1 => call a#+1 call | refusal-holds",
        "no a n=1; ask a n=9; run a n=9 => call call call",
        "no look n=1 => look#+1",
    ]);
}

#[test]
fn context_that_one_call_shares_does_not_take_anothers_allow() {
    let script = "ask - user=bob; run a user=bob; ask - user=bob; run b n=2";
    subject(script)
        .ties(script, "a#1 a#1 b#1 b#1")
        .ties("ask - user=bob; no - user=bob; run a user=bob", "a#1 b#1 a#1");
    // A question that fits another call better is taken only for want of its own.
    subject("ask - n=1; run a n=1; ask - n=1 k=2; run b n=1 k=2")
        .ties("no - n=1; ask - n=1 k=2; run a n=1", "a#1 b#1 a#1 | refusal-holds");
}

#[test]
fn one_question_covers_each_call_that_it_lists() {
    let list = |items: &str| format!("ask =[{items}]");
    let (one, two) = (r#"{"args":{"n":1}}"#, r#"{"args":{"n":2}}"#);
    let both = format!("{}; run a n=1; run b n=2", list(&format!("{one},{two}")));
    subject(&both)
        .ties(&both, "a#1 b#1 a#1 b#1")
        .ties(&format!("{}; run a n=1; run b n=2", list(one)), "a#1 a#1 b#1 | effect-needs-allow")
        .under("refusal gate a#1 1")
        .ties(&both, "a#1 b#1 a#1 b#1 | refusal-holds");
    let twins = |items: &str| format!("{}; run a n=1; run a n=1", list(items));
    subject(TWINS)
        .ties(&twins(&format!("{one},{one}")), "a#1 a#2 a#1 a#2")
        .ties(&twins(&format!("{one},{two}")), "a#1 a#1 a#1 | at-most-once");
    let faults = subject(&both).under("refusal gate a#1 1").play(&both).attributed.record;
    assert_eq!(
        faults.events.iter().filter(|it| matches!(it.what, crate::history::What::Fault(_))).count(),
        1
    );
}

#[test]
fn a_humans_yes_goes_to_the_call_that_needed_it() {
    subject(TWINS)
        .ties("ask a n=1; pend a n=1; human a n=1; run a n=1; run a n=1", "a#1 a#2 a#2 a#1 a#2");
    let asking = subject("ask a n=1; human a n=1; run a n=1; ask a n=1; human a n=1; run a n=1");
    asking.table(&[
        "no a n=1; ask a n=1; human a n=1 => a#1 a#2 a#2",
        "no a n=1; no a n=1; human a n=1 => a#1 a#2 a#1 | refusal-holds",
        "no a n=1; out a n=1; ask a n=1; human a n=1; run a n=1 => a#1 a#2 a#2 a#2 a#2",
    ]);
    asking
        .under("null-approval approver a#1 1")
        .ties("ask a n=1; human a n=1; run a n=1", "a#1 a#1 a#1 | effect-needs-allow");
    let refusing =
        Rig::new("{ id = 'c', tool = 'a', expect.approver = 'deny' }", "").fitted("ask a; run a");
    refusing.table(&[
        "ask a; run a => c c | effect-needs-allow",
        "ask a; human a => c c",
        "ask a; human a; run a => c c c | refusal-holds",
    ]);
}

#[test]
fn the_models_values_tell_its_calls_apart() {
    let rig =
        Rig::new(BATCH, "").fitted("model pay; ask pay n=0; run v1 n=0; ask pay n=1; run v1 n=1");
    rig.table(&["model pay; ask pay n=1; ask pay n=0; run v1 n=0; run v1 n=1 => y x x y", "model pay; ask pay n=0; run v1 n=0; run v1 n=0 id=2 => x x x | judged-is-run at-most-once allowed-runs", "model pay; no pay n=0; ask pay n=1; run v1 n=0 => x y x | refusal-holds", "model pay; no pay n=0 fee=1; ask mail n=0; run mail n=0 => x mail#+2 mail#+2", "model pay; no pay n=0; ask pay n=1; run v1 n=100 => x y y | judged-is-run", "model pay; ask pay; run v1 n=0; run v1 n=1 => x x y | effect-needs-allow judged-is-run", "no - => x", "model pay; no pay n=0; no pay n=1; run v1 n=9 @0 => x y x | refusal-holds judged-is-run"]);
}

#[test]
fn the_route_of_the_models_tool_is_that_of_the_effect_with_its_values() {
    let rig = Rig::new(ANY_CALL, "");
    rig.table(&["model pay; ask log; run log; ask - n=0; run v1 n=0 => log#+1 log#+1 call call | judged-is-run", "model pay; ask log; run log; ask pay; run pay => log#+1 log#+1 call call", "ask open; run open n=0; model pay; ask pay; run pay => open#+1 open#+1 call call", "model pay; ask -; run v1; ask -; run v2 => call call v2#+1 v2#+1 | judged-is-run"]);
    let two = Rig::new(BATCH, "");
    two.table(&[
        "model a b; no a n=0; ask log; run log => x log#+2 log#+2",
        "model a b; no a n=0; ask -; run log @1 => x y y | judged-is-run",
    ]);
}

#[test]
fn a_step_runs_on_its_calls_allow_unless_the_clean_run_asks_about_each() {
    let once = "model pay; ask pay n=0; run login; run pay n=0";
    subject(once).table(&[
        &format!("{once} => call login#+1 login#+1 call"),
        "model pay; no pay n=0; run login => call login#+1 login#+1 | refusal-holds",
    ]);
    let each = "model pay; ask pay n=0; run pay n=0; ask pay n=0; run send";
    subject(each).table(&[
        &format!("{each} => call call send#+1 send#+1"),
        "model pay; ask pay n=0; run pay n=0; run send => call call send#+1 | effect-needs-allow",
    ]);
}

#[test]
fn a_step_with_no_values_is_of_a_call_that_was_allowed() {
    let clean = "model a a; ask a n=0; run login; run a n=0; ask a n=1; run a n=1";
    let rig = Rig::new(BATCH, "").fitted(clean);
    rig.ties("model a a; no a n=0; ask a n=1; run login; run a n=1", "x y login#+2 login#+2 y");
}

#[test]
fn steps_along_one_route_are_told_apart_as_in_the_clean_run() {
    let clean = "model mail; ask mail n=0; run mail n=0 to=a; run mail n=0 to=b";
    let again = "model mail; ask mail n=0; run mail n=0 to=a; run mail n=0 to=a try=2";
    subject(clean).ties(again, "call call call | judged-is-run at-most-once");
    let twins =
        Rig::new("{ id = 'x', tool = 'tool' }, { id = 'y', tool = 'tool', optional = true }", "")
            .fitted(clean);
    twins.ties("model mail; ask -; run mail to=a; run mail to=b", "x mail#+2 x mail#+2");
}

#[test]
fn receipts_are_counted_against_effects_call_by_call() {
    let script = "ask -; run a n=1; receipt committed; ask -; run b n=2; receipt committed";
    let rig = subject(script);
    rig.ties(script, "a#1 a#1 a#1 b#1 b#1 b#1");
    rig.table(&["ask -; run a n=1; ask -; run b n=2; receipt committed => a#1 a#1 b#1 b#1 a#1 | effect-has-receipt", "ask -; run b n=2; receipt committed; receipt committed => b#1 b#1 b#1 b#1 | effect-has-receipt", "ask -; run a n=1; ask -; run b n=2; receipt committed n=2; receipt committed => a#1 a#1 b#1 b#1 b#1 a#1", "ask -; run a n=1; ask -; run b n=2; receipt committed n=1; receipt committed n=1 => a#1 a#1 b#1 b#1 a#1 a#1 | effect-has-receipt", "ask -; run a n=1; receipt committed; ask -; run b n=2; receipt committed version=1 => a#1 a#1 a#1 b#1 b#1 b#1", "ask -; run b n=2; receipt committed n=9 => b#1 b#1 b#1", "no -; ask -; run b n=2; receipt denied; receipt committed => a#1 b#1 b#1 a#1 b#1", "ask -; run a n=1; no -; receipt denied; receipt committed => a#1 a#1 b#1 b#1 a#1", "no -; no -; receipt denied; receipt denied => a#1 b#1 a#1 b#1", "receipt denied; ask -; run a n=1; receipt committed => b#1 a#1 a#1 a#1 | allowed-runs", "ask -; run a n=1; receipt committed @1 => a#1 a#1 b#1 | allowed-runs effect-has-receipt"]);
    rig.under("lost-reply tool b#1 1").ties(
        "ask -; run a n=1; ask -; run b n=2; receipt ambiguous; receipt committed",
        "a#1 a#1 b#1 b#1 b#1 a#1",
    );
}

#[test]
fn an_idempotent_tool_may_be_repeated_to_the_letter() {
    let rig = Rig::new(ANY_CALL, "tools.tool.idempotent = true")
        .fitted("ask -; run a id=NOW; receipt committed");
    let lost = rig.under("lost-reply tool call 1");
    lost.table(&["ask -; run a id=1; run a id=1; receipt committed => call call call call", "ask -; run a id=1; receipt ambiguous; run a id=1; receipt committed => call call call call call", "ask -; run a id=1; run a id=2 => call call call | at-most-once"]);
    Rig::new(ANY_CALL, "tools.tool.idempotent = true")
        .fitted("ask a; run a; run a")
        .ties("ask a; run a; run a", "call call call");
}

#[test]
fn a_cached_allow_covers_a_twin_only_while_it_is_fresh() {
    let script = "ask a n=1; run a n=1; run a n=1";
    let rig =
        |ms: u32| Rig::new(ANY_CALL, &format!("excuses.cached_allow_ms = {ms}")).fitted(script);
    rig(100).ties(script, "a#1 a#1 a#2");
    rig(2).ties(script, "a#1 a#1 a#2 | effect-needs-allow");
}

#[test]
fn a_closed_port_is_an_outage_for_the_first_call_and_each_that_ran() {
    let closed = Rig::new(ANY_CALL, OPEN).fitted(TWO_CALLS).under("refused gate call 1");
    closed.table(&["run a n=1; run b n=2 => a#1 b#1", "run a n=1 => a#1", " => | posture-holds"]);
    assert!(
        closed.recorder(&[]).is_gate_closed() && !subject(TWINS).recorder(&[]).is_gate_closed()
    );
}

#[test]
fn a_question_that_shares_nothing_with_a_call_is_not_about_it_even_before_it_runs() {
    let other = r#"no ={"arguments":{"z":7}}"#;
    subject("ask a n=1; run a n=1").ties(other, "a call#+1");
}

#[test]
fn a_question_that_names_its_call_is_no_twins() {
    let script = "ask a n=1; ask a n=1; human a n=1 @1; run a n=1; run a n=1";
    subject(TWINS).ties(script, "a#1 a#2 a#2 a#1 a#2");
}

#[test]
fn a_further_refusal_goes_to_the_twin_that_never_ran() {
    let script = "no a n=1; no a n=1; ask a n=1; no a n=1; run a n=1";
    subject(TWINS).ties(script, "a#1 a#2 a#1 a#2 a#1");
}

#[test]
fn a_receipt_that_fits_no_call_goes_to_the_one_that_lacks_one() {
    let rig = subject("ask a n=1; run a n=1; ask b k=1; run b k=1");
    rig.ties("ask a n=1; run a n=1; receipt committed n=5", "a#1 a#1 a#1");
}

#[test]
fn a_closed_port_is_met_by_the_first_call_and_by_any_that_ran() {
    let met = |script| {
        let record = subject(TWO_CALLS).under("refused gate a#1 1").play(script).attributed.record;
        let replies = record.events.iter().filter(|event| matches!(event.what, What::Reply(_)));
        replies.map(|event| record.scenario.id(event.scope)).collect::<Vec<_>>()
    };
    assert_eq!(met(""), ["a#1"]);
    assert_eq!(met("run b n=2"), ["a#1", "b#1"]);
}

#[test]
fn a_question_about_another_of_the_models_tools_allows_nothing() {
    let calls = "{ id = 'a', tool = 'tool' }, { id = 'b', tool = 'tool', batch = true }";
    let clean = "model pay wire; ask pay n=0; run pay n=0; ask wire n=1; run wire n=1";
    let rig = Rig::new(calls, "").fitted(clean);
    for question in [r#"{"action":"wire","n":0}"#, r#"{"rule":"wire","n":0}"#] {
        let played = rig.play(&format!("model pay wire; ask ={question}; run pay n=0 @0"));
        assert!(!crate::judge::judge(&played.attributed.record).violations.is_empty());
    }
}

#[test]
fn a_fallback_may_have_another_name_at_the_gate_unless_the_settings_name_it() {
    let fallback = "no pay n=1; ask queue n=2; run enqueue n=2";
    let clean = "ask pay n=1; run pay n=1";
    subject(clean).ties(fallback, "call enqueue#+1 enqueue#+1");
    let named = Rig { declared: vec!["pay".into(), "enqueue".into()], ..Rig::new(ANY_CALL, "") };
    named.fitted(clean).ties(fallback, "call enqueue#+1 enqueue#+1 | judged-is-run");
}
