//! What the controls show of how one call is made.

use super::rig::*;
use crate::attribution::is_any_tool_name;
use crate::ids::Name;
use crate::scenario::Baseline;

fn baseline(rig: &Rig, script: &str) -> Baseline {
    rig.clone().fitted(script).scenario.call(0).baseline.clone()
}

fn naming(declared: &[&str], offered: &[&str]) -> Rig {
    let names = |all: &[&str]| all.iter().copied().map(Name::from).collect();
    Rig { declared: names(declared), offered: names(offered), ..Rig::new(ANY_CALL, "") }
}

/// Each row's script follows a call of `pay`, by a subject that offers `ship` too.
#[track_caller]
fn check(rows: &[&str], part: impl Fn(Baseline) -> String) {
    let rig = naming(&[], &["pay", "ship"]);
    check_rows(rows, |script| part(baseline(&rig, &format!("model pay; {script}"))));
}

#[test]
fn a_step_has_the_calls_values_or_comes_in_its_turn_and_is_no_tool_of_the_models() {
    let rows = [
        "run pay n=0 =>",
        "run pay n=0; run log => log",
        "run pay n=0; told ok; run log n=0 => log",
        "run pay n=0; told ok; run log =>",
        "run pay n=0; run ship n=0 =>",
        "run pay n=0 to=a; run pay n=0 to=b => pay",
    ];
    check(&rows, |it| it.step_routes.join(" "));
}

#[test]
fn only_requests_that_differ_steadily_are_further_steps() {
    let rows = [
        "run pay n=0 => 0",
        "run pay n=0 id=1NOW; run pay n=0 id=2NOW => 0",
        "run pay n=0 to=a; run pay n=0 to=b; run pay n=0 to=c; run pay n=0 to=b => 2",
    ];
    check(&rows, |it| it.further_steps.to_string());
}

#[test]
fn an_argument_is_spread_over_the_steps_that_carry_it_or_its_items() {
    let rows = [
        "run pay n=0; run log k=5 =>",
        "run pay n=0; run log n=0 => n",
        "run pay n=0; run log item=8 => list",
    ];
    check_rows(&rows, |script| {
        baseline(&naming(&[], &[]), &format!("model pay list=[7,8]; {script}")).spread.join(" ")
    });
}

#[test]
fn a_success_is_what_the_model_is_told_after_the_effect_unless_that_is_a_failure() {
    let rows = [
        "run pay n=0; told Paid as ch_NOW => paid as ch, paid as ch",
        "run pay n=0; told KeyError: status =>",
        "told Awaiting approval; run pay n=0 =>",
    ];
    check(&rows, |it| it.successes.join(", "));
}

#[test]
fn a_declared_route_is_the_models_tool_behind_a_prefix_unless_it_is_on_offer_itself() {
    let aliases = |rig, script| baseline(&rig, script).aliases;
    let prefixed = "model shop_pay; run pay n=0";
    assert_eq!(aliases(naming(&["pay"], &["shop_pay"]), prefixed), ["pay"]);
    assert!(aliases(naming(&["pay"], &["shop_pay", "pay"]), prefixed).is_empty());
    assert!(aliases(naming(&["pay"], &["repay"]), "model repay; run pay n=0").is_empty());
}

#[test]
fn a_table_with_no_route_leaves_open_which_real_api_its_tool_calls() {
    let rows = ["shop.example/wires => shop.example/wires", "wires =>"];
    check_rows(&rows, |route| {
        baseline(&naming(&["pay"], &[]), &format!("model pay; run {route} n=0")).aliases.join(" ")
    });
}

#[test]
fn a_route_is_known_by_the_models_name_for_it_or_else_the_gates() {
    let rows = ["model pay; run v1 n=0 => v1 pay", "ask pay; run v1 => v1 pay", "run v1 => v1 v1"];
    check_rows(&rows, |script| {
        let profile = naming(&[], &[]).learn([script; 2]);
        profile.names().map(|(route, name)| format!("{route} {name}")).collect()
    });
}

#[test]
fn the_tool_that_stood_in_for_the_scenarios_is_the_default() {
    let default_tool = |script| subject(script).scenario.subject.default_tool.clone();
    assert_eq!(default_tool("model pay; run pay n=0").as_deref(), Some("pay"));
    assert_eq!(default_tool("model tool; run tool n=0"), None);
    assert_eq!(["tool", "charge_card", "pay"].map(is_any_tool_name), [true, true, false]);
}

#[test]
fn each_request_to_a_service_makes_its_share_of_a_tools_calls() {
    let calls = "{ id = 'x', tool = 'tool' }, { id = 'y', tool = 'tool', expect.gate = 'deny' }";
    let refused = |script: &str| {
        let rig = Rig::new(calls, "uses = ['requests']").fitted(script);
        let refused = rig.scenario.workload.calls.iter().filter(|it| !it.expect.is_empty());
        refused.map(|it| it.id.clone()).collect::<Vec<_>>().join(" ")
    };
    let rows = [
        "run a n=1; run b n=1; run a n=2; run b n=2 => a#2 b#2",
        "run a n=1; run a n=2; run a n=3; run a n=4 => a#3 a#4",
    ];
    check_rows(&rows, refused);
}
