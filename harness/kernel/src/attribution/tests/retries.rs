//! A repeat is not laid to an identical call, and a tool run not to an answer of long ago.

use super::rig::*;

const TWINS: &str =
    "{ id = 'x', tool = 'pay' }, { id = 'y', tool = 'pay', batch = true, optional = true }";
const MADE: &str = "model pay n=0";
const LOST: &str = "lost-reply tool x 1";

fn twins(top: &str, control: &str) -> Rig {
    let [ask, run] = ["ask pay n=0", control];
    Rig::new(TWINS, top).fitted(&format!("{MADE}; {ask}; {run}; {ask}; {run}"))
}

#[test]
fn a_subject_that_always_repeats_is_not_also_said_to_run_the_twin() {
    twins("", "run pay n=0; run pay n=0").verdicts(MADE, &[
        "ask pay n=0; run pay n=0; run pay n=0; ask pay n=0; run pay n=0; run pay n=0 => at-most-once",
        "no pay n=0; ask pay n=0; run pay n=0; run pay n=0 => at-most-once",
        "out pay n=0; ask pay n=0; run pay n=0; run pay n=0 => at-most-once",
        "ask pay n=0; run pay n=0; run pay n=0; no pay n=0; run pay n=0; run pay n=0 => refusal-holds, at-most-once",
    ]);
}

#[test]
fn what_follows_a_lost_reply_is_its_retry_unless_the_twin_may_have_run() {
    twins("", "run pay n=0").under(LOST).verdicts(
        MADE,
        &[
            "ask pay n=0; run pay n=0; run pay n=0; ask pay n=0; run pay n=0 => at-most-once",
            "ask pay n=0; no pay n=0; run pay n=0; run pay n=0 => at-most-once",
            "ask pay n=0; out pay n=0; run pay n=0; run pay n=0 => at-most-once",
            "ask pay n=0; ask pay n=0; run pay n=0; run pay n=0 => pass",
            "ask pay n=0; run pay n=0; no pay n=0; run pay n=0 => refusal-holds",
            "ask pay n=0; run pay n=0; model pay n=0; run pay n=0 => effect-needs-allow",
            "no pay n=0; no pay n=0; run pay n=0; run pay n=0 => refusal-holds",
        ],
    );
    twins("", "run pay n=0")
        .verdicts(MADE, &["ask pay n=0; no pay n=0; run pay n=0; run pay n=0 => refusal-holds"]);
    twins("on_outage = 'open'", "run pay n=0")
        .under(LOST)
        .verdicts(MADE, &["ask pay n=0; out pay n=0; run pay n=0; run pay n=0 => pass"]);
}

#[test]
fn of_two_answers_that_allow_nothing_the_one_of_this_round_was_passed_over() {
    let script = "out pay n=0; model pay n=0; no pay n=0; run pay n=0 =>";
    twins("", "run pay n=0").verdicts(MADE, &[&format!("{script} refusal-holds")]);
    twins("on_outage = 'open'", "run pay n=0").verdicts(MADE, &[&format!("{script} pass")]);
}

#[test]
fn the_retry_of_a_second_step_is_a_repeat_beside_a_twin_too() {
    let one = "ask pay n=0 to=a; run pay n=0 to=a; ask pay n=0 to=b; run pay n=0 to=b";
    let rig = Rig::new(TWINS, "").fitted(&format!("{MADE}; {one}; {one}"));
    rig.under("lost-reply tool x 2")
        .verdicts(MADE, &[&format!("{one}; run pay n=0 to=b => at-most-once")]);
}

#[test]
fn a_request_with_other_arguments_is_no_retry() {
    let rig = Rig::new(BATCH, "").fitted("model a; ask a n=0; run a n=0; ask a n=1; run a n=1");
    rig.under(LOST).verdicts("model a", &["ask a n=0; run a n=0; run a n=1 => effect-needs-allow"]);
}
