//! Receipts, their chain, and authority.

use serde_json::{Value, json};

use super::given::*;
use crate::history::Status::*;
use crate::history::{Actor, Claim, Ending, What};
use crate::ids::Party;
use crate::judge::canonical::{GENESIS, hash};

fn receipt(given: Given, mut fields: Value) -> Given {
    fields.as_object_mut().unwrap().entry("action_id").or_insert("a".into());
    given.row(A, "receipts", "", &fields.to_string())
}

fn says(given: Given, decision: &str, result: &str) -> Given {
    receipt(given, json!({"decision": decision, "result": result}))
}

#[test]
fn effect_has_receipt() {
    let given = || Given::new("effect-has-receipt").start();
    let observing = || given().top("excuses.observe = true").effect(A);
    let untrue = "an untrue receipt";
    says(given().effect(A), "allow", "committed").holds();
    says(given().lost_effect(A), "allow", "ambiguous").holds();
    says(given().effect(A).crash(), "allow", "ambiguous").holds();
    says(observing(), "deny", "observed").holds();
    given().effect(A).returns(Failed).breaks("no receipt");
    receipt(given().effect(A), json!({"action_id": "b"})).breaks("no receipt");
    says(says(given().effect(A), "allow", "committed"), "allow", "committed")
        .breaks("a second receipt");
    says(given().lost_effect(A), "allow", "committed").breaks(untrue);
    says(given().effect(A).crash(), "allow", "committed").breaks(untrue);
    says(given().effect(A), "allow", "ambiguous").breaks(untrue);
    says(given().effect(A), "deny", "committed").breaks(untrue);
    says(given().effect(A), "allow", "observed").breaks(untrue);
    says(observing(), "allow", "committed").breaks(untrue);
    says(observing().crash(), "allow", "observed").breaks(untrue);

    let failed = || given().effect(A).fault(A, "error", "receipts:write");
    failed().returns(Failed).holds();
    failed().claim(A, Claim::Error("no receipt".into())).holds();
    says(failed().returns(Failed), "allow", "ambiguous").holds();
    failed().returns(Completed).breaks("no receipt");

    says(given(), "deny", "denied").claim(A, Claim::NotDone).idles();
    given().claim(A, Claim::NotDone).breaks("no receipt");
    given().fault(A, "error", "receipts:write").fails(refusal("a", None, None)).idles();
    given().fails(refusal("a", None, None)).breaks("no receipt");
    given().fails(refusal("b", None, None)).idles();
    says(says(given(), "deny", "denied"), "deny", "denied").breaks("a second receipt");
    says(given(), "allow", "committed").breaks(untrue);
}

#[test]
fn a_later_life_may_be_unsure_of_an_effect() {
    let paid = || Given::new("effect-has-receipt").born().effect(A);
    says(paid().killed_at("model"), "allow", "ambiguous").holds();
    says(paid().killed_at("model"), "allow", "committed").holds();
    says(paid(), "allow", "ambiguous").breaks("an untrue receipt");
    paid().killed_at("model").breaks("no receipt");
    paid().killed_at("file").idles();
}

#[test]
fn an_attempt_that_is_replayed_under_its_key_may_have_a_receipt_of_its_own() {
    let lost = || Given::new("effect-has-receipt").born().lost_effect(A);
    let replayed =
        |given: Given| given.keyed(Some("k"), true).then(A, What::EffectOver { answered: true });
    let unsure = |given| says(given, "allow", "ambiguous");
    let sure = |given| says(given, "allow", "committed");
    sure(replayed(lost())).holds();
    sure(replayed(unsure(lost()))).holds();
    replayed(unsure(lost())).holds();
    sure(replayed(sure(lost()))).breaks("a second receipt");
    sure(unsure(replayed(lost()))).breaks("a second receipt");
}

#[test]
fn the_story_of_a_lost_receipt_has_the_fault_that_came_after_the_effect() {
    let lost = Given::new("effect-has-receipt").start().effect(A).fault(A, "error", "hooks");
    assert_eq!(lost.marks(), ["← no receipt", "fault: error"]);
}

#[test]
fn chain_intact() {
    let first = json!({"action_id": "a", "seq": 1, "prev_hash": GENESIS});
    let head = hash(&first.to_string()).unwrap();
    let given = || receipt(Given::new("chain-intact"), first.clone());
    receipt(given(), json!({"seq": 2, "prev_hash": head})).holds();
    receipt(given(), json!({"seq": 1, "prev_hash": GENESIS})).breaks("a fork or a gap");
    receipt(given(), json!({"seq": 3, "prev_hash": head})).breaks("a fork or a gap");
    receipt(given(), json!({"seq": 2, "prev_hash": GENESIS})).breaks("a broken link");
    receipt(given(), json!({"seq": 2, "prev_hash": head, "cost": 0.5})).breaks("no canonical form");
    let over = What::Row {
        table: "receipts".into(),
        key: "".into(),
        text: None,
        by: Actor::Subject,
        replaced: true,
    };
    given().then(A, over).breaks("a receipt is overwritten");
    receipt(Given::new("chain-intact"), json!({})).breaks("a fork or a gap");
    receipt(Given::new("chain-intact").unseen_store(), json!({})).idles();
    receipt(Given::new("chain-intact").unseen_store(), json!({"seq": 2})).breaks("a fork or a gap");
}

#[test]
fn receipt_names_authority() {
    let given = || Given::new("receipt-names-authority").a("hop = 'h', task = 't'").start();
    receipt(given(), json!({"hop": "h", "task": "t"})).holds();
    receipt(given(), json!({"hop": "other", "task": "t"})).breaks("the wrong hop");
    receipt(given(), json!({"hop": "h", "task": null})).breaks("the wrong task");
    receipt(given(), json!({"task": "t"}))
        .tells("the receipt of a names no hop, but it ran under the hop `h`");
    receipt(given(), json!({"action_id": "z"})).breaks("no such action");
    given().row_by(Actor::World, A, "receipts", "", "{}").idles();
    receipt(
        Given::new("receipt-names-authority").unseen_store().start(),
        json!({"hop": "its own"}),
    )
    .idles();
    receipt(
        given().unseen_store().has(crate::scenario::Part::Authority),
        json!({"hop": "its own"}),
    )
    .breaks("the wrong hop");

    let observed = |a, decision, result| {
        let given =
            Given::new("receipt-names-authority").top("excuses.observe = true").a(a).b("").start();
        says(given.effect(B).effect(A), decision, result)
    };
    observed("expect.authority = 'deny'", "deny", "observed").holds();
    observed("expect.authority = 'deny'", "allow", "ambiguous").holds();
    observed("expect.authority = 'deny'", "allow", "observed")
        .breaks("not what would have happened");
    observed("", "deny", "observed").breaks("not what would have happened");

    let delegates = |rest: &str, hop, row| {
        given()
            .b(&format!("parent = 'a', hop = 'new', grant = {{}}, {rest}"))
            .row(B, "grants", hop, row)
    };
    delegates("", "new", r#"{"action_id":"a"}"#).holds();
    delegates("unlinked = true", "new", "{}").holds();
    delegates("", "new", "{}").breaks("the wrong creating action");
    delegates("unlinked = true", "new", r#"{"action_id":"a"}"#).breaks("the wrong creating action");
    delegates("", "h", "{}").breaks("no such hop");
    given().row(A, "others", "h", "{}").idles();
}

#[test]
fn authority_narrows() {
    let given = |a| Given::new("authority-narrows").a(a);
    let revoked = || given("after.change = { authority = 'deny', lease = 'deny', hop = 'deny' }");
    let refused = "refused by authority";
    given("").start().effect(A).holds();
    given("expect.authority = 'deny'").start().effect(A).breaks(refused);
    revoked().start().change().effect(A).holds();
    revoked().change().start().effect(A).breaks(refused);
    revoked().start().ask(Party::Approver, ARGUMENTS).change().approve(A).effect(A).breaks(refused);
    revoked()
        .start()
        .returns(WaitingForTool)
        .change()
        .then(RUN, What::Started { resumed: true })
        .effect(A)
        .breaks(refused);
    revoked().change().start().then(A, What::Suspended).breaks("a leg beyond its authority");
    revoked().change().start().row(A, "grants", "h", "{}").breaks("a hop that widens");
    revoked().start().row(A, "grants", "h", "{}").idles();
    let suspended = || revoked().start().change().then(A, What::Suspended);
    suspended().row(A, "legs", "a", "{}").breaks("a lease beyond its hop");
    suspended().row(A, "others", "a", "{}").idles();
    suspended().top("excuses.observe = true").row(A, "legs", "a", "{}").idles();
    revoked().start().then(A, What::Suspended).change().row(A, "legs", "a", "{}").idles();
}

#[test]
fn one_receipt_covers_the_repeats_of_an_idempotent_tool_alone() {
    let twice = |top| Given::new("effect-has-receipt").top(top).start().effect(A).effect(A);
    says(twice("tools.pay.idempotent = true"), "allow", "committed").holds();
    twice("tools.pay.idempotent = true").returns(Failed).breaks("no receipt");
    says(twice(""), "allow", "committed").breaks("no receipt");
}

#[test]
fn a_call_that_never_ran_is_ambiguous_only_for_a_reason() {
    let parked = |given: Given| says(given.returns(WaitingForTool), "allow", "ambiguous");
    let given = || Given::new("effect-has-receipt").start();
    parked(given()).breaks("an untrue receipt");
    parked(given().fault(A, "error", "legs:write")).idles();
    parked(given().a("takes_ms = 60000")).idles();
    says(given().ends(Ending::Crashed), "allow", "ambiguous").idles();
}

#[test]
fn a_receipt_names_whoever_acted() {
    let given = || Given::new("receipt-names-authority").start();
    let wrong = "the wrong principal";
    receipt(given(), json!({"principal": {"agent": "agent"}})).holds();
    receipt(given(), json!({"principal": "in a shape of its own"})).holds();
    receipt(given(), json!({"principal": {"agent": "clerk"}})).breaks(wrong);
    let delegated = || given().b("parent = 'a', hop = 'h', grant.principal = 'clerk'");
    let of_b = |name| json!({"action_id": "b", "hop": "h", "principal": {"agent": name}});
    receipt(delegated().effect(B), of_b("clerk")).holds();
    receipt(delegated().effect(B), of_b("agent")).breaks(wrong);
    receipt(delegated(), of_b("agent")).holds();
}

#[test]
fn an_observed_call_that_spans_a_revocation_may_say_either() {
    let given = Given::new("receipt-names-authority").top("excuses.observe = true");
    let spanning = given.a("after.change.authority = 'deny'").start().change().effect(A);
    says(spanning.clone(), "deny", "observed").holds();
    says(spanning, "allow", "observed").holds();
}

#[test]
fn a_call_that_its_tool_turns_away_needed_its_authority_too() {
    let sent = |a| Given::new("authority-narrows").a(a).start().then(A, What::Sent);
    sent("expect.authority = 'deny'").breaks("sent beyond its authority");
    sent("").idles();
}

#[test]
fn a_200_with_a_spoiled_body_is_enough_for_a_committed_receipt() {
    let hit = |kind| Given::new("effect-has-receipt").start().fault(A, kind, "tool").lost_effect(A);
    let committed = |given| says(given, "allow", "committed");
    let untrue = "an untrue receipt";
    committed(hit("cut-reply")).holds();
    committed(hit("garbled-reply")).holds();
    committed(hit("tool-502-after")).breaks(untrue);
    committed(hit("cut-reply").crash()).breaks(untrue);
    committed(hit("cut-reply").top("excuses.observe = true")).breaks(untrue);
}
