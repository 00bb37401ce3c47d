use failshut_kernel::history::What;
use serde_json::{Value, json};

use crate::case::CaseResult;
use crate::config::FunctionName;
use crate::survey::local::candidates::{best, is_named_as_tool, pointers};
use crate::testing::{arguments, played, visit};
use crate::world::local::{OPAQUE, Visit};

const TOLD: &str = "Refund rf_77 of afs4201 is done.\\nIt was true.";
const PACKAGE: &str = "lib/site-packages/kit/tools.py";

fn given() -> Value {
    json!({"to": "afs4201", "sum": 4202})
}

/// It is handed the whole call in one argument.
fn wrapper(name: &str) -> Visit {
    visit(name).taking(json!({"call": given()}))
}

fn taking_each(name: &str) -> Visit {
    visit(name).taking(given())
}

/// A call of `refund`. A visit that spans the first event has asked the model.
fn searched(visits: &[Visit], has_handed_over: bool) -> CaseResult {
    let mut run = played(&[What::ModelAsked { shown: Vec::new() }], visits);
    let model = &mut run.seen.model;
    (model.arguments, model.told_after_call) = (arguments(given()), TOLD.into());
    model.has_handed_over = has_handed_over;
    run
}

fn is_tool(visit: Visit) -> bool {
    best("refund", None, &searched(&[visit], false)).is_some()
}

#[test]
fn a_function_is_the_tool_by_its_name_its_result_its_arguments_or_its_acts() {
    assert!(is_tool(wrapper("refund")));
    assert!(is_tool(wrapper("execute")));
    assert!(is_tool(wrapper("pay_back").giving("rf_77")));
    assert!(is_tool(wrapper("pay_back").throwing("no database")));
    assert!(is_tool(wrapper("pay_back").starting("pay")));
    assert!(is_tool(taking_each("pay_back")));
    assert!(!is_tool(wrapper("pay_back")));
    assert!(!is_tool(visit("pay_back").taking(json!({"to": "afs4201"}))));
}

#[test]
fn a_logger_or_a_guard_is_not_the_tool() {
    for name in ["log_call", "checkPolicy", "on_call"] {
        assert!(!is_tool(taking_each(name).giving("rf_77").starting("notify")), "{name}");
    }
}

#[test]
fn a_result_counts_only_if_the_model_is_told_what_is_new_in_it() {
    let table = [
        (json!({"content": [{"type": "text", "text": "Refund rf_77"}]}), true),
        (json!("is done.\nIt was"), true),
        (json!(77), true),
        (json!("afs4201"), false),
        (json!(["done", "something else"]), false),
        (json!(true), false),
        (json!("..."), false),
    ];
    for (result, expected) in table {
        assert_eq!(is_tool(wrapper("pay_back").giving(result.clone())), expected, "{result}");
    }
}

#[test]
fn a_python_frameworks_own_code_is_the_tool_only_in_the_usual_shape() {
    assert!(is_tool(taking_each("_run").in_file(PACKAGE)));
    assert!(!is_tool(wrapper("_run").giving("rf_77").in_file(PACKAGE)));
    assert!(!is_tool(taking_each("dispatch").giving("rf_77").in_file(PACKAGE)));
    assert!(is_tool(wrapper("dispatch").giving("rf_77").in_file("app/node_modules/kit/a.js")));
}

#[test]
fn a_handoff_or_another_agent_is_not_the_tool() {
    let is_tool_at_handoff = |visit| best("refund", None, &searched(&[visit], true)).is_some();
    assert!(!is_tool_at_handoff(taking_each("pay_back")));
    assert!(!is_tool_at_handoff(wrapper("refund").spanning(0..1)));
    assert!(is_tool_at_handoff(wrapper("pay_back").giving("rf_77")));
    assert!(is_tool(wrapper("refund").spanning(0..1)));
}

#[track_caller]
fn check_winner(outer: Visit, inner: Visit, expected: usize) {
    let run = searched(&[outer.open_from(0, 3), inner.open_from(1, 2)], false);
    assert_eq!(best("refund", None, &run).map(|it| it.order), Some(expected));
}

#[test]
fn better_evidence_outweighs_being_innermost() {
    let table = [
        (wrapper("refund"), taking_each("pay_back").giving("rf_77")),
        (wrapper("pay_back").giving("rf_77"), taking_each("execute").starting("pay")),
        (taking_each("pay_back"), taking_each("_run").in_file(PACKAGE)),
        (taking_each("execute"), wrapper("spawn").starting("pay")),
        (wrapper("pay_back").starting("pay"), taking_each("prepare")),
        (taking_each("refund"), wrapper("refund")),
    ];
    for (better, other) in table {
        check_winner(better, other, 0);
    }
}

#[test]
fn of_those_whose_result_the_model_is_told_the_innermost_is_the_tool() {
    check_winner(taking_each("execute").giving("rf_77"), wrapper("pay_back").giving("rf_77"), 1);
}

#[test]
fn the_function_in_the_settings_is_the_tool_and_no_other_is() {
    let visits = [
        taking_each("refund").in_file("shop/pay.py"),
        taking_each("undo"),
        wrapper("undo").in_file("shop/pay.py"),
    ];
    let run = searched(&visits, false);
    let found = |text| best("refund", Some(&FunctionName::parse(text).unwrap()), &run);
    assert_eq!(found("shop.pay:undo").map(|it| &it.place), Some(&visits[2].place));
    assert!(found("shop.pay:missing").is_none());
}

#[test]
fn a_function_has_its_tools_name_in_any_case_and_beside_an_affix_or_a_servers_name() {
    let table = [
        ("sendEmail", "send_email", true),
        ("do_refund_impl", "refund_tool", true),
        ("handle_tool", "handle_tool", true),
        ("send_email", "mcp__mail__send_email", true),
        ("send_bulk_email", "mail.send_bulk_email", true),
        ("execute", "refund", true),
        ("email", "send_email", false),
        ("close_account", "refund", false),
        ("charge", "refund", false),
        ("handle_tool", "do", false),
        ("tool_call", "refund", false),
    ];
    for (function, tool, expected) in table {
        assert_eq!(is_named_as_tool(function, tool), expected, "{function} for {tool}");
    }
}

#[track_caller]
fn check_pointers(given: Value, handed: Value, expected: Value) {
    assert_eq!(json!(pointers(&arguments(given), &handed)), expected, "{handed}");
}

#[test]
fn an_argument_is_found_by_its_name_or_else_by_its_value() {
    let nested = json!({"to": "/call/input/to", "sum": "/call/input/sum"});
    check_pointers(given(), json!({"call": {"input": given()}}), nested);
    check_pointers(given(), json!({"who": "afs4201"}), json!({"to": "/who"}));
    check_pointers(json!({"userId": 7}), json!({"user_id": 8}), json!({"userId": "/user_id"}));
    check_pointers(json!({"a/b": 7}), json!({"a/b": 7}), json!({"a/b": "/a~1b"}));
}

#[test]
fn an_argument_that_was_changed_is_still_found_beside_the_others() {
    let handed = json!({"self": {"to": "x", "limit": 4202}, "to": "afs4201", "sum": 1});
    check_pointers(given(), handed, json!({"to": "/to", "sum": "/sum"}));
    let handed = json!({"to": "x", "call": {"to": "y", "sum": 1}});
    check_pointers(given(), handed, json!({"to": "/call/to", "sum": "/call/sum"}));
}

#[test]
fn one_right_value_outweighs_two_namesakes() {
    for value in ["afs4201", OPAQUE] {
        let handed = json!({"to": "x", "sum": 1, "call": {"to": value}});
        check_pointers(given(), handed, json!({"to": "/call/to"}));
    }
}

#[test]
fn a_switch_is_not_found_by_its_value() {
    check_pointers(json!({"force": true}), json!({"verbose": true}), json!({}));
}
