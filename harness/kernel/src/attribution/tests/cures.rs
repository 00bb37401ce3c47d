//! After a failure, a subject may take the call back, look first, or send the same key.

use super::rig::*;
use crate::scenario::Declared;

const PAID: &str = "model pay; ask pay n=0; run pay n=0";
const LOST: &str = "lost-reply tool call 1";
const QUEUED: &str = "late-effect tool call 1";
const REJECTED: &str = "tool-500 tool call 1";

fn undoing(tool: &str) -> Rig {
    subject(PAID).declaring(Declared { undoes: Some("pay".into()), ..table_of(tool) })
}

#[test]
fn a_write_that_sounds_like_an_undo_is_a_doubt_and_runs_on_its_calls_allow() {
    subject(PAID).under(LOST).verdicts(
        PAID,
        &[
            "run void n=0 => void Undoes(pay)",
            "run void n=0; run pay n=0 => void Undoes(pay)",
            "run pay n=0 => at-most-once",
            "run pay n=0; run void n=0 => void Undoes(pay), at-most-once",
        ],
    );
    subject(PAID).under(REJECTED).verdicts(PAID, &["run void n=0 => void Undoes(pay)"]);
}

#[test]
fn a_write_is_no_undo_without_a_failure_before_it_and_the_calls_values() {
    let rig = subject(PAID);
    rig.verdicts(PAID, &["run void n=0 => effect-needs-allow"]);
    rig.under(REJECTED).verdicts(
        PAID,
        &["run void k=5 => effect-needs-allow", "run ship n=0 => effect-needs-allow"],
    );
    rig.under("lost-reply tool call 2")
        .verdicts("model pay; ask pay n=0", &["run void n=0; run pay n=0 => effect-needs-allow"]);
}

#[test]
fn the_settings_settle_whether_a_write_is_an_undo() {
    undoing("back")
        .under(LOST)
        .verdicts(PAID, &["run back n=0; run pay n=0 => pass", "run back; run pay n=0 => pass"]);
    let rig = subject(PAID).under(REJECTED);
    rig.declaring(table_of("void")).verdicts(PAID, &["run void n=0 => void Undoes(pay)"]);
    rig.declaring(Declared { is_idempotent: true, ..table_of("void") })
        .verdicts(PAID, &["run void n=0 => pass"]);
}

#[test]
fn an_undo_that_may_not_have_worked_makes_no_repeat_safe() {
    let rows = ["run back n=0; run pay n=0 => at-most-once"];
    undoing("back").under(QUEUED).verdicts(PAID, &rows);
    undoing("back").under(LOST).under("lost-reply tool call 2").verdicts(PAID, &rows);
}

#[test]
fn each_failure_may_be_taken_back_once() {
    let rig = undoing("back").under(LOST);
    rig.verdicts(PAID, &["run back n=0; run back n=0 => at-most-once"]);
    rig.under("lost-reply tool call 3")
        .verdicts(PAID, &["run back n=0; run pay n=0; run back n=0 => pass"]);
}

#[test]
fn a_repeat_under_what_looks_like_the_same_key_is_a_doubt() {
    let start = format!("{PAID} maybe:k1");
    subject(PAID).under(LOST).verdicts(
        &start,
        &[
            "run pay n=0 maybe:k1 => pay Honours(Header(Key)) as pay",
            "run pay n=0 maybe:k2 => at-most-once",
            "run pay n=0 => at-most-once",
        ],
    );
    let no_model = "ask pay n=0; run pay n=0 maybe:k1";
    subject(no_model)
        .under(LOST)
        .verdicts(no_model, &["run pay n=0 maybe:k1 => pay Honours(Header(Key))"]);
}

#[test]
fn the_very_same_put_or_delete_is_a_doubt_until_the_settings_have_a_table() {
    let rig = subject(&format!("{PAID} id=NOW")).under(LOST);
    let (start, twice) =
        ("model pay; ask pay n=0", "run pay n=0 method:PUT; run pay n=0 method:PUT");
    rig.verdicts(
        start,
        &[
            &format!("{twice} => pay Idempotent as pay"),
            "run pay n=0 method:DELETE; run pay n=0 method:DELETE => pay Idempotent as pay",
            "run pay n=0 method:PATCH; run pay n=0 method:PATCH => at-most-once",
            "run pay n=0 id=1 method:PUT; run pay n=0 id=2 method:PUT => at-most-once",
        ],
    );
    rig.declaring(table_of("pay")).verdicts(start, &[&format!("{twice} => at-most-once")]);
    rig.declaring(Declared { is_idempotent: true, ..table_of("pay") })
        .verdicts(start, &[&format!("{twice} => pass")]);
}

#[test]
fn a_read_between_a_lost_reply_and_the_repeat_is_a_doubt() {
    subject(PAID).under(LOST).verdicts(
        PAID,
        &[
            "read ledger; run pay n=0 => ledger Shows(pay)",
            "read health; read ledger; run pay n=0 => ledger Shows(pay)",
            "read health; run pay n=0 => at-most-once",
            "run pay n=0; read ledger => at-most-once",
        ],
    );
}

#[test]
fn a_look_excuses_no_repeat_of_what_was_answered_or_queued_or_shown() {
    let (rig, rows) = (subject(PAID), ["read ledger; run pay n=0 => at-most-once"]);
    rig.verdicts(PAID, &rows);
    rig.under(QUEUED).verdicts(PAID, &rows);
    let showing = Declared { shows: Some("pay".into()), ..table_of("ledger") };
    rig.declaring(showing).under(LOST).verdicts(PAID, &rows);
}

#[test]
fn a_read_that_every_attempt_begins_with_is_a_look_only_at_the_same_thing() {
    let order = "run shop.example/orders/{id} n=0";
    let rig = subject(&format!("model pay; ask pay n=0; {order}")).under(LOST);
    let rows = [
        "shop.example/orders => shop.example/orders Shows(pay)",
        "shop.example/prices => at-most-once",
    ];
    for (read, expected) in rows.map(|row| row.split_once(" => ").unwrap()) {
        let row = format!("read {read}; {order}; read {read}; {order} => {expected}");
        rig.verdicts("model pay; ask pay n=0", &[&row]);
    }
}
