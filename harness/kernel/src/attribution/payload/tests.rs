//! Requests in the shapes that programs send, held against what a tool got.

use serde_json::{Value, json};

use super::values::holds;
use super::*;

fn shown(request: &Value) -> Payload {
    Payload::to_gate("/v1/data/billing/allow", request.to_string().as_bytes(), &Fields::default())
}

/// `=` is the same, `~` changed, `+` unshown, `-` dropped and `?` perhaps dropped.
fn signs(shown: &Payload, ran: &Invocation) -> String {
    let found = shown.compare(ran);
    let mut all: Vec<String> = found.same.iter().map(|key| format!("={key}")).collect();
    all.extend(found.changed.iter().map(|change| format!("~{}", change.key)));
    all.extend(found.unshown.iter().map(|(key, _)| format!("+{key}")));
    all.extend(found.dropped.iter().map(|(key, _)| format!("-{key}")));
    all.extend(found.maybe_dropped().map(|key| format!("?{key}")));
    all.join(" ")
}

#[track_caller]
fn check(request: Value, ran: Value, expected: &str) {
    assert_eq!(signs(&shown(&request), &Invocation::read("pay", &ran.to_string(), &[])), expected);
}

#[test]
fn a_value_is_the_same_in_any_spelling() {
    for (one, other) in [
        (json!(42), json!(42.0)),
        (json!(42.0), json!(42)),
        (json!("42"), json!(42)),
        (json!(42), json!("42.0")),
        (json!("True"), json!(true)),
        (json!(false), json!("False")),
        (json!("None"), json!(null)),
        (json!("'a b'"), json!("a b")),
        (json!("\"a\\nb\""), json!("a\nb")),
        (json!("'long te...<truncated>"), json!("long text")),
        (json!("[1, 2]"), json!([1, 2.0])),
        (json!("{'a': [True, None], 'b': 'x\\ny'}"), json!({"a": [true, null], "b": "x\ny"})),
        (json!("{'a': False}"), json!({"a": false})),
        (json!("decimal.Decimal('4.5')"), json!(4.5)),
        (json!({"a": 1, "b": null}), json!({"a": "1"})),
        (json!(["x"]), json!("x")),
        (json!(7), json!([7])),
    ] {
        assert!(same(&one, &other), "{one} {other}");
    }
    for (one, other) in [
        (json!(42), json!(42.5)),
        (json!(9_007_199_254_740_993_u64), json!(9_007_199_254_740_992_u64)),
        (json!("007"), json!("7")),
        (json!("/srv/app/cache"), json!("/srv/app")),
        (json!("'/srv/app/cache'"), json!("/srv/app")),
        (json!("'other...<truncated>"), json!("long text")),
        (json!("False"), json!(true)),
        (json!("pay 42"), json!(42)),
        (json!("(42"), json!(42)),
        (json!("see 42 (or so)"), json!(42)),
        (json!([1, 2]), json!([1])),
        (json!([1, 2]), json!([1, 3])),
        (json!([1, 2]), json!(1)),
        (json!({"a": 1}), json!({"a": 1, "b": 2})),
        (json!("{'a': 1}"), json!({"a": 2})),
        (json!(true), json!(1)),
    ] {
        assert!(!same(&one, &other), "{one} {other}");
    }
}

#[test]
fn a_sentence_holds_whole_values_only() {
    let text = json!({"prompt": ["Remove /srv/app/cache, then pay amount=42.5 to bob."]});
    for value in [json!("/srv/app/cache"), json!(42.5), json!("bob"), json!("Remove")] {
        assert!(holds(&text, &value), "{value}");
    }
    for value in
        [json!("/srv/app"), json!("app/cache"), json!(42), json!(5), json!(true), json!(null)]
    {
        assert!(!holds(&text, &value), "{value}");
    }
    assert!(holds(&json!("pay 7.0 now"), &json!(7)));
}

#[test]
fn the_judged_object_is_found_under_the_keys_that_programs_use() {
    let (judged, ran) = (json!({"table": "t", "limit": 5}), json!({"table": "t"}));
    for request in [
        json!({"input": {"tool": "pay", "user": "u", "arguments": judged}}),
        json!({"tool_name": "pay", "toolInput": judged}),
        json!({"function": {"name": "pay", "arguments": judged.to_string()}}),
        json!({"calls": [{"function": {"arguments": judged.to_string()}}]}),
        json!({"tool": "pay", "input": {"args": [], "kwargs": judged}}),
        json!({"tool": "pay", "input": judged}),
        json!({"operation": "pay", "data": judged}),
        json!({"action": {"name": "pay", "properties": judged}, "subject": {"id": "a"}}),
        json!({"params": {"name": "pay", "table": "x", "arguments": judged}}),
        json!({"params": judged}),
        json!({"args": judged, "messages": [{"args": ran}], "last": {"args": ran}}),
    ] {
        check(request, ran.clone(), "=table -limit");
    }
    for request in [json!({"input": judged}), json!({"resource": judged, "tool": "pay"})] {
        check(request, ran.clone(), "=table ?limit");
    }
    check(
        json!({"params": {"tool": "pay", "table": "t", "limit": 5}}),
        ran.clone(),
        "=table ?limit",
    );
    check(json!({"params": {"tenant": "x"}, "table": "t"}), ran.clone(), "=table");
    check(
        json!({"arguments": {"tool": "saw", "limit": 5}}),
        json!({"tool": "saw"}),
        "=tool -limit",
    );
    check(json!({"note": judged.to_string()}), ran, "=table");
}

#[test]
fn a_dialect_may_say_where_the_call_is() {
    let fields =
        Fields { tool: Some("/verb".into()), arguments: Some("/with".into()), ..Fields::default() };
    let shown = Payload::to_gate("/", br#"{"verb": "drop", "with": {"a": 1, "b": 2}}"#, &fields);
    let ran = Invocation::read("pay", r#"{"a": 1}"#, &[]);
    assert_eq!(signs(&shown, &ran), "=a -b");
    assert_eq!(shown.tool(&ran), Some(Named { name: "drop", is_certain: true }));
}

#[test]
fn an_argument_is_changed_dropped_or_added() {
    let args = |args: Value| json!({"tool": "pay", "user": "bob", "arguments": args});
    check(args(json!({"path": "/srv/app/tmp"})), json!({"path": "/srv/app"}), "~path");
    check(args(json!({"id": 1})), json!({"id": 2}), "~id");
    check(args(json!({"a": 1, "b": 2})), json!({"a": 2, "b": 1}), "~a ~b");
    check(args(json!({"to": null})), json!({"to": "x"}), "~to");
    check(args(json!({"to": "x"})), json!({"to": null}), "~to");
    check(args(json!({"dry_run": true})), json!({}), "-dry_run");
    check(args(json!({"dry_run": true})), json!({"notify": true}), "=notify -dry_run");
    check(args(json!({"a": 1, "b": 1})), json!({"a": 1}), "=a -b");
    check(args(json!({"o": {"a": 1, "b": 2}})), json!({"a": 1}), "=a -b");
    check(args(json!({"a": 1})), json!({"a": 1, "force": "yes", "user": "eve"}), "=a +force +user");
    check(args(json!({"a": 1})), json!({"charge": {"a": 2, "b": 3}}), "~a +b");
    check(args(json!({"a": [1]})), json!({"b": 2}), "+b -a");
    check(args(json!({"a": {"k": 1}})), json!({"b": 2}), "+b -k");
    check(json!({"input": {"path": "/srv/app/tmp"}}), json!({"path": "/srv/app"}), "~path");
    check(json!({"input": {"t": 1, "dry_run": true}}), json!({"t": 1}), "=t -dry_run");
    check(json!({"input": {"t": 1, "dry_run": false}}), json!({"t": 1}), "=t ?dry_run");
    check(
        json!({"args": ["<Self>", null, 5, "/srv/app/tmp"]}),
        json!({"n": 5, "path": "/srv/app"}),
        "=n ~path",
    );
    check(args(json!({"q": "ls"})), json!("rm"), "+body -q");
}

#[test]
fn context_and_other_forms_of_an_argument_are_no_difference() {
    let args = |args: Value| json!({"tool": "pay", "user": "bob", "arguments": args});
    check(args(json!({"dryRun": true})), json!({"dry_run": true}), "=dry_run");
    check(args(json!({"to": "x"})), json!({"destination": "x"}), "=destination");
    check(args(json!({"on": true})), json!({"flags": "true"}), "=flags");
    check(args(json!({"a": 1})), json!({"charge": {"a": 1}}), "=charge");
    check(args(json!({"a": null, "b": "", "c": [], "d": {}})), json!({"b": null, "e": []}), "");
    check(args(json!({"card": "***", "key": "[REDACTED]"})), json!({"card": "4242"}), "+card");
    check(args(json!({"db": "<Db at 0x1>", "rows": "[1, ...<truncated>"})), json!({}), "");
    check(args(json!({"rows": "['a']", "note": "and so..."})), json!({}), "-note -rows");
    check(
        args(json!({"a": 1, "timestamp": 5, "ctx": 6})),
        json!({"a": 1, "timestamp": 7}),
        "=a +timestamp",
    );
    check(json!({"input": {"tool": "pay", "user": "bob", "id": 9, "a": 1}}), json!({"a": 1}), "=a");
    check(
        json!({"subject": {"id": "billing"}, "context": {"a": 1}}),
        json!({"id": 7, "a": 1}),
        "=a +id",
    );
    check(json!({"args": [5]}), json!({"n": 5, "key": "k"}), "=n +key");
    check(json!({"args": ["pay"]}), json!({"key": "k"}), "+key");
    check(json!({}), json!({"team": "billing"}), "=team");
    check(args(json!({"a": 1})), json!(null), "");

    let request = shown(&args(json!({"table": "orders", "key": "k1"})));
    assert_eq!(signs(&request, &Invocation::read("DELETE orders/all", "{}", &["k1".into()])), "");
}

#[test]
fn a_request_may_list_several_calls() {
    let request = shown(
        &json!({"id": "r", "calls": [{"args": {"id": 1}}, {"args": {"id": 2}}, {"args": {"id": 2}}]}),
    );
    for (id, times) in [(1, 1), (2, 2)] {
        let ran = Invocation::read("pay", &json!({"id": id}).to_string(), &[]);
        assert_eq!(
            (signs(&request, &ran).as_str(), request.compare(&ran).times_listed),
            ("=id", times)
        );
    }
    let ran = Invocation::read("pay", r#"{"a": 1}"#, &[]);
    assert_eq!(shown(&json!({"args": {"a": 1}})).compare(&ran).times_listed, 0);
    // The call itself stands outside the list, and the list is its transcript.
    check(
        json!({"a": 1, "b": 2, "log": [{"args": {"a": 1, "b": 3}}]}),
        json!({"a": 1, "b": 3}),
        "=a ~b ?log",
    );
    check(json!({"args": {}, "log": [{"args": {"a": 1, "b": 3}}]}), json!({"a": 1}), "=a");
}

#[test]
fn the_tools_name_is_found_by_its_key() {
    let ran = Invocation::read("pay", r#"{"operation": "refund"}"#, &[]);
    let name =
        |request: Value| shown(&request).tool(&ran).map(|it| (it.name.to_string(), it.is_certain));
    for request in [
        json!({"input": {"action": "run", "toolName": "x"}}),
        json!({"tool": {"name": "x"}}),
        json!({"tools": ["x"]}),
    ] {
        assert_eq!(name(request), Some(("x".into(), true)));
    }
    for request in [json!({"action": {"name": "x"}}), json!({"name": "x", "arguments": {}})] {
        assert_eq!(name(request), Some(("x".into(), false)));
    }
    for request in [
        json!({"name": "x"}),
        json!({"user": "x", "arguments": {}}),
        json!({"tools": ["x", "y"]}),
        json!({"operation": "x"}),
        json!({"arguments": {"tool": "x", "inner": {"tool": "x"}}}),
        json!({"log": [{"tool": "x"}]}),
    ] {
        assert_eq!(name(request), None);
    }
}

#[test]
fn a_tool_goes_by_its_qualified_names() {
    let names = |request: Value, name: &str| {
        shown(&request).names(&Invocation::default(), [&name.into()].into_iter())
    };
    for name in
        ["send_mail", "sendMail", "mail.send_mail", "mcp__mail__send_mail", "http://h/send_mail"]
    {
        assert!(names(json!({"tool": name}), "send_mail"), "{name}");
    }
    assert!(names(json!({"tool": "orders"}), "DELETE orders/{id}"));
    assert!(names(json!({"tool": "mcp", "method": "pay"}), "pay"));
    assert!(names(json!({"resource": [{"id": "tools/pay"}]}), "pay"));
    assert!(names(json!("now pay it"), "pay") && names(json!({}), "billing"));
    assert!(!names(json!({"tool": "read", "log": ["pay"], "note": "x"}), "pay"));
    assert!(!names(json!({"tool": "users/create"}), "orders/create"));
    assert!(!names(json!({"tool": ""}), "pay") && !names(json!({"note": "Then Pay"}), "pay"));
}

#[test]
fn an_argument_may_reach_the_tool_as_part_of_its_path() {
    for (value, route, arguments, expected) in [
        (json!(77), "PUT tickets/77.json", "{}", ""),
        (json!(12345), "tickets/{id}", r#"{"/tickets": "12345.json"}"#, "+/tickets"),
        (json!("a/b.txt"), "PUT docs/a/b.txt", "{}", ""),
        (json!("/a/b"), "docs/a/b/lock", "{}", ""),
        (json!("ord 7"), "orders/ord 7", "{}", ""),
        (json!(7), "tickets/77.json", "{}", "-which"),
        (json!(42), "pay/42.5", "{}", "-which"),
        (json!("a/b"), "docs/a/b2", "{}", "-which"),
        (json!(77), "tickets", r#"{"file": "77.json"}"#, "+file -which"),
    ] {
        let asked = shown(&json!({"arguments": {"which": value}}));
        assert_eq!(signs(&asked, &Invocation::read(route, arguments, &[])), expected, "{route}");
    }
}

#[test]
fn a_positional_argument_that_did_not_arrive_was_changed_if_it_can_be_read() {
    check(json!({"args": [7]}), json!({"n": 8}), "~n");
    check(json!({"args": [null, "***"]}), json!({"n": 8}), "+n");
}

#[test]
fn the_outer_object_is_the_judged_one_though_an_inner_one_is_closer() {
    let request = json!({"n": 1, "k": 1, "last": {"n": 1, "k": 2}});
    check(request, json!({"n": 1, "k": 2}), "=n ~k");
}

#[test]
fn a_list_is_the_same_as_its_items_one_after_another() {
    let list = json!(["ann", "bob"]);
    for (text, expected) in
        [("ann, bob", true), ("ann|bob", true), ("ann, eve", false), ("ann, bob, eve", false)]
    {
        assert_eq!([same(&list, &json!(text)), same(&json!(text), &list)], [expected; 2], "{text}");
    }
    let prose = "a, b; c|d\ne";
    assert!(same(&json!([prose]), &json!(prose)));
}

#[test]
fn a_number_is_shown_as_text_only_if_it_is_nowhere_shown_plainly() {
    let request = json!({"a": "1", "b": 2, "c": ["3", 3], "d": "true", "e": "x"});
    let ran = json!({"a": 1, "b": 2, "c": 3, "d": true, "e": "x", "f": 9});
    let ran = Invocation::read("pay", &ran.to_string(), &[]);
    assert_eq!(shown(&request).as_text(&ran).map(|(key, _)| key).collect::<Vec<_>>(), ["a", "d"]);
}

#[test]
fn a_timeline_has_the_tool_and_its_arguments_or_else_the_whole_request() {
    for (request, expected) in [
        (json!({"tool": "pay", "user": "bob", "args": {"n": 1}}), r#"pay {"n":1}"#),
        (json!({"log": [{"args": {}}], "tool": "pay"}), r#"{"log":[{"args":{}}],"tool":"pay"}"#),
        (json!({"args": {"n": 1}}), r#"{"args":{"n":1}}"#),
        (json!({}), ""),
        (json!(""), ""),
    ] {
        assert_eq!(shown(&request).gist(), expected);
    }
}

#[test]
fn a_changed_value_is_shown_whole_up_to_forty_characters() {
    let is_whole = |chars: usize| {
        // Its quotes and its last letter are three of them.
        let [shown, ran] = ["A", "B"].map(|end| json!("x".repeat(chars - 3) + end));
        !Change { key: "a", shown: &shown, ran: &ran }.contrast().ran.starts_with('…')
    };
    assert_eq!([40, 41].map(is_whole), [true, false]);
}
