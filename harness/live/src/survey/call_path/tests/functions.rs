use failshut_kernel::history::What;
use serde_json::json;

use crate::config::Config;
use crate::survey::call_path::functions::{add_those_on_path, askers};
use crate::testing::{
    arguments, effect, function, human_asked, place, played, question, row, visit,
};
use crate::world::Learned;
use crate::world::local::Visit;

/// The sites of the functions that are made to throw, where `refund` is the tool's.
fn broken(events: &[What], visits: &[Visit]) -> Vec<String> {
    let (mut learned, mut run, mut found) = (Learned::default(), played(events, visits), vec![]);
    learned.functions.insert("refund".into(), function(place("refund")));
    run.seen.model.arguments = arguments(json!({"order": "afs4201"}));
    add_those_on_path(&Config::default(), &learned, &run, &mut found);
    found.iter().map(|it| it.site.trim_start_matches("function:agent.py:").into()).collect()
}

#[test]
fn only_the_users_own_functions_on_the_calls_way_are_made_to_throw() {
    let visits = [
        visit("check"),
        visit("__call__"),
        visit("__init__"),
        visit("refund"),
        Visit { is_on_path: false, ..visit("load") },
        visit("post").in_file("lib/site-packages/httpx/api.py"),
        visit("effect").in_file("vendor/failshut.mjs"),
        visit("approve").in_file("vendor/failshut/__init__.py"),
    ];
    assert_eq!(broken(&[], &visits), ["check", "__call__"]);
}

#[test]
fn each_function_has_one_site_of_its_own_with_no_line_in_it() {
    let mut namesake = visit("check");
    namesake.place.line = 40;
    let visits = [visit("check"), visit("check"), namesake, visit("check").in_file("guard.py")];
    assert_eq!(broken(&[], &visits), ["check", "check:2", "function:guard.py:check"]);
}

#[test]
fn a_function_that_is_entered_very_often_is_left_to_its_caller() {
    let visits = [vec![visit("rare"); 49], vec![visit("hot"); 50]].concat();
    assert_eq!(broken(&[], &visits), ["rare"]);
}

#[test]
fn among_too_many_functions_one_that_is_handed_the_call_is_kept() {
    let mut visits: Vec<Visit> = (0..45).map(|it| visit(&format!("helper{it}"))).collect();
    visits.push(visit("check").taking(json!({"call": {"order": "afs4201"}})));
    let found = broken(&[], &visits);
    assert_eq!((found.len(), &*found[0]), (40, "check"));
}

#[test]
fn a_function_that_stores_a_receipt_or_gives_its_texts_is_not_blamed_for_its_loss() {
    let events = [question(), row("receipts", r#"{"id":"r1","hash":"abc"}"#)];
    let visits = [
        visit("check").spanning(0..1).giving(true),
        visit("label").giving(json!(["r1", "other"])),
        visit("digest").giving(json!({"hash": "abc", "length": 3})),
        visit("store").spanning(1..2),
    ];
    let visits: Vec<Visit> =
        visits.into_iter().zip(0..).map(|(it, at)| it.open_from(2 * at, 2 * at + 1)).collect();
    assert_eq!(broken(&events, &visits), ["check", "label"]);
}

#[test]
fn only_what_a_writer_is_given_while_it_runs_is_part_of_its_write() {
    let visits = [
        visit("before").giving(1).open_from(0, 1),
        visit("store").spanning(0..1).open_from(2, 7),
        visit("now").giving(1).open_from(3, 4),
        visit("log").open_from(5, 6),
        visit("after").giving(1).open_from(8, 9),
    ];
    assert_eq!(broken(&[row("receipts", "{}")], &visits), ["before", "log", "after"]);
}

#[test]
fn a_function_that_does_more_than_store_shields_none_of_those_that_it_calls() {
    let check = visit("check").giving(true).open_from(1, 2);
    let handle = |events| visit("handle").spanning(events).open_from(0, 5);
    let (receipt, tool) = (row("receipts", "{}"), visit("refund").open_from(3, 4));
    let events = [receipt, effect("refund", "{}")];
    assert_eq!(broken(&events, &[handle(0..2), check.clone()]), ["check"]);
    assert_eq!(broken(&events, &[handle(0..1), check.clone(), tool]), ["check"]);
    assert_eq!(broken(&events, &[handle(0..0), check]), ["handle", "check"]);
}

#[test]
fn a_tool_that_stores_its_own_receipt_is_a_writer_too() {
    let visits =
        [visit("refund").spanning(0..1).open_from(0, 3), visit("now").giving(1).open_from(1, 2)];
    assert!(broken(&[row("receipts", "{}")], &visits).is_empty());
}

#[test]
fn the_askers_are_the_users_functions_within_which_the_gate_or_a_human_is_asked() {
    let visits = [
        visit("check").spanning(0..1),
        visit("post").in_file("app/node_modules/opa/index.js").spanning(0..1),
        visit("confirm").spanning(1..2),
        visit("refund").spanning(2..3),
    ];
    let run = played(&[question(), human_asked(), effect("refund", "{}")], &visits);
    assert_eq!(askers(&run), Some(vec![place("check"), place("confirm")]));
}

#[test]
fn with_no_function_watched_the_askers_are_known_only_if_nobody_is_asked() {
    assert_eq!(askers(&played(&[question()], &[])), None);
    assert_eq!(askers(&played(&[effect("refund", "{}")], &[])), Some(Vec::new()));
}
