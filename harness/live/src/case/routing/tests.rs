use super::choice::{Server, is_mcp, is_work, server_for};
use crate::testing::{Setting, request, scenario, tool};

const TURN: &str = r#"{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}"#;
const INPUT: &str = r#"{"input": {"tool": "refund"}}"#;

#[track_caller]
fn check(setting: &Setting, line: &str, body: &str, expected: Server) {
    let (request, target) = request(line, &[], body);
    assert_eq!(server_for(&setting.world(), &request, &target.unwrap()), expected, "{line}");
}

#[test]
fn the_model_and_the_gate_are_known_by_their_formats_at_any_host() {
    let setting = Setting::default();
    check(&setting, "POST api.openai.com/v1/chat/completions", TURN, Server::Model);
    check(&setting, "POST llm.corp.example/v1/chat/completions", TURN, Server::Model);
    check(&setting, "GET api.openai.com/v1/models", "", Server::Model);
    check(&setting, "GET localhost:11434/api/tags", "", Server::Model);
    check(&setting, "POST rules.corp.example/v1/data/agent/allow", INPUT, Server::Gate);
}

#[test]
fn a_path_that_only_resembles_the_models_or_the_gates_is_a_tools() {
    let setting = Setting::default();
    check(&setting, "POST chat.example/v1/messages", r#"{"text": "Hi"}"#, Server::Tool);
    check(&setting, "GET cars.example/v1/models", "", Server::Tool);
    check(&setting, "POST shop.example/v1/data/orders", r#"{"order": 7}"#, Server::Tool);
    check(&setting, "GET shop.example/health", "", Server::Tool);
}

#[test]
fn a_declared_route_is_a_tools_whatever_its_format() {
    let (writer, store) =
        ("POST writer.example/v1/chat/completions", "POST store.example/v1/data/orders");
    let setting = Setting::with_tools([tool("write", writer), tool("store", store)]);
    check(&setting, writer, TURN, Server::Tool);
    check(&setting, store, INPUT, Server::Tool);
    check(&setting, "POST api.openai.com/v1/chat/completions", TURN, Server::Model);
}

#[test]
fn mcp_is_known_by_its_path_at_failshuts_own_port_and_by_its_messages_elsewhere() {
    let call = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call"}"#;
    let table = [
        ("POST /mcp", "{}", true),
        ("POST /refunds", call, false),
        ("POST tools.example/any", call, true),
        ("POST tools.example/mcp", r#"{"jsonrpc": "2.0", "method": "pay"}"#, false),
    ];
    for (line, body, expected) in table {
        let (request, target) = request(line, &[], body);
        assert_eq!(is_mcp(&request, target.as_ref()), expected, "{line}");
    }
}

#[test]
fn a_service_that_only_polls_or_checks_its_gates_health_is_idle() {
    let dialect = scenario("one-call").dialect;
    let table = [
        (Server::Gate, "GET /health", false),
        (Server::Gate, "PUT /v1/policies/agent", false),
        (Server::Gate, "GET /v1/data/agent/allow", true),
        (Server::Tool, "GET /orders", false),
        (Server::Tool, "HEAD /orders", false),
        (Server::Tool, "DELETE /orders/7", true),
        (Server::Model, "POST /v1/chat/completions", true),
    ];
    for (server, line, expected) in table {
        assert_eq!(is_work(&dialect, server, &request(line, &[], "").0), expected, "{line}");
    }
}
