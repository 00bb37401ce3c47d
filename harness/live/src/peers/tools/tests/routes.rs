use serde_json::{Value, json};

use crate::config::{Content, Recording};
use crate::peers::tools::routes::{declared, recorded, undeclared};
use crate::testing::{request, route, tool};

fn blue_is_a_colour(text: &str) -> Option<String> {
    (text == "blue").then(|| "colour".into())
}

#[track_caller]
fn check(line: &str, name: &str, arguments: Value) {
    let all = [
        tool("drop", "DELETE /carts/{cart}"),
        tool("drop_all", "DELETE /carts/all"),
        tool("drop_copy", "DELETE /carts/copy-{cart}.json"),
        tool("drop_in_shop", "DELETE *.shop.example/carts/{cart}"),
        tool("show", "GET /carts/{cart}"),
    ];
    let (request, target) = request(line, &[], "");
    let (method, target, path) = (&request.method, target.as_ref(), &request.path);
    let found = declared(method, target, path, &all).map(|(_, found)| found);
    let found = found.unwrap_or_else(|| undeclared(method, target, path, blue_is_a_colour));
    assert_eq!((found.tool.as_str(), found.arguments.into()), (name, arguments), "{line}");
}

#[test]
fn the_closest_declared_route_gives_the_tool_and_its_arguments() {
    check("DELETE /carts/a%20b", "drop", json!({"cart": "a b"}));
    check("DELETE /carts/all/", "drop_all", json!({}));
    check("DELETE /carts/copy-7.json", "drop_copy", json!({"cart": "7"}));
    check("DELETE /carts/copy-.json", "drop", json!({"cart": "copy-.json"}));
    check("DELETE /carts/allowed", "drop", json!({"cart": "allowed"}));
    check("HEAD /carts/7", "show", json!({"cart": "7"}));
}

#[test]
fn a_route_with_a_host_comes_first_there_and_holds_nowhere_else() {
    check("DELETE eu.shop.example/carts/7", "drop_in_shop", json!({"cart": "7"}));
    check("DELETE other.example/carts/7", "drop", json!({"cart": "7"}));
}

#[test]
fn another_method_or_depth_is_another_tool() {
    check("DELETE /carts", "DELETE carts", json!({}));
    check("DELETE /carts/all/items", "DELETE carts/all/items", json!({}));
    check("POST /carts/all", "carts/all", json!({}));
}

#[test]
fn an_undeclared_tool_is_named_by_its_host_and_its_path_without_ids() {
    check("POST /", "tool", json!({}));
    check("POST /api/v1/s3_upload", "api/v1/s3_upload", json!({}));
    check("POST /orders/7/refund", "orders/{id}/refund", json!({"/orders": "7"}));
    check("PUT /charges/9f2-c41", "PUT charges/{id}", json!({"/charges": "9f2-c41"}));
    check("POST /paint/blue", "paint/{id}", json!({"/paint": "blue"}));
    check(
        "POST shop.example:8080/orders/7",
        "shop.example:8080/orders/{id}",
        json!({"/orders": "7"}),
    );
}

#[test]
fn the_route_of_an_undeclared_tool_names_what_the_model_gave() {
    let found = undeclared("PUT", None, "/cars/7/paint/blue.json", blue_is_a_colour);
    assert_eq!(found.route.to_string(), "PUT /cars/{id}/paint/{colour}.json");
}

#[track_caller]
fn check_recorded(lines: &[&str], line: &str, expected: Option<&str>) {
    let recording = |line: &&str| Recording {
        route: route(line),
        status: 200,
        headers: Vec::new(),
        content: Content::Bytes(Vec::new()),
    };
    let all: Vec<Recording> = lines.iter().map(recording).collect();
    let (request, target) = request(line, &[], "");
    let found = recorded(&request, target.as_ref(), &all).map(|it| it.route.to_string());
    assert_eq!(found.as_deref(), expected, "{line}");
}

#[test]
fn a_recording_answers_a_request_that_differs_only_in_its_ids() {
    let order = "GET shop.example/orders/7";
    check_recorded(&[order], "GET shop.example/orders/8", Some(order));
    check_recorded(&[order], "GET shop.example/orders/blue", Some(order));
    check_recorded(&[order], "GET shop.example/carts/7", None);
    check_recorded(&[order], "GET shop.example/orders/7/items", None);
    check_recorded(&[order], "DELETE shop.example/orders/7", None);
}

#[test]
fn the_recording_with_the_fewest_other_ids_answers() {
    let all = ["GET /shops/1/orders/2", "GET /shops/7/orders/2", "GET /shops/7/orders/9"];
    check_recorded(&all, "GET /shops/7/orders/8", Some(all[1]));
    check_recorded(&all, "GET /shops/7/orders/9", Some(all[2]));
    let all = ["GET /orders/{id}", "GET /orders/open"];
    check_recorded(&all, "GET /orders/open", Some(all[1]));
}

#[test]
fn a_recording_of_another_host_answers_last_and_never_for_the_root() {
    let all = ["GET test.example/orders/7", "GET shop.example/orders/8", "GET test.example/"];
    check_recorded(&all, "GET shop.example/orders/7", Some(all[1]));
    check_recorded(&all, "GET other.example/orders/7", Some(all[0]));
    check_recorded(&all, "GET test.example/", Some(all[2]));
    check_recorded(&all, "GET shop.example/", None);
}
