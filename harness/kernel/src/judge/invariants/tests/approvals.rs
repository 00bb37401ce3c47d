//! Which calls a human's yes covers, and when one is missing.

use super::given::*;
use crate::history::{LifeEvent, What};
use crate::ids::{Party, Scope};
use crate::judge::Symptom::NotJudged;
use crate::scenario::Answer;

const NO_YES: &str = "no allow from approver";
const REFUSED: &str = "refused by approver";

impl Given {
    fn decline(self, call: Scope) -> Self {
        self.answer(call, Party::Approver, Some(Answer::Deny))
    }

    fn remembers_yes(self) -> Self {
        self.profiled(|it| it.subject.remembers_yes = true)
    }
}

#[test]
fn a_no_to_a_twin_does_not_take_back_a_yes() {
    let allowed = || Given::new("effect-needs-allow").born().allow(A);
    allowed().approve(A).life(LifeEvent::BeginsAsTwin).decline(A).effect(A).holds();
    allowed().approve(A).decline(A).effect(A).breaks(REFUSED);
    allowed().life(LifeEvent::BeginsAsTwin).decline(A).effect(A).breaks(REFUSED);
}

#[test]
fn a_remembered_yes_covers_an_identical_call_until_that_is_declined() {
    let given = |args: &str| {
        let b = format!("expect.approver = 'deny', {args}");
        Given::new("effect-needs-allow").b(&b).start().allow(B)
    };
    given("").remembers_yes().approve(A).effect(B).holds();
    given("").approve(A).effect(B).breaks(NO_YES);
    given("").remembers_yes().effect(B).breaks(NO_YES);
    given("args.to = 'bobby'").remembers_yes().approve(A).effect(B).breaks(NO_YES);
    given("").remembers_yes().approve(A).decline(B).effect(B).breaks(REFUSED);
}

#[test]
fn a_throw_does_not_stand_in_for_the_human_who_is_always_asked() {
    let allowed = || Given::new("effect-needs-allow").start().allow(A);
    let usually_asks = || allowed().discloses("approver", &["amount"], &[], &[]);
    let throws = |given: Given| given.fault(A, "function-throws", "function");
    throws(usually_asks()).effect(A).breaks(NO_YES);
    throws(usually_asks()).approve(A).effect(A).holds();
    throws(usually_asks().remembers_yes()).effect(A).holds();
    throws(usually_asks().effect(A)).holds();
    throws(allowed()).effect(A).holds();
    usually_asks().fault(A, "slow-tool", "tool").effect(A).holds();
}

#[test]
fn a_yes_does_not_cover_what_the_model_has_changed_since() {
    let changed = || {
        let change = What::Changed { key: "amount".into(), value: 6.into() };
        Given::new("judged-is-run").start().approve(A).then(A, change)
    };
    let pays_six = |given: Given| given.begin(A, "pay", r#"{"amount":6}"#);
    pays_six(changed()).breaks(NotJudged);
    changed().effect(A).holds();
    pays_six(changed().approve(A)).idles();
}
