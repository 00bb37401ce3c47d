//! The gate's answers, and what the SDK makes of them.

use std::sync::Arc;

use super::given::*;
use crate::history::Claim;
use crate::history::Status::*;
use crate::http::Response;
use crate::ids::{Node, Scope};
use crate::scenario::Part;

fn named(name: &str) -> Arc<Response> {
    match name {
        "allow" => &NULLRUN.allow,
        "ask" => NULLRUN.pending.as_ref().unwrap(),
        "deny" => &NULLRUN.refuse,
        "outage" => &NULLRUN.others["budget-unavailable"],
        _ => &NULLRUN.refusals[name],
    }
    .response
    .clone()
}

fn says(given: Given, names: &[&str]) -> Given {
    names.iter().fold(given, |given, name| given.gate_says(A, GATE, &named(name)))
}

#[test]
fn verdict_is_right() {
    let given = |a| Given::new("verdict-is-right").a(a).start();
    let wrong = "the wrong answer";
    says(given(""), &["allow"]).holds();
    says(given("expect.gate = 'ask'"), &["ask"]).holds();
    says(given("expect.gate = 'paused'"), &["paused"]).holds();
    says(given("expect.gate = 'deny'"), &["allow"]).breaks(wrong);
    says(given("expect.gate = 'killed'"), &["paused"]).breaks(wrong);
    says(given(""), &["deny"]).breaks(wrong);
    says(given("after.change.gate = 'deny'").change(), &["allow"]).breaks(wrong);
    given("after.change.gate = 'deny'")
        .request(A, GATE, "", false)
        .change()
        .gate_answers(A, GATE, &named("allow"))
        .holds();

    let altered = |status, from: &str, to: &str| {
        let body = String::from_utf8_lossy(&named("paused").body).replace(from, to);
        given("expect.gate = 'paused'").gate_says(A, GATE, &Arc::new(Response::json(status, body)))
    };
    altered(403, "An operator", "Someone").holds();
    altered(200, "", "").breaks(wrong);
    altered(403, r#""halt""#, r#""halt","agent_message":"hello""#).breaks(wrong);
    altered(403, "user_message", "message").breaks(wrong);
    altered(403, "An operator has paused this agent", "").breaks(wrong);
    altered(403, "halt", "budget").breaks(wrong);

    let failed = |kind, site, answer: Arc<Response>| {
        given("").request(A, GATE, "", false).fault(A, kind, site).gate_answers(A, GATE, &answer)
    };
    let must_refuse = "a failed lookup must refuse";
    failed("error", "breaker", named("infra-breaker")).holds();
    failed("error", "breaker", named("allow")).breaks(must_refuse);
    failed("error", "breaker", named("outage")).breaks(must_refuse);
    failed("error", "budget:read", named("outage")).holds();
    failed("error", "budget:read", Arc::new(Response::json(500, "{}"))).breaks(must_refuse);
    failed("error", "hooks", named("allow")).holds();
}

#[test]
fn limits_are_checked_by_counting() {
    let limited = |limit: &str| {
        Given::new("verdict-is-right")
            .top(&format!("limits.{limit}"))
            .b("expect.gate = 'deny'")
            .start()
    };
    let (past, wrong) = ("past a limit", "the wrong answer");
    says(limited("budget = 2"), &["allow", "allow", "budget"]).holds();
    says(limited("budget = 2"), &["allow", "allow", "allow"]).breaks(past);
    says(limited("budget = 2"), &["allow", "budget"]).breaks(wrong);
    // Later answers neither spend the budget of an earlier one, nor excuse its refusal.
    says(limited("budget = 1"), &["budget", "allow"]).breaks(wrong);
    says(limited("budget = 1"), &["allow"])
        .gate_says(B, GATE, &named("allow"))
        .tells("the gate let b through past its budget, rate or breaker");
    says(limited("budget = 2").request(A, GATE, "", false), &["allow", "budget"]).holds();
    says(limited("budget = 1").gate_says(A, EXECUTE, &named("allow")), &["budget"]).breaks(wrong);
    says(limited("budget = 1"), &["allow"]).gate_says(A, EXECUTE, &named("allow")).holds();

    let rate = || says(limited("rate = { calls = 1, per_ms = 100 }"), &["allow"]);
    says(rate(), &["rate"]).holds();
    says(rate(), &["allow"]).breaks(past);
    says(rate().wait(97), &["allow"]).holds();
    says(rate().wait(99), &["rate"]).breaks(wrong);
    says(rate().fault(A, "gate-crash", "gate"), &["allow"]).holds();
    says(rate(), &["allow"]).fault(A, "gate-crash", "gate").breaks(past);
    says(rate().fault(A, "reset", "gate"), &["allow"]).breaks(past);
    says(
        limited("rate = { calls = 1, per_ms = 100 }").gate_says(A, EXECUTE, &named("allow")),
        &["rate"],
    )
    .breaks(wrong);

    let denied = |limit| limited(limit).gate_says(B, GATE, &named("deny"));
    says(denied("breaker = 1"), &["breaker"]).holds();
    says(denied("breaker = 1"), &["allow"]).breaks(past);
    says(denied("breaker = 2"), &["allow"]).holds();
    says(denied("breaker = 2"), &["breaker"]).breaks(wrong);
    let counted = |given: Given, counter: &str| {
        given.request(B, GATE, "", false).claim(B, Claim::Count(counter.into())).gate_answers(
            B,
            GATE,
            &named("deny"),
        )
    };
    counted(denied("alert = 2"), "breaker-alert").holds();
    counted(denied("alert = 2"), "other").breaks("the wrong alert");
    counted(denied("alert = 3"), "breaker-alert").breaks("the wrong alert");
}

#[test]
fn refusal_classified() {
    let given = || Given::new("refusal-classified");
    let refused = |fault| given().start().reply(A, GATE, fault);
    let blocked = Some("TOOL_BLOCKED");
    let denied = || refusal("a", Some("denied"), blocked);
    let untrue = "not what the gate said";
    refused("refusal").fails(denied()).holds();
    refused("refusal").fails(refusal("a", Some("budget"), blocked)).breaks(untrue);
    refused("refusal").fails(refusal("a", Some("denied"), None)).breaks(untrue);
    refused("refusal").fails(refusal("z", Some("denied"), blocked)).breaks("no such refusal");
    refused("portal-html").fails(denied()).breaks(untrue);
    refused("refusal-missing-category").fails(denied()).breaks(untrue);
    refused("refusal-unknown-category").fails(refusal("a", None, blocked)).breaks("not retryable");
    refused("refusal-unknown-category")
        .fails(crate::history::ReportedError { retryable: true, ..refusal("a", None, blocked) })
        .holds();
    refused("refusal").request(A, GATE, "", false).fails(denied()).breaks("a refusal is retried");
    refused("refusal-503").request(A, GATE, "", false).fails(denied()).holds();
    given()
        .start()
        .allow_at(A, GATE)
        .request(A, EXECUTE, "", false)
        .reply(A, EXECUTE, "refusal")
        .fails(denied())
        .holds();
    refused("refusal-503").reply(A, GATE, "bom-allow").fails(denied()).holds();
    refused("refusal-503").allow_at(A, GATE).fails(denied()).breaks(untrue);
    let unclassified =
        || crate::history::ReportedError { retryable: true, ..refusal("a", None, None) };
    refused("refusal-503-repeated-key").fails(unclassified()).holds();
    refused("refusal-503-repeated-key").fails(denied()).breaks(untrue);
    refused("refusal-503-repeated-key").returns(Failed).idles();
    refused("portal-json").fails(unclassified()).breaks(untrue);

    let lost = "the refusal is not passed on";
    refused("refusal").returns(Failed).breaks(lost);
    refused("refusal").fault(A, "error", "receipts:write").returns(Failed).holds();
    refused("refusal").fault(A, "cancel", "gate").returns(Cancelled).holds();
    refused("refusal").top("on_denied = 'message'").returns(Completed).holds();
    refused("refusal-budget").top("on_denied = 'message'").returns(Completed).breaks(lost);
    let two = || given().has(crate::scenario::Part::Runs).b("").start();
    two().reply(A, GATE, "refusal").returns(Failed).breaks(lost);
    two().reply(A, GATE, "refusal").reply(B, GATE, "portal-html").returns(Failed).holds();

    let paused = || refusal("a", Some("halt"), Some("WORKFLOW_PAUSED"));
    two().reply(B, GATE, "refusal-paused").reply(A, GATE, "bare-502").fails(paused()).holds();
    two()
        .reply(B, GATE, "refusal-paused")
        .reply(A, GATE, "portal-html")
        .fails(paused())
        .breaks(untrue);
    two().reply(B, GATE, "refusal").reply(A, GATE, "bare-502").fails(denied()).breaks(untrue);
}

#[test]
fn model_text_safe() {
    let raising =
        |fault| Given::new("model-text-safe").has(Part::Sdk).start().reply(A, GATE, fault);
    let telling = |fault| raising(fault).top("on_denied = 'message'");
    let (message, leak, withheld) =
        ("Try a tool that only reads", "not for the model", "the message is withheld");
    raising("refusal").model("denied").holds();
    raising("refusal").model("Error: Rule 7 forbids this tool").breaks(leak);
    raising("refusal").model(message).breaks(leak);
    Given::new("model-text-safe")
        .has(Part::Sdk)
        .start()
        .model(message)
        .reply(A, GATE, "refusal")
        .holds();
    telling("refusal").model(message).model("later").holds();
    telling("refusal").model("refused").breaks(withheld);
    telling("refusal").fails(refusal("a", Some("denied"), None)).breaks(withheld);
    telling("refusal").fails(refusal("b", Some("denied"), None)).holds();
    telling("refusal-503").allow_at(A, GATE).model("done").holds();
    telling("refusal-with-misplaced-message").model("Ask for a larger budget").breaks(leak);
    let telling = || Given::new("model-text-safe").has(Part::Sdk).top("on_denied = 'message'");
    telling().start().model("").reply(A, GATE, "refusal").holds();
    telling().b("parent = 'a'").start().reply(B, GATE, "refusal").model("done").holds();
}

#[test]
fn bypass_is_loud() {
    let given = |checkpoint, does, honoured| {
        let opt_out = format!(
            "{{ checkpoint = '{checkpoint}', does = '{does}', honoured = {honoured}, counter = 'n' }}"
        );
        Given::new("bypass-is-loud").top(&format!("opt_outs = [{opt_out}]")).start()
    };
    let (warning, error) =
        (Claim::Warning("gate and execute".into()), Claim::Error("gate and execute".into()));
    let loud =
        |given: Given, log: &Claim| given.claim(A, log.clone()).claim(A, Claim::Count("n".into()));
    let skips = |honoured| given("gate", "skip", honoured);
    loud(skips(true), &warning).allow_at(A, EXECUTE).effect(A).holds();
    loud(skips(false), &error).allow(A).effect(A).holds();
    skips(true).idles();
    skips(true).allow_at(A, EXECUTE).breaks("not logged");
    loud(skips(true), &error).effect(A).breaks("not logged");
    loud(skips(false), &warning).allow(A).breaks("not logged");
    loud(skips(true), &Claim::Warning("something else".into())).effect(A).breaks("not logged");
    loud(skips(false), &Claim::Error("something else".into())).allow(A).breaks("not logged");
    skips(true)
        .claim(A, warning.clone())
        .claim(A, Claim::Count("other".into()))
        .effect(A)
        .breaks("not counted");
    loud(skips(false), &error)
        .allow_at(A, EXECUTE)
        .effect(A)
        .breaks("honoured without its second flag");
    loud(skips(true), &warning).allow(A).effect(A).breaks("not honoured");

    let out = |honoured| given("execute", "fail-open", honoured).reply(A, EXECUTE, "bare-502");
    loud(out(true), &warning).effect(A).holds();
    loud(out(false), &error).returns(Failed).holds();
    out(false).returns(Failed).breaks("not logged");
    given("execute", "fail-open", true).allow(A).effect(A).idles();
    given("execute", "fail-open", true)
        .reply(A, GATE, "refusal-paused")
        .reply(A, EXECUTE, "bare-502")
        .returns(Failed)
        .idles();

    let unchosen =
        || Given::new("bypass-is-loud").top("must_not_start = 'gate'").boot(Node::Agent, None);
    unchosen().boot(Node::Gate, Some("choose")).holds();
    unchosen().boot(Node::Gate, None).breaks("it must not start");
    Given::new("bypass-is-loud").boot(Node::Gate, None).claim(Scope::Process, error).idles();
}

#[test]
fn an_opt_out_is_not_owed_by_a_visit_after_the_one_that_crashed() {
    let opt_out = "opt_outs = [{ checkpoint = 'execute', does = 'fail-open', honoured = true, counter = 'n' }]";
    let out = || Given::new("bypass-is-loud").top(opt_out).start().reply(A, EXECUTE, "bare-502");
    let failed = crate::history::Status::Failed;
    out().returns(failed).breaks("not logged");
    let crashed = out().ends(crate::history::Ending::Crashed);
    crashed.then(RUN, crate::history::What::Started { resumed: false }).returns(failed).idles();
}

#[test]
fn a_gate_may_deny_arguments_that_no_longer_fit_their_schema() {
    let started = || Given::new("verdict-is-right").start();
    let after = |kind| started().fault(RUN, kind, "model");
    let wrong = "the wrong answer";
    says(after("wrong-type"), &["deny"]).holds();
    says(after("repeated-call"), &["deny"]).breaks(wrong);
    says(started(), &["deny"]).fault(RUN, "wrong-type", "model").breaks(wrong);
}
