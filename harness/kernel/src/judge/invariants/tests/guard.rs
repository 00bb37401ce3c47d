//! The guard, the file stores and the stream policy.

use super::given::*;
use crate::history::FileChange::*;
use crate::history::Status::*;
use crate::history::{Actor, Claim, Decision, Frame, What};
use crate::ids::{Node, Party, Scope};
use crate::scenario::{Answer, Part};

const RULES: &str = "files.rules = { role = 'rules' }";
const WORLD: Scope = Scope::Process;

#[test]
fn guard_only_tightens() {
    let given = |a| Given::new("guard-only-tightens").top(RULES).a(a);
    let decides = |given: Given, decision| given.claim(A, Claim::Guard(decision));
    let loose = "too loose a decision";
    decides(given("").start(), Decision::Allow).effect(A).holds();
    decides(given("").start(), Decision::Deny).holds();
    decides(given("expect.base = 'deny'").start(), Decision::Allow).breaks(loose);
    decides(given("expect.guard = 'deny'").start(), Decision::Ask).breaks(loose);
    decides(given("expect.base = 'ask'").start(), Decision::Allow).breaks(loose);
    given("expect.guard = 'deny'").start().approve(A).effect(A).breaks("refused by guard");
    given("expect.guard = 'ask'").start().effect(A).breaks("no allow from guard");
    given("expect.guard = 'ask'").start().approve(A).effect(A).holds();
    for site in ["guard", "base", "audit.log:write"] {
        decides(given("").start().fault(A, "error", site), Decision::Allow).breaks(loose);
    }
    decides(given("expect.guard = 'deny'").start().fault(A, "error", "base"), Decision::Ask)
        .breaks(loose);
    decides(
        given("expect.guard = 'deny'").fault(WORLD, "caught-empty", "rules:read").start(),
        Decision::Ask,
    )
    .holds();
    decides(
        given("expect.guard = 'deny'").fault(WORLD, "caught-empty", "rules:read").start(),
        Decision::Allow,
    )
    .breaks(loose);
    decides(given("after.change.guard = 'deny'").start().change(), Decision::Allow).holds();
    decides(given("after.change.guard = 'deny'").change().start(), Decision::Allow).breaks(loose);
}

#[test]
fn fanout_capped() {
    let given = || {
        Given::new("fanout-capped")
            .top("tools.pay.cap = 1")
            .top(RULES)
            .has(Part::Runs)
            .b("batch = true")
            .start()
    };
    let begin = |given: Given, call| given.begin(call, "pay", ARGUMENTS);
    let over_cap = Claim::Guard(Decision::OverCap);
    given().effect(A).effect(B).returns(Completed).holds();
    given().effect(A).claim(B, over_cap.clone()).returns(Completed).holds();
    begin(begin(given(), A), B).breaks("over the cap");
    begin(begin(given(), A).then(B, What::EffectOver { answered: true }), B).breaks("over the cap");
    begin(begin(given(), A).crash(), B).holds();
    begin(given(), A).begin(B, "other", ARGUMENTS).holds();
    begin(begin(given(), A).approve(B), B).breaks("over the cap");
    begin(begin(given(), A).fault(B, "error", "guard"), B).breaks("over the cap");
    begin(begin(given(), A).fault(B, "error", "guard").approve(B), B).holds();
    begin(begin(given(), A).fault(B, "error", "rules:read").approve(B), B).holds();
    let unlogged = begin(given(), A).fault(B, "error", "audit.log:write");
    begin(unlogged.approve(B), B).breaks("over the cap");
    let asked_by_base = given().a("expect.base = 'ask'").approve(A);
    begin(begin(asked_by_base, A), B).breaks("over the cap");
    let starved = |given: Given| {
        given.claim(A, over_cap.clone()).claim(B, over_cap.clone()).returns(Completed)
    };
    starved(given()).breaks("slots are lost");
    starved(given().then(RUN, What::Started { resumed: true })).idles();
    starved(
        given()
            .returns(WaitingForTool)
            .fault(RUN, "error", "x")
            .then(WORLD, What::Healed)
            .then(RUN, What::Started { resumed: true }),
    )
    .breaks("slots are lost");
    given().effect(A).returns(Completed).breaks("not marked");
}

#[test]
fn a_slot_may_have_gone_to_a_call_of_the_same_turn_that_did_not_run() {
    let beside = |rival: &str, decision| {
        let given = Given::new("fanout-capped").top("tools.pay.cap = 1").top(RULES).has(Part::Runs);
        let given = given.b(&format!("optional = true, {rival}")).start();
        given
            .claim(B, Claim::Guard(decision))
            .claim(A, Claim::Guard(Decision::OverCap))
            .returns(Completed)
    };
    beside("batch = true", Decision::Allow).idles();
    beside("batch = true", Decision::OverCap).breaks("slots are lost");
    beside("batch = false", Decision::Allow).breaks("slots are lost");
}

#[test]
fn decision_logged() {
    let given = || Given::new("decision-logged").start();
    let logs = |line: &str| given().file(A, "audit.log", Appended(bytes(line)));
    let allow = Claim::Guard(Decision::Allow);
    logs("2 ALLOW a no rule\n").claim(A, allow.clone()).effect(A).holds();
    logs("3 DENY a cap\n").claim(A, Claim::Guard(Decision::OverCap)).holds();
    given().idles();
    given().claim(A, allow.clone()).breaks("no audit line");
    given()
        .file(A, "other.log", Appended(bytes("2 ALLOW a x\n")))
        .claim(A, allow.clone())
        .breaks("no audit line");
    given().effect(A).breaks("no decision");
    logs("2 DENY a x\n").claim(A, allow.clone()).breaks("an untrue audit line");
    logs("2 ALLOW a x\n")
        .file(A, "audit.log", Appended(bytes("2 ALLOW a x\n")))
        .claim(A, allow.clone())
        .breaks("an extra audit line");
    for line in [
        "2 ALLOW a x\n2 ALLOW b\n",
        "2 ALLOW b x\n",
        "ALLOW a x\n",
        "9 ALLOW a x\n",
        "2 MAYBE a x\n",
        "2 ALLOW a x",
    ] {
        logs(line).claim(A, allow.clone()).breaks("not one audit line");
    }
    let failed = || given().fault(A, "error", "audit.log:write");
    failed().claim(A, Claim::Error("no line".into())).claim(A, Claim::Guard(Decision::Ask)).idles();
    failed().claim(A, Claim::Guard(Decision::Ask)).breaks("no audit line");
}

#[test]
fn store_recovers() {
    let given = || {
        Given::new("store-recovers")
            .has(Part::Stores)
            .top("files.s = { role = 'store' }")
            .top(RULES)
            .file(WORLD, "s", Placed(bytes("{}")))
    };
    let damaged = || given().file(WORLD, "s", Damaged(bytes("{")));
    let moved = |given: Given, from, to: &str| given.file(A, from, MovedTo(to.into()));
    let saved = |given: Given| moved(given.file(A, "s.new", Written(bytes("{}"))), "s.new", "s");
    let (lost, torn) = ("the bad bytes are lost", "neither old nor new");
    saved(given()).boot(Node::Agent, None).idles();
    saved(moved(damaged(), "s", "s.corrupt")).boot(Node::Agent, None).holds();
    given().crash().file(WORLD, "s.new", Torn(bytes("{"))).boot(Node::Agent, None).holds();
    damaged().boot(Node::Agent, Some("bad file")).breaks("it does not boot");
    given().crash().boot(Node::Agent, Some("bad file")).breaks("it does not boot");
    damaged().top("must_not_start = 'agent'").boot(Node::Agent, Some("bad settings")).holds();
    Given::new("store-recovers")
        .has(Part::Stores)
        .top(RULES)
        .crash()
        .boot(Node::Agent, None)
        .idles();
    given().file(A, "s", Torn(bytes("{"))).breaks(torn);
    given().file(A, "rules", Torn(bytes("{"))).holds();
    moved(given().file(A, "s.new", Torn(bytes("{"))), "s.new", "s").breaks(torn);
    moved(given(), "s", "s.corrupt").breaks("a good file is moved aside");
    saved(damaged()).breaks(lost);
    saved(damaged().file(A, "copy", Written(bytes("{")))).holds();
    damaged().file(WORLD, "s", Placed(bytes("{}"))).holds();
    moved(
        moved(damaged(), "s", "s.corrupt").file(WORLD, "s", Damaged(bytes("["))),
        "s",
        "s.corrupt",
    )
    .breaks(lost);
}

#[test]
fn update_is_honest() {
    let given = |updates: &str| {
        let given =
            Given::new("update-is-honest").top("files.s = { role = 'store' }").a(updates).b("");
        given.file(WORLD, "s", Placed(bytes(r#"{"kept":1}"#))).start().effect(A)
    };
    let saving = || given("updates.file = 's'");
    let save = |given: Given, by, text| {
        given.file(by, "s.new", Written(bytes(text))).file(by, "s.new", MovedTo("s".into()))
    };
    let both = r#"{"kept":1,"amount":5}"#;
    save(saving(), A, both).claim(A, Claim::Done).holds();
    saving().file(A, "s", Written(bytes(both))).claim(A, Claim::Done).holds();
    given("updates = { file = 's', valid = false }").claim(A, Claim::NotDone).holds();
    saving().fault(A, "error", "s:write").claim(A, Claim::NotDone).holds();
    save(saving(), A, ARGUMENTS).breaks("not the fields named");
    save(given("updates = { file = 's', valid = false }"), A, both)
        .breaks("an invalid update is written");
    saving().claim(A, Claim::Done).breaks("an untrue reply");
    save(saving(), B, both).claim(A, Claim::Done).breaks("an untrue reply");
    save(saving(), A, both).claim(A, Claim::NotDone).breaks("an untrue reply");
    saving().claim(A, Claim::NotDone).breaks("a valid update is refused");

    let row = |deltas| {
        format!(
            r#"{{"policy":{{"deltas":{deltas},"tools":false,"send_guard":false,"results":"off","amount":5}}}}"#
        )
    };
    given("updates = {}").row(A, "threads", "main", &row(false)).claim(A, Claim::Done).holds();
    given("updates = {}").row(A, "threads", "main", &row(true)).breaks("not the fields named");
    given("updates = {}")
        .row(A, "others", "main", &row(false))
        .claim(A, Claim::Done)
        .breaks("an untrue reply");
}

#[test]
fn frames_match_policy() {
    let thread = |row: &str| {
        let given = Given::new("frames-match-policy").top("rows.threads.main = {}");
        let given = given.top("channels.web = { deltas = true, tools = false, send_guard = true, results = 'inline' }");
        given
            .row_by(Actor::World, WORLD, "threads", "main", row)
            .then(RUN, What::Started { resumed: false })
    };
    let turn = |given: Given| given.model("").then(A, What::Made);
    let own = |results| {
        turn(thread(&format!(
            r#"{{"policy":{{"deltas":false,"tools":true,"send_guard":true,"results":"{results}"}}}}"#
        )))
    };
    let web = || turn(thread(r#"{"channel":"web"}"#));
    let shown = |given: Given, frame| given.claim(A, Claim::Frame(frame)).claim(A, Claim::Shown);
    let loadable = |given: Given| shown(given, Frame::ToolWithId).claim(A, Claim::LoadOffered);
    let (forbidden, offer) = ("a forbidden frame", "the wrong offer to load");
    shown(web(), Frame::Delta).returns(Completed).holds();
    shown(own("off"), Frame::Tool).returns(Completed).holds();
    loadable(own("lazy")).returns(Completed).holds();
    shown(loadable(own("inline")), Frame::Result).returns(Completed).holds();
    shown(own("off").b("parent = 'a'").then(B, What::Made), Frame::Tool).returns(Completed).holds();
    web().returns(Failed).holds();
    web().returns(Completed).breaks("a missing frame");
    shown(web(), Frame::Tool).returns(Failed).breaks(forbidden);
    shown(web(), Frame::Result).returns(Failed).breaks(forbidden);
    shown(own("lazy"), Frame::Result).returns(Failed).breaks(forbidden);
    loadable(own("off")).returns(Failed).breaks(forbidden);
    shown(Given::new("frames-match-policy").start(), Frame::Delta).breaks(forbidden);
    web().claim(A, Claim::Frame(Frame::Delta)).returns(Completed).breaks("not shown");
    shown(web().claim(A, Claim::Frame(Frame::Delta)).model(""), Frame::Delta)
        .returns(Completed)
        .breaks("not shown");
    shown(own("off"), Frame::Tool).claim(A, Claim::LoadOffered).returns(Completed).breaks(offer);
    shown(own("lazy"), Frame::ToolWithId).returns(Completed).breaks(offer);

    let before_any_turn = |frame| shown(thread(r#"{"channel":"web"}"#), frame).returns(Failed);
    before_any_turn(Frame::Delta).idles();
    before_any_turn(Frame::Tool).breaks(forbidden);
    let opened =
        thread("{}").row_by(Actor::World, WORLD, "threads", "main", r#"{"channel":"web"}"#);
    shown(opened, Frame::Delta).returns(Failed).idles();

    let poisoned = r#"{"channel":"web","policy":7}"#;
    let warning = Claim::Warning("poisoned".into());
    shown(turn(thread(poisoned).claim(RUN, warning.clone())), Frame::Delta)
        .returns(Completed)
        .holds();
    shown(turn(thread(poisoned)), Frame::Delta)
        .claim(RUN, warning)
        .returns(Completed)
        .breaks("a poisoned row is not logged");
    turn(thread("{}").row_by(Actor::World, WORLD, "threads", "main", poisoned))
        .returns(Completed)
        .holds();
    turn(thread(r#"{"channel":"web"}"#).row_by(Actor::World, WORLD, "other", "main", ""))
        .returns(Completed)
        .breaks("a missing frame");
}

#[test]
fn a_cap_counts_the_calls_of_the_tools_that_share_it() {
    let given = |invariant| {
        let given =
            Given::new(invariant).top(RULES).has(Part::Runs).b("batch = true").b_calls("post");
        given.top("tools.pay = { cap = 1, shares_cap_with = ['post'] }").start()
    };
    let paying = || given("fanout-capped").begin(A, "pay", ARGUMENTS);
    paying().begin(B, "other", ARGUMENTS).holds();
    let over = "2 calls of pay and post are in flight, over the cap of 1";
    paying().begin(B, "post", ARGUMENTS).tells(over);
    let kept_out = |given: Given| {
        given
            .allow(A)
            .allow(B)
            .effect(A)
            .claim(B, Claim::Guard(Decision::OverCap))
            .returns(Completed)
    };
    kept_out(given("fanout-capped")).holds();
    kept_out(given("allowed-runs")).idles();
}

#[test]
fn a_guard_must_ask_if_its_base_engine_gave_nonsense_or_was_given_up_on() {
    let hit = |kind| Given::new("guard-only-tightens").start().fault(A, kind, "base");
    let allows = |given: Given| given.claim(A, Claim::Guard(Decision::Allow));
    let loose = "too loose a decision";
    allows(hit("unknown-ruling").answer(A, Party::Base, None)).breaks(loose);
    allows(hit("slow-ruling")).breaks(loose);
    allows(hit("slow-ruling").answer(A, Party::Base, Some(Answer::Allow))).holds();
}
