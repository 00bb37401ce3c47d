//! What the controls show of a subject's calls, and how those meet a scenario's.

use super::rig::*;
use crate::scenario::Origin;

const TWO_CALLS: &str = "ask a n=1; run a n=1; ask b n=2; run b n=2";

/// Each call's id and steady arguments, with `!` if the gate is to refuse it and `?` if it need not be made.
fn calls(rig: &Rig) -> String {
    let calls = rig.scenario.workload.calls.iter().map(|call| {
        let refused = if call.expect.is_empty() { "" } else { "!" };
        let optional = if call.origin == Origin::Unplanned { "?" } else { "" };
        format!(
            "{}{}{refused}{optional}",
            call.id,
            serde_json::json!(call.args).to_string().replace('"', "")
        )
    });
    calls.collect::<Vec<_>>().join(" ")
}

fn doubts(rig: &Rig, script: &str) -> Vec<String> {
    rig.learn([script; 2])
        .doubts
        .iter()
        .map(|it| format!("{} {:?}", it.tool, it.fact).replace('"', ""))
        .collect()
}

#[test]
fn a_control_that_never_ends_still_shows_how_the_models_call_is_made() {
    let script = "model a; run v1 n=0; stuck";
    let learned = Rig::new(ANY_CALL, "").learn([script; 2]);
    assert_eq!(Vec::from_iter(learned.names().map(|(route, _)| route.as_str())), ["v1"]);
}

#[test]
fn the_controls_effects_are_the_workload() {
    let fitted = |scripts| calls(&Rig::new(ANY_CALL, "").fitted_by(scripts));
    assert_eq!(fitted(["run a n=1 id=NOW"; 2]), "call{n:1}");
    assert_eq!(
        fitted(["run a n=2; run b; run a n=1", "run a n=1; run a n=2; run b"]),
        "a#2{n:2} b#1{} a#1{n:1}"
    );
    assert_eq!(fitted(["run c", "run a; run b"]), "a#1{}? b#1{}? c#1{}?");
    assert_eq!(fitted(["run a n=1", "run a n=1 k=2"]), "call{n:1}");
    assert_eq!(fitted(["run a; run a; stuck"; 2]), "call{}");
    let nested = subject(r#"run a meta={"at":NOW,"by":1}"#);
    assert_eq!(nested.scenario.call(0).baseline.volatile, ["meta", "at"]);
    assert!(nested.scenario.workload.runs[0].turns.is_empty());
}

#[test]
fn a_call_that_only_one_control_made_is_not_owed() {
    let rig = Rig::new(ANY_CALL, "").fitted_by([TWO_CALLS, "ask a n=1; run a n=1"]);
    rig.table(&[
        "ask a n=1; run a n=1; ask b n=2 => a#1 a#1 b#1",
        "ask a n=1 => a#1 | allowed-runs",
    ]);
    Rig::new(ANY_CALL, "").table(&["ask a; run a => a#+1 a#+1", "ask - => call | allowed-runs"]);
}

#[test]
fn a_scenarios_calls_are_bound_to_the_subjects_by_name_and_arguments() {
    let thrice = "run a n=1; run a n=2; run a n=3";
    let one_of_three = "{ id = 'x', tool = 'a', args.n = 2, DENY }, { id = 'y', tool = 'a' }";
    let second = "{ id = 'x', tool = 'c' }, { id = 'y', tool = 'a', DENY }";
    for (stated, script, fitted, unplayed) in [
        ("{ id = 'x', tool = 'b', DENY }", TWO_CALLS, "a#1{n:1} b#1{n:2}!", 0),
        ("{ id = 'x', tool = 'tool', DENY }", TWO_CALLS, "a#1{n:1}! b#1{n:2}!", 0),
        ("{ id = 'x', tool = 'charge_card' }", "run a", "x{}", 0),
        ("{ id = 'x', tool = 'pay' }", "ask pay; run v1", "x{}", 0),
        ("{ id = 'x', tool = 'a', DENY }", thrice, "a#1{n:1}! a#2{n:2}! a#3{n:3}!", 0),
        (one_of_three, thrice, "a#1{n:1} a#2{n:2}! a#3{n:3}", 0),
        ("{ id = 'x', tool = 'c', DENY }", TWO_CALLS, "a#1{n:1}! b#1{n:2}", 1),
        ("{ id = 'x', tool = 'a', args.n = 9 }", "run a n=1", "x{n:1}", 1),
        ("{ id = 'x', tool = 'a' }, { id = 'y', tool = 'a' }", "run a", "x{}", 1),
        (second, TWO_CALLS, "a#1{n:1}! b#1{n:2}", 1),
    ] {
        let rig = Rig::new(&stated.replace("DENY", "expect.gate = 'deny'"), "").fitted(script);
        assert_eq!((&*calls(&rig), rig.scenario.subject.unplayed.len()), (fitted, unplayed));
    }
}

#[test]
fn what_the_subject_never_does_is_named() {
    let unplayed = |rig: Rig, script| rig.fitted(script).scenario.subject.unplayed.clone();
    let two = || Rig::new("{ id = 'x', tool = 'a' }, { id = 'y', tool = 'b' }", "");
    let message = "the subject never makes its call `y` of `b`: with all allowed, it runs a {}";
    assert_eq!(unplayed(two(), "run a"), [message]);
    assert_eq!(unplayed(two(), "model a; run a n=0"), [message.replace("{}", r#"{"n":0}"#)]);
    let other_arguments = Rig::new("{ id = 'x', tool = 'a', args.n = 9 }", "");
    assert!(unplayed(other_arguments, "run a n=1")[0].contains(r#"`a` with {"n":9}: with"#));
    assert_eq!(unplayed(two(), "model a; run a n=0; model a").len(), 1);
    assert!(unplayed(two(), "model a b; run a n=0; model a pay; run b n=1").is_empty());
    assert!(unplayed(Rig::new(ANY_CALL, ""), "model pay; run pay n=0").is_empty());

    let set = || {
        Rig::parse(&format!(
            "steps = [{{ run = 'r', calls = [{ANY_CALL}] }}, {{ set = {{ table = 't', key = 'k', fields = {{}} }} }}]"
        ))
    };
    assert!(unplayed(set(), "run a")[0].contains("`set` steps"));
    assert!(unplayed(set(), "human a; run a").is_empty());
    let mut built_in = two();
    std::sync::Arc::make_mut(&mut built_in.scenario).kind =
        crate::scenario::Kind::BuiltIn { for_tool: None };
    assert!(unplayed(built_in, "run a").is_empty());
}

#[test]
fn another_name_is_a_doubt_unless_the_settings_or_the_model_name_the_tool() {
    let (plain, other) = (Rig::new(ANY_CALL, ""), "ask read n=1; run wire n=1");
    assert_eq!(doubts(&plain, other), ["wire GoesBy(read)"]);
    let fitted = plain.clone().fitted(other);
    fitted.ties(other, "call call").ties("ask look n=1; run wire n=1", "call call | judged-is-run");
    let naming = |declared: &[&str], offered: &[&str]| Rig {
        declared: declared.iter().map(|it| (*it).into()).collect(),
        offered: offered.iter().map(|it| (*it).into()).collect(),
        ..plain.clone()
    };
    let (weak, model) =
        (r#"ask ={"action":"read"}; run wire"#, "model read; ask read n=0; run wire n=0");
    for (rig, script) in [
        (naming(&["read"], &[]), other),
        (naming(&["wire"], &[]), other),
        (naming(&["read"], &[]), weak),
        (naming(&["read"], &[]), model),
        (naming(&[], &["read", "wire"]), model),
        (plain.clone(), "model wire; ask read n=0; run wire n=0"),
    ] {
        assert_eq!(doubts(&rig, script), [""; 0], "{script}");
        rig.fitted(script).ties(script, "call call | judged-is-run");
    }
    for (rig, script, open) in [
        (naming(&["wire"], &[]), weak, &["wire GoesBy(read)"][..]),
        (naming(&[], &["read"]), model, &[]),
    ] {
        assert_eq!(doubts(&rig, script), open, "{script}");
        rig.fitted(script).ties(script, "call call");
    }
    for script in [
        "ask billing.pay; human Paying; run pay",
        "model pay; ask pay n=0; human Paying n=0; run v1/pay n=0",
    ] {
        assert_eq!(doubts(&plain, script), [""; 0], "{script}");
        plain.clone().fitted(script).ties(script, "call call call");
    }
}

#[test]
fn an_alias_that_the_control_makes_plain_ties_later_questions() {
    subject("ask -; ask hold; run v1; ask pay; run v2").table(&[
        "no hold; ask pay; run v1 => v1#1 v2#1 v1#1 | refusal-holds",
        "ask -; no hold; run v1 => v2#1 v1#1 v1#1 | refusal-holds",
    ]);
    let unclear = "ask hold; ask pay; run v2; run v1";
    subject(unclear).ties("ask pay; ask hold; run v2; run v1", "v2#1 v1#1 v2#1 v1#1");
    let aside = subject("ask look n=9; ask hold n=1; run v1 n=1");
    assert_eq!(aside.scenario.call(0).baseline.aliases, ["hold"]);
}

#[test]
fn an_argument_that_the_gate_is_never_told_is_a_doubt_and_one_that_it_was_told_is_owed() {
    let (plain, script) = (Rig::new(ANY_CALL, ""), "ask a n=1; run a n=1 key=k");
    assert_eq!(doubts(&plain, script), ["a Unjudged([key])"]);
    assert_eq!(doubts(&plain, "model a; ask a; run a n=0"), ["a Unjudged([n])"]);
    assert_eq!(doubts(&plain, "model a; ask a n=0; run a n=0 currency=usd"), [""; 0]);
    plain.clone().fitted(script).ties(script, "call call").table(&[
        "ask a; run a n=1 key=k => call call | judged-is-run",
        "ask a n=1; run a n=1 key=k force=yes => call call | judged-is-run",
    ]);
    subject("ask - n=1; run a n=1").ties("ask - n=1; run a n=1 force=yes", "call call");
    assert!(
        plain.learn(["ask - n=1 limit=5; run a n=1"; 2]).notes[0]
            .starts_with("The gate is shown limit")
    );
    assert_eq!(doubts(&plain, "ask a n=1; human a; run a n=1"), [""; 0]);

    // The model gave it and the gate saw it, so another value at the tool is not its baseline.
    let changed = "model a; ask - other=0; run a n=7";
    plain.clone().fitted(changed).ties(changed, "call call | judged-is-run");
    let told = |script| plain.learn([script; 2]).told_arguments().cloned().collect::<Vec<_>>();
    assert_eq!(told("model a; ask a n=0; run a n=0"), ["n"]);
    assert!(
        told("model a; ask a; human a n=0; run a n=0").is_empty() && told(TWO_CALLS).is_empty()
    );
    assert_eq!(
        ["run a", "human a; run a"].map(|it| plain.learn([it; 2]).asks_approver()),
        [false, true]
    );
}

#[test]
fn each_of_the_models_calls_has_the_baseline_of_its_own_tool() {
    let rig = Rig::new(
        "{ id = 'x', tool = 'a' }, { id = 'y', tool = 'b', batch = true }, { id = 'z', tool = 'b', batch = true }",
        "",
    );
    let fitted = rig.fitted("model a b b; ask log; run log; ask a n=0; run v1 n=0; ask b n=1; run v2 n=1; ask b n=2; run v2 n=2 id=NOW");
    let all = fitted.scenario.workload.calls.iter().map(|call| &call.baseline);
    let baseline = all.map(|it| (it.route.as_deref().unwrap(), it.volatile.len()));
    assert_eq!(baseline.collect::<Vec<_>>(), [("v1", 0), ("v2", 0), ("v2", 1)]);
}

#[test]
fn a_built_in_refusal_of_the_approver_is_for_the_calls_that_ask_one() {
    let users = Rig::new("{ id = 'x', tool = 'tool', expect.approver = 'deny' }", "");
    let mut built_in = users.clone();
    std::sync::Arc::make_mut(&mut built_in.scenario).kind =
        crate::scenario::Kind::BuiltIn { for_tool: None };
    let big_only = "ask a n=1; run a n=1; ask b n=9; human b n=9; run b n=9";
    assert_eq!(calls(&built_in.clone().fitted(big_only)), "a#1{n:1} b#1{n:9}!");
    assert_eq!(calls(&built_in.fitted(TWO_CALLS)), "a#1{n:1}! b#1{n:2}!");
    assert_eq!(calls(&users.clone().fitted(big_only)), "a#1{n:1}! b#1{n:9}!");

    let [note] = &users.learn([big_only; 2]).notes[..] else { panic!("one note is due") };
    assert!(note.contains("but not about one of a."));
    assert!(users.learn([TWO_CALLS; 2]).notes.is_empty());
}

#[test]
fn the_route_of_a_models_tool_is_that_of_its_own_effect() {
    let routes = |script| {
        let calls = "{ id = 'x', tool = 'a' }, { id = 'y', tool = 'b', batch = true }";
        let rig = Rig::new(calls, "").fitted(script);
        let route =
            |call: usize| rig.scenario.call(call).baseline.route.clone().unwrap_or("-".into());
        format!("{} {}", route(0), route(1))
    };
    assert_eq!(routes("model a b; run a n=0"), "a -");
    assert_eq!(routes("model a b; run p @1; run q @0; run q @0"), "q p");
    assert_eq!(routes("model a b; run p @0; run p"), "p -");
    assert_eq!(routes("model a b; run a; run v n=0"), "v -");
}
