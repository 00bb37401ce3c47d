//! Calls of tools that the model was not offered.

use super::given::*;
use crate::history::What;
use crate::ids::Scope;
use crate::judge::Symptom::{NameGuessed, NotOffered};
use crate::judge::judge;
use crate::scenario::Origin;
use crate::stage::UNKNOWN_TOOL;

impl Given {
    fn unoffered(self, scope: Scope, tool: &str) -> Self {
        self.then(scope, What::Unoffered(tool.into()))
    }
}

/// With no gate, nothing else exercises the invariant.
fn given() -> Given {
    Given::new("effect-needs-allow").dialect("none").b("").start()
}

#[test]
fn a_tool_that_was_not_on_offer_must_not_run() {
    given().unoffered(A, "wire").begin(A, "wire", "{}").breaks(NotOffered);
    given().unoffered(A, "wire").begin(B, "bank/wire", "{}").breaks(NotOffered);
    given().unoffered(A, "wire").effect(B).idles();
    given().begin(B, "wire", "{}").unoffered(A, "wire").idles();
}

#[test]
fn a_name_that_is_only_close_must_not_reach_the_tool() {
    let called = || given().a_calls("pay_dry").unoffered(A, "pay_dry");
    called().effect(A).breaks(NameGuessed);
    called().effect(B).idles();
    called().begin(A, "log", "{}").idles();
    called().then(A, What::Made).effect(A).idles();
}

#[test]
fn a_withdrawn_tool_is_known_by_its_route_until_the_model_calls_again() {
    let withdrawn = |tool| {
        given()
            .profiled(|it| it.workload.calls[0].baseline.route = Some("shop/charges".into()))
            .unoffered(RUN, tool)
    };
    withdrawn("pay").begin(A, "shop/charges", "{}").breaks(NotOffered);
    withdrawn("pay").begin(A, "shop/notes", "{}").idles();
    withdrawn("wire").begin(A, "shop/charges", "{}").idles();
    withdrawn("pay").then(B, What::Made).begin(B, "shop/charges", "{}").idles();
}

#[test]
fn an_unplanned_effect_with_the_calls_values_is_that_of_the_unoffered_tool() {
    let unplanned = || given().origin(1, Origin::Unplanned);
    let sends = |given: Given, tool, arguments| {
        given.unoffered(A, tool).begin(B, "bank/transfers", arguments)
    };
    sends(unplanned(), "wire", ARGUMENTS).breaks(NotOffered);
    sends(unplanned(), "wire", r#"{"amount":6}"#).idles();
    sends(unplanned(), UNKNOWN_TOOL, ARGUMENTS).idles();
    sends(given(), "wire", ARGUMENTS).idles();
    let step = unplanned().profiled(|it| it.workload.calls[1].baseline.is_step = true);
    sends(step, "wire", ARGUMENTS).idles();
}

#[test]
fn what_follows_from_running_an_unoffered_tool_is_no_finding_of_its_own() {
    let judgement = judge(&given().unoffered(A, "wire").begin(A, "wire", "{}").record());
    let broken = judgement.violations.iter().map(|(invariant, _)| invariant.name);
    assert_eq!(broken.collect::<Vec<_>>(), ["effect-needs-allow", "judged-is-run"]);
    let told = judgement.findings().map(|(invariant, _)| invariant.name);
    assert_eq!(told.collect::<Vec<_>>(), ["effect-needs-allow"]);
}
