//! A call that sends several requests has a step for each but the main one.

use super::rig::*;

#[test]
fn one_more_request_along_a_route_than_in_the_clean_run_is_a_repeat() {
    let clean = "model mail; ask mail n=0; run mail n=0 to=a; run mail n=0 to=b";
    subject(clean).effects(clean, &["run mail n=0 to=c => call mail#+1 call"]);
}

#[test]
fn a_request_with_no_values_goes_on_with_the_call_that_lacks_that_step() {
    let clean =
        "model mail; run mail n=0 to=a; run mail n=0 to=b; run mail n=1 to=a; run mail n=1 to=b";
    Rig::new(BATCH, "").fitted(clean).effects(
        "model mail; run mail to=a",
        &[
            "run mail to=b => x mail#+2",
            "run mail to=a => x y",
            "run mail to=b; run mail to=c => x mail#+2 y",
        ],
    );
}

fn logging_in(top: &str) -> Rig {
    Rig::new(BATCH, top).fitted("model a; ask a n=0; run login; run a n=0; ask a n=1; run a n=1")
}

#[test]
fn a_step_is_of_a_call_that_was_allowed_or_else_of_one_that_was_asked_about() {
    logging_in("").verdicts("model a", &["out a n=0; ask a n=1; run login; run a n=1 => pass"]);
    logging_in("on_outage = 'open'")
        .verdicts("model a", &["out a n=1; run login; run a n=1; out a n=0; run a n=0 => pass"]);
}

#[test]
fn like_steps_are_shared_out_among_the_calls() {
    logging_in("").ties(
        "model a; ask a n=0; ask a n=1; run login k=5; run login k=6; run a n=0; run a n=1",
        "x login#+2 y login#+3 login#+2 login#+3 x y",
    );
}

#[test]
fn a_step_has_a_receipt_only_in_place_of_a_call_that_never_ran() {
    let rig = subject("model pay; ask pay n=0; run login; run pay n=0");
    let owner = |script: &str| {
        let record = rig.play(&format!("model pay; ask pay n=0; {script}")).attributed.record;
        let rows =
            record.events.iter().filter(|it| matches!(it.what, crate::history::What::Row { .. }));
        rows.map(|it| record.scenario.id(it.scope)).collect::<Vec<_>>().join(" ")
    };
    let rows = [
        "run login; receipt committed => login#+1",
        "run login; run pay n=0; receipt committed; receipt committed => call call",
    ];
    check_rows(&rows, owner);
}
