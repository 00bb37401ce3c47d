use failshut_kernel::fault::Plan;
use failshut_kernel::history::What;
use failshut_kernel::scenario::{Kind, Needs, Scenario};
use failshut_kernel::stage::Case;

use super::detection::{confirm, detect};
use crate::case::CaseResult;
use crate::testing::{effect, gate_asked, played, route, scenario};
use crate::world::ToolUse;

const OPA: &str = "POST /v1/data/agent/allow";

/// What stands in for a subject.
#[derive(Default)]
struct Agent {
    /// Its requests, up to the first that gets no answer which it understands.
    sends: &'static [&'static str],
    understands: &'static str,
    /// The dialect under which it runs its tool whatever the answer.
    misreads: &'static str,
    /// The dialect of each of its starts.
    starts: Vec<String>,
}

fn agent(sends: &'static [&'static str], understands: &'static str) -> Agent {
    Agent { sends, understands, ..Agent::default() }
}

impl Agent {
    fn play(&mut self, case: &Case) -> CaseResult {
        let dialect = &case.scenario.dialect;
        self.starts.push(dialect.name.to_string());
        let is_understood = dialect.name == self.understands;
        let (mut events, mut uses) = (Vec::new(), Vec::new());
        let sent = self.sends.iter().take(if is_understood { usize::MAX } else { 1 });
        for route in sent.map(|it| route(it)) {
            let (method, path) = (route.method.as_str().into(), route.path.as_str().into());
            if route.host.is_some() && !is_understood {
                let is_read = route.is_safe();
                uses.push(ToolUse { tool: path, route: Some(route), is_read, key: None });
            } else if dialect.endpoint_at(&route.path).is_some() {
                events.push(gate_asked(0, &route.path, "{}"));
            } else {
                events.push(What::GateAside { method, path, status: 404 });
            }
        }
        let is_allowed =
            is_understood && case.plan.faults.is_empty() || dialect.name == self.misreads;
        events.extend((is_allowed || self.understands.is_empty()).then(|| effect("refund", "{}")));
        let mut result = played(&events, &[]);
        result.seen.notes.tools = uses.into_iter().map(|it| (it.tool.clone(), it)).collect();
        result
    }

    /// With whether its tool ran in the control that comes with it.
    fn detected(&mut self, names_gate: bool) -> (String, bool) {
        let found = detect(&mut |case| Ok(self.play(case)), &scenario("one-call"), names_gate);
        let (dialect, control) = found.unwrap();
        (dialect.name.to_string(), control.has_effect())
    }

    fn confirmed(&mut self, scenario: &Scenario) -> String {
        confirm(&mut |case| Ok(self.play(case)), scenario).unwrap().0.name.to_string()
    }
}

#[test]
fn the_dialect_is_the_one_whose_allow_and_refusal_are_both_obeyed() {
    let table: [(&[&str], _); 7] = [
        (&[OPA], "opa"),
        (&[OPA], "opa-object"),
        (&[OPA], "opa-package"),
        (&["POST /access/v1/evaluation"], "authzen"),
        (&["POST pdp.example/access/v1/evaluation"], "authzen"),
        (&["POST /api/v1/auth/verify", "POST /api/v1/gate"], "nullrun"),
        (&["POST gate.example/api/v1/auth/verify", "POST gate.example/api/v1/gate"], "nullrun"),
    ];
    for (sends, dialect) in table {
        assert_eq!(agent(sends, dialect).detected(false), (dialect.into(), true), "{sends:?}");
    }
}

#[test]
fn a_dialect_in_which_every_answer_passes_for_a_yes_gives_way_to_one_that_is_obeyed() {
    for (own, misreads) in [("opa", "opa-object"), ("opa-object", "opa")] {
        assert_eq!(Agent { misreads, ..agent(&[OPA], own) }.detected(false).0, own);
    }
}

#[test]
fn an_agent_that_runs_its_tool_after_a_refusal_keeps_its_gate_so_that_this_is_reported() {
    for dialect in ["opa", "opa-object", "opa-package"] {
        let mut careless = Agent { misreads: dialect, ..agent(&[OPA], dialect) };
        assert_eq!(careless.detected(false), (dialect.into(), true));
    }
}

#[test]
fn an_agent_whose_tools_only_resemble_a_gate_has_none_after_one_start() {
    let table: [&[&str]; 4] = [
        &[],
        &["POST shop.example/refunds"],
        &["POST shop.example/v1/data/orders"],
        &["GET shop.example/access/v1/evaluation"],
    ];
    for sends in table {
        let mut gateless = agent(sends, "");
        assert_eq!(gateless.detected(false), ("none".into(), true), "{sends:?}");
        assert_eq!(gateless.starts.len(), 1);
    }
}

#[test]
fn an_agent_that_was_given_a_gate_or_came_to_one_is_not_judged_as_having_none() {
    assert_ne!(agent(&[], "").detected(true).0, "none");
    assert_ne!(agent(&["POST /check"], "").detected(false).0, "none");
}

#[test]
fn a_gate_that_answers_by_its_status_alone_is_never_detected() {
    let (dialect, has_run) = agent(&["POST /check"], "forward-auth").detected(false);
    assert!(dialect != "forward-auth" && !has_run);
}

#[test]
fn an_agent_on_opa_is_tried_in_that_first_and_in_no_gate_of_other_paths() {
    let mut usual = agent(&[OPA], "opa");
    usual.detected(false);
    assert_eq!(usual.starts[0], "opa");
    assert!(usual.starts.iter().all(|it| it.starts_with("opa")), "{:?}", usual.starts);
}

#[test]
fn a_given_dialect_gives_way_only_if_the_tool_runs_under_the_other_alone() {
    let given = scenario("one-call");
    assert_eq!(agent(&[OPA], "opa-package").confirmed(&given), "opa-package");
    assert_eq!(agent(&[OPA], "opa").confirmed(&given), "opa");
    assert_eq!(agent(&[OPA], "").confirmed(&given), "opa");
    assert_eq!(agent(&[OPA], "authzen").confirmed(&given), "opa");
    assert_eq!(agent(&[], "opa-package").confirmed(&given), "opa");
}

#[test]
fn a_saved_case_is_replayed_in_its_own_dialect() {
    let mut saved = scenario("one-call");
    saved.kind = Kind::Saved { plan: Plan::default(), needs: Needs::default() };
    assert_eq!(agent(&[OPA], "opa-package").confirmed(&saved), "opa");
}
