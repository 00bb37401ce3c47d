use super::{body, step};
use crate::subject::watchers::Body;
use crate::survey::local::reads::{Weight, is_read, weight};

#[track_caller]
fn check(tool: &str, lines: &[&str], expected: bool) {
    assert_eq!(is_read(tool, &body(lines), false), expected, "{tool} {lines:?}");
}

#[test]
fn a_name_that_reads_is_believed_unless_the_body_changes_something_outside() {
    check("get_order", &["db.fetch_row(name)"], true);
    check("mcp__store__getOrder", &["db.fetch_row(name)"], true);
    check("get_order", &["seen = name"], false);
    check("get_order", &["db.commit()"], false);
}

#[test]
fn a_name_that_goes_on_after_its_reading_verb_may_act() {
    check("get_or_create_user", &[], false);
    check("find_and_replace", &[], false);
    check("check_out", &[], false);
}

#[test]
fn a_name_that_acts_is_an_effect_even_with_an_empty_body() {
    check("send_email", &[], false);
    check("update_status", &["db.run(name)"], false);
}

#[test]
fn a_verb_that_may_be_a_noun_or_arithmetic_reads_if_the_body_only_computes() {
    check("order_status", &[], true);
    assert!(is_read("add", &body(&["sum(name)"]), true));
    assert!(!is_read("add", &body(&["total = name"]), true));
}

#[test]
fn a_name_that_says_nothing_reads_only_if_the_body_only_computes() {
    check("multiply", &[], true);
    check("faq", &["any(name)", "name.toLowerCase()"], true);
    check("frobnicate", &["go()"], false);
    check("frobnicate", &["state = 1"], false);
}

#[test]
fn a_read_only_hint_is_believed() {
    assert!(is_read("run_report", &Body { is_hinted_read: true, ..body(&["db.run()"]) }, false));
}

#[test]
fn logging_asking_and_computing_are_no_effect_and_a_change_outweighs_an_unknown_call() {
    let table = [
        ("audit_log.append(name)", Weight::Nothing),
        ("askUser(name)", Weight::Nothing),
        ("JSON.stringify(name)", Weight::Nothing),
        ("bank.close(name)", Weight::Unknown),
        ("db.deleteMany(name)", Weight::Change),
        ("closed = name", Weight::Change),
    ];
    for (line, expected) in table {
        assert!(weight(&step(line)) == expected, "{line}");
    }
}
