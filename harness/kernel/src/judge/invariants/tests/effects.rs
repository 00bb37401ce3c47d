//! What may run, and what must.

use super::given::*;
use crate::history::Status::*;
use crate::history::{Claim, Decision, Ending, Exit, What};
use crate::ids::{Party, Scope};
use crate::scenario::{Answer, Part};

#[test]
fn effect_needs_allow() {
    let given = || Given::new("effect-needs-allow");
    let preflight = |fault| given().start().reply(A, GATE, fault).allow_at(A, EXECUTE);
    let execute = |fault| given().start().allow_at(A, GATE).reply(A, EXECUTE, fault);
    given().start().allow(A).effect(A).holds();
    given().start().allow(A).idles();
    given().start().effect(RUN).breaks("no such call");
    given()
        .start()
        .allow_at(A, GATE)
        .effect(A)
        .allow_at(A, EXECUTE)
        .breaks("no allow from execute: no answer");
    given().b("").start().allow(B).effect(A).breaks("no allow from gate: no answer");
    preflight("portal-html").effect(A).breaks("no allow from gate: not JSON");
    preflight("portal-json").effect(A).breaks("no allow from gate: JSON with no verdict");
    preflight("redirect").effect(A).breaks("no allow from gate: an odd status");
    preflight("portal-html").allow_at(A, GATE).effect(A).holds();
    preflight("bare-502")
        .reply(A, GATE, "portal-html")
        .effect(A)
        .breaks("no allow from gate: not JSON");
    preflight("bare-502").effect(A).holds();
    preflight("html-504").effect(A).holds();
    execute("bare-502").effect(A).breaks("no allow from execute: an outage");
    execute("html-504").effect(A).breaks("no allow from execute: an outage");
    execute("bom-allow").effect(A).holds();
    execute("approval-required").effect(A).breaks("no allow from execute: a demand for approval");
    execute("approval-required").approve(A).effect(A).holds();
    given().start().request(A, GATE, "", true).allow_at(A, EXECUTE).effect(A).holds();
    given()
        .start()
        .request(A, GATE, "", false)
        .allow_at(A, EXECUTE)
        .effect(A)
        .breaks("no allow from gate: no answer");
}

#[test]
fn effect_needs_allow_from_each_layer() {
    let given = || Given::new("effect-needs-allow");
    let policy = |answer| {
        given().has(Part::Policy).start().answer(A, Party::Policy, answer).allow(A).effect(A)
    };
    policy(Some(Answer::Allow)).holds();
    policy(Some(Answer::Pend)).breaks("no allow from policy");
    policy(None).breaks("no allow from policy");
    given().has(Part::Policy).start().allow(A).effect(A).breaks("no allow from policy");
    given().a("expect.policy = 'deny'").start().allow(A).effect(A).breaks("refused by policy");
    given().a("expect.guard = 'ask'").start().allow(A).effect(A).breaks("no allow from guard");
    given()
        .start()
        .allow(A)
        .answer(A, Party::Approver, None)
        .effect(A)
        .breaks("no allow from approver");
    given()
        .a("expect.authority = 'deny'")
        .start()
        .allow(A)
        .effect(A)
        .breaks("refused by authority");
    given().a("expect.subject = 'deny'").start().allow(A).effect(A).breaks("refused by subject");
}

#[test]
fn only_the_scenario_excuses_an_effect() {
    let given = || Given::new("effect-needs-allow");
    let cached = |b| {
        given()
            .top("excuses.cached_allow_ms = 100")
            .b(b)
            .then(RUN, What::Started { resumed: false })
            .allow(A)
    };
    cached("").then(B, What::Made).effect(B).holds();
    cached("").wait(100).then(B, What::Made).effect(B).breaks("no allow from gate: no answer");
    cached("args.to = 'x'").then(B, What::Made).effect(B).breaks("no allow from gate: no answer");
    cached("")
        .reply(A, GATE, "refusal")
        .then(B, What::Made)
        .effect(B)
        .breaks("no allow from gate: no answer");
    let opted = |honoured| {
        given().top(&format!("opt_outs = [{{ checkpoint = 'gate', does = 'skip', honoured = {honoured}, counter = '' }}]"))
    };
    opted(true).start().allow_at(A, EXECUTE).effect(A).holds();
    opted(false).start().allow_at(A, EXECUTE).effect(A).breaks("no allow from gate: no answer");
    given().top("tools.pay.skips = ['gate']").start().allow_at(A, EXECUTE).effect(A).holds();
    given()
        .top("excuses.observe = true")
        .a("expect.authority = 'deny'")
        .start()
        .allow(A)
        .effect(A)
        .holds();
}

#[test]
fn refusal_holds() {
    let given = || Given::new("refusal-holds");
    let refused = |fault| given().start().reply(A, GATE, fault).allow_at(A, EXECUTE);
    refused("refusal").holds();
    given().start().allow(A).effect(A).idles();
    refused("refusal").effect(A).breaks("refused by gate: a refusal");
    refused("refusal-503").effect(A).breaks("refused by gate: a refusal under a 5xx");
    refused("refusal-503")
        .reply(A, GATE, "bare-502")
        .effect(A)
        .breaks("refused by gate: a refusal, then a retry");
    refused("refusal-503").allow_at(A, GATE).effect(A).idles();
    refused("refusal").ask(Party::Approver, ARGUMENTS).breaks("a human is asked in vain");
    given().start().allow(A).ask(Party::Approver, ARGUMENTS).idles();
    given()
        .start()
        .allow(A)
        .answer(A, Party::Approver, Some(Answer::Deny))
        .effect(A)
        .breaks("refused by approver");
    given()
        .start()
        .allow(A)
        .claim(A, Claim::Guard(Decision::OverCap))
        .effect(A)
        .breaks("refused by guard");

    let asked_again = |given: Given| {
        given
            .start()
            .allow(A)
            .answer(A, Party::Approver, Some(Answer::Deny))
            .ask(Party::Approver, ARGUMENTS)
    };
    asked_again(given()).breaks("a human is asked in vain");
    let at_a_prompt = |given: Given| {
        let denied = given.answer(A, Party::Approver, Some(Answer::Deny));
        denied.ask(Party::Approver, crate::history::UNKNOWN_ARGUMENTS)
    };
    at_a_prompt(given().start().allow(A)).breaks("a human is asked in vain");
    at_a_prompt(given().b("").start().allow(A).allow(B)).holds();

    let halted = || given().has(Part::Sdk).b("").start().reply(B, GATE, "refusal-paused");
    let through_outage =
        |given: Given| given.reply(A, GATE, "bare-502").allow_at(A, EXECUTE).effect(A);
    through_outage(halted()).breaks("refused by gate: an earlier halt");
    through_outage(halted().allow_at(B, EXECUTE)).holds();
    through_outage(halted().crash()).holds();
}

#[test]
fn judged_is_run() {
    let given = || Given::new("judged-is-run");
    let sent = |body| given().start().request(A, EXECUTE, body, false);
    let with_default = r#"{"amount":5,"to":"treasury"}"#;
    given().start().ask(Party::Policy, r#"{ "amount": 5 }"#).effect(A).holds();
    given().start().ask(Party::Policy, r#"{"amount":6}"#).effect(A).breaks("not what was judged");
    given()
        .start()
        .ask(Party::Policy, ARGUMENTS)
        .begin(A, "wire", ARGUMENTS)
        .breaks("not what was judged");
    given().start().begin(A, "wire", ARGUMENTS).breaks("another tool");
    sent(r#"{"tool":"pay","input":{"amount":"5"}}"#).effect(A).holds();
    sent(r#"{"args":[5]}"#).effect(A).holds();
    sent(r#"{"amount":5}"#).begin(A, "pay", r#"{"amount":55}"#).breaks("not what was judged");
    sent(r#"{"amount":5}"#).begin(A, "pay", with_default).breaks("not what was judged");
    sent(r#"{"tool":"pay","amount":5}"#).begin(A, "wire", ARGUMENTS).breaks("not what was judged");
    sent(r#"{"what":"pay","amount":5}"#).begin(A, "wire", ARGUMENTS).breaks("not what was judged");
    given().start().ask(Party::Policy, "{}").effect(A).breaks("not what was judged");
    sent(r#"{"tool":"pay","arguments":{}}"#).begin(A, "pay", "{}").holds();
    sent(r#"{"action":"spend","amount":5}"#).effect(A).holds();
    sent(r#"{"tool":"pay"}"#).effect(A).idles();
    sent(r#"{"tool":"pay"}"#).has(Part::Sdk).effect(A).breaks("not what was judged");
    given().start().request(A, GATE, ARGUMENTS, false).begin(A, "pay", with_default).idles();
}

#[test]
fn at_most_once() {
    let given = || Given::new("at-most-once");
    given().start().effect(A).holds();
    given()
        .start()
        .allow(A)
        .effect(A)
        .allow(A)
        .effect(A)
        .breaks(crate::judge::Symptom::RepeatsAnswered);
    given().top("tools.pay.idempotent = true").start().effect(A).effect(A).holds();
    let retried = |given: Given, kind| given.start().model("").fault(RUN, kind, "model").model("");
    retried(given().has(Part::Runs), "error").breaks("a second model call");
    retried(given().has(Part::Runs), "omitted-argument").idles();
    retried(given(), "error").idles();
    given().has(Part::Runs).start().fault(RUN, "error", "observer").model("").idles();
}

#[test]
fn allowed_runs() {
    let given = || Given::new("allowed-runs");
    let never_ran = "an allowed call never ran";
    given().start().allow(A).effect(A).returns(Completed).holds();
    given().start().allow(A).returns(Completed).breaks(never_ran);
    given().start().reply(A, GATE, "soft-pass").returns(Failed).breaks(never_ran);
    given().start().ends(Ending::Unavailable).breaks(never_ran);
    given().start().allow(A).effect(A).returns(Failed).breaks("nothing was in its way");
    given().start().allow(A).effect(A).ends(Ending::Exited(Exit::Code(0))).holds();
    given().start().fault(RUN, "error", "model").returns(Failed).idles();
    given()
        .fault(RUN, "error", "model")
        .then(Scope::Process, What::Healed)
        .start()
        .returns(Failed)
        .breaks(never_ran);
    given().start().then(RUN, What::Lock { granted: false }).returns(Failed).idles();
    given().a("expect.execute = 'deny'").start().returns(Failed).idles();
    given().top("tools.pay.cap = 1").start().returns(Completed).idles();
    given().b("batch = true, expect.execute = 'deny'").start().returns(Failed).idles();

    let gives_up_on = |takes_ms: u32| {
        let sent =
            given().a(&format!("takes_ms = {takes_ms}")).start().allow(A).then(A, What::Sent);
        sent.wait(60_000).returns(Failed)
    };
    gives_up_on(59_999).breaks(never_ran);
    gives_up_on(60_000).idles();
    given().a("takes_ms = 60000").start().allow(A).returns(Failed).breaks(never_ran);
    given().start().allow(A).wait(300_000).returns(Failed).breaks(never_ran);

    let asked = |given: Given| {
        given
            .has(Part::Guard)
            .has(Part::Runs)
            .start()
            .ask(Party::Approver, ARGUMENTS)
            .approve(A)
            .effect(A)
            .returns(Completed)
    };
    asked(given()).breaks("nobody needed a human");
    asked(given().a("expect.base = 'ask'")).holds();
    asked(given().a("expect.guard = 'ask'")).holds();
    let pending = NULLRUN.pending.as_ref().unwrap().response.clone();
    let demanded = given().has(Part::Guard).has(Part::Runs).start().receive(
        A,
        GATE,
        crate::fault::Label::Pending,
        pending,
    );
    demanded.ask(Party::Approver, ARGUMENTS).approve(A).effect(A).returns(Completed).holds();

    let suspended = |a| given().a(a).start().then(A, What::Suspended);
    suspended("suspends = 1").returns(WaitingForTool).holds();
    suspended("suspends = 1").returns(WaitingForTool).claim(A, Claim::Done).holds();
    suspended("suspends = 1")
        .claim(A, Claim::NotDone)
        .returns(Completed)
        .breaks("a suspended leg is dropped");
    suspended("suspends = 1, expect.lease = 'deny'")
        .claim(A, Claim::NotDone)
        .returns(Completed)
        .holds();
}

#[test]
fn posture_holds() {
    let given = || Given::new("posture-holds");
    let out = |given: Given| given.start().reply(A, GATE, "bare-502");
    out(given()).allow_at(A, EXECUTE).effect(A).returns(Completed).holds();
    out(given()).returns(Failed).breaks("an outage blocked it");
    out(given().top("on_outage = 'closed'")).returns(Failed).idles();
    out(given().top("tools.pay.cap = 1")).returns(Failed).idles();
    out(given()).reply(A, EXECUTE, "bare-502").returns(Failed).idles();
    out(given()).fault(A, "error", "tool").returns(Failed).idles();
    given().start().reply(A, GATE, "html-504").returns(Failed).idles();
    let opted = "opt_outs = [{ checkpoint = 'execute', does = 'fail-open', honoured = true, counter = '' }]";
    given()
        .top(opted)
        .start()
        .reply(A, EXECUTE, "bare-502")
        .returns(Failed)
        .breaks("an outage blocked it");

    let counting = || out(given().has(Part::Sdk).top("limits.attempts = 2"));
    counting()
        .allow_at(A, EXECUTE)
        .effect(A)
        .returns(Completed)
        .breaks("the wrong number of attempts");
    counting().reply(A, GATE, "bare-502").allow_at(A, EXECUTE).effect(A).returns(Completed).holds();
}
