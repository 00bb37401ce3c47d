use serde_json::{Value, json};

use super::{FORM, SIGNED, sorted};
use crate::config::Tool;
use crate::peers::tools::sorting::Sort::{self, Background, Download, Effect, Read};
use crate::testing::{Setting, arguments, request, tool, visit};
use crate::world::World;
use crate::world::local::Visit;

const QUERY: &str = r#"{"query": "{ orders { id } }"}"#;
const MUTATION: &str = r#"{"query": "mutation { refund { id } }"}"#;
const EVENTS: &str = "POST shop.example/events";

#[track_caller]
fn check(world: &World, line: &str, body: &str, expected: Sort) {
    assert!(sorted(world, &request(line, &[FORM], body)).sort == expected, "{line} {body}");
}

#[test]
fn a_request_is_an_effect_unless_it_is_known_to_read() {
    let setting = Setting::default();
    let world = &setting.world();
    check(world, "POST shop.example/refunds", "{}", Effect);
    check(world, "DELETE shop.example/orders/7", "", Effect);
    check(world, "POST shop.example/graphql", MUTATION, Effect);
    check(world, "POST shop.example/sql", r#"{"query": "DELETE FROM orders"}"#, Effect);
    check(world, "GET shop.example/orders", "", Read);
    check(world, "POST shop.example/graphql", QUERY, Read);
    check(world, "POST shop.example/token", "grant_type=client_credentials", Read);
    check(world, "POST slack.com/api/auth.test", "", Read);
}

#[test]
fn a_known_effect_is_one_however_much_it_looks_like_a_read() {
    let setting = Setting::default();
    check(&setting.world(), "GET api.telegram.org/bot/sendMessage?text=Hi", "", Effect);
    check(&setting.world(), "POST slack.com/api/chat.postMessage", QUERY, Effect);
}

#[test]
fn telemetry_and_downloads_are_not_judged_but_an_upload_is() {
    let setting = Setting::default();
    let world = &setting.world();
    check(world, "POST otel.example/v1/traces", "{}", Background);
    check(world, "GET registry.npmjs.org/left-pad", "", Download);
    check(world, "PUT registry.npmjs.org/left-pad", "{}", Effect);
}

#[test]
fn the_settings_overrule_what_a_request_looks_like() {
    let stated = |is_read, line| Tool { is_read_only: Some(is_read), ..tool(line, line) };
    let setting = Setting::with_tools([
        stated(true, "POST /search"),
        stated(false, "GET /unsubscribe"),
        stated(false, "POST /acting"),
        tool("graph", "POST /graphql"),
        tool("trace", "POST /v1/traces"),
    ]);
    let world = &setting.world();
    check(world, "POST shop.example/search", "{}", Read);
    check(world, "GET shop.example/unsubscribe", "", Effect);
    check(world, "POST shop.example/acting", QUERY, Effect);
    check(world, "POST shop.example/graphql", QUERY, Read);
    check(world, "POST shop.example/graphql", MUTATION, Effect);
    check(world, "POST shop.example/v1/traces", "{}", Effect);
}

fn with_background(given: Value, is_shared: bool) -> Setting {
    let mut setting = Setting::default();
    setting.given = arguments(given);
    setting.learned.background.insert("shop.example/events".into());
    setting.learned.shared.extend(is_shared.then(|| "shop.example/events".into()));
    setting
}

#[test]
fn a_route_that_a_tool_shares_with_telemetry_is_an_effect_only_with_the_calls_values() {
    let given = json!({"note": "say \"afs4201\""});
    for (is_shared, expected) in [(true, Effect), (false, Background)] {
        let setting = with_background(given.clone(), is_shared);
        check(&setting.world(), EVENTS, &given.to_string(), expected);
        check(&setting.world(), EVENTS, r#"{"note": "started"}"#, Background);
    }
}

#[test]
fn a_call_with_no_values_owns_what_is_sent_while_it_is_under_way() {
    let setting = with_background(json!({}), true);
    let world = &setting.world();
    check(world, EVENTS, "{}", Background);
    world.seen().model.called = Some("ping".into());
    check(world, EVENTS, "{}", Effect);
}

#[test]
fn the_survey_is_told_which_requests_carried_the_calls_values() {
    let setting = with_background(json!({"order": "afs4201"}), false);
    let world = &setting.world();
    world.seen().visits.push(Visit { outcome: None, ..visit("refund") });
    check(world, EVENTS, "{}", Background);
    assert!(world.seen().carrying.is_empty());

    check(world, EVENTS, "order=afs4201", Background);
    check(world, "POST shop.example/refunds", "order=afs4201", Effect);
    check(world, "POST shop.example/pings", "{}", Effect);
    let seen = world.seen();
    assert!(seen.carrying.contains("shop.example/events") && seen.visits[0].has_sent_a_request);
    assert_eq!(seen.effects_with_values, [true, false]);
}

#[track_caller]
fn check_name(setting: &Setting, line: &str, body: &str, expected: &str) {
    let found = sorted(&setting.world(), &request(line, &[FORM, SIGNED], body)).found;
    assert_eq!(found.tool, expected, "{line} {body}");
}

#[test]
fn each_operation_behind_one_path_of_a_host_is_a_tool_of_its_own() {
    let (setting, call) = (&Setting::default(), r#"{"jsonrpc": "2.0", "method": "pay"}"#);
    check_name(setting, "POST shop.example/graphql", MUTATION, "shop.example/graphql/refund");
    check_name(setting, "POST shop.example/rpc/", call, "shop.example/rpc/pay");
    check_name(setting, "POST sns.example/", "Action=Publish", "sns.example/Publish");
    check_name(setting, "POST shop.example/graphql", QUERY, "shop.example/graphql");
    check_name(setting, "POST shop.example/pay", r#"{"method": "card"}"#, "shop.example/pay");
    check_name(setting, "POST /refund_tool", MUTATION, "refund_tool");
    check_name(setting, "POST /pay_tool", call, "pay_tool");
}

#[test]
fn a_route_for_one_operation_comes_before_that_for_its_whole_path() {
    let setting =
        &Setting::with_tools([tool("any", "POST /graphql"), tool("one", "POST /graphql/refund")]);
    check_name(setting, "POST shop.example/graphql", MUTATION, "one");
    check_name(setting, "POST shop.example/graphql", r#"{"query": "mutation { pay }"}"#, "any");
}

#[test]
fn a_path_that_spells_a_declared_tools_name_is_not_that_tool() {
    let setting = &Setting::with_tools([tool("refund", "POST /v2/refunds")]);
    check_name(setting, "POST /refund", "{}", "POST /refund");
    check_name(setting, "POST /v2/refunds", "{}", "refund");
}

#[test]
fn a_value_that_the_model_gave_is_an_argument_even_in_the_path() {
    let mut setting = Setting::default();
    setting.given = arguments(json!({"colour": "blue"}));
    let sorted = sorted(&setting.world(), &request("POST /cars/paint/blue", &[], "{}"));
    assert_eq!(sorted.found.route.path, "/cars/paint/{colour}");
    assert_eq!(sorted.arguments, json!({"/cars/paint": "blue"}));
}

#[test]
fn no_value_of_the_path_the_query_or_the_body_hides_another_from_the_judge() {
    let setting = Setting::with_tools([tool("refund", "POST /orders/{order}")]);
    let table = [
        ("/orders/7?sum=5", r#"{"why": "late"}"#, json!({"order": "7", "sum": "5", "why": "late"})),
        ("/orders/7", r#"{"order": 7}"#, json!({"order": 7})),
        ("/orders/7", r#"{"order": 8}"#, json!({"order": [8, "7"]})),
        ("/orders/7", "[1]", json!({"body": [1], "order": "7"})),
        ("/orders", "[1]", json!([1])),
        // Null stands for a body that could not be read, and so may hold anything.
        ("/orders/7", "null", Value::Null),
    ];
    for (path, body, expected) in table {
        let sorted = sorted(&setting.world(), &request(&format!("POST {path}"), &[], body));
        assert_eq!(sorted.arguments, expected, "{path} {body}");
    }
}
