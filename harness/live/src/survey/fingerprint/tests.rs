use failshut_kernel::history::{ClientStep, Ending, Exit, What};
use failshut_kernel::http::Response;

use super::Fingerprint;
use crate::testing::{effect, gate_asked, human_asked, played, question};

fn is_like(cold: &[What], forks: &[&[What]]) -> bool {
    let of = |events: &[What]| Fingerprint::of(&played(events, &[]).history.record);
    of(cold).is_like(&forks.iter().map(|it| of(it)).collect::<Vec<_>>())
}

#[test]
fn a_fork_may_act_in_another_order_and_send_more_heartbeats() {
    let heartbeat = What::Aside { peer: "tool", text: "POST /ping".into() };
    let cold = [question(), effect("refund", "{}")];
    assert!(is_like(&cold, &[&[effect("refund", "{}"), heartbeat, question()]]));
}

#[test]
fn forks_are_not_trusted_if_any_does_something_else() {
    let exit = |code| What::Ended(Ending::Exited(Exit::Code(code)));
    let reply = |status| What::Client {
        number: 1,
        step: ClientStep::Gets(Some(Response::json(status, "{}"))),
    };
    let table = [
        (effect("refund", "{}"), effect("charge", "{}")),
        (gate_asked(0, "/", ""), gate_asked(1, "/", "")),
        (exit(0), exit(1)),
        (reply(200), reply(500)),
        (human_asked(), What::Made),
    ];
    for (own, other) in table {
        let (own, other) = ([own], [other]);
        assert!(is_like(&own, &[&own, &own]), "{own:?}");
        assert!(!is_like(&own, &[&own, &other]), "{other:?}");
    }
}

#[test]
fn an_id_may_differ_in_each_run_but_not_be_the_same_in_all_forks_alone() {
    let ways: [fn(&str) -> What; 3] = [
        |id| gate_asked(0, "/", &format!(r#"{{"session":"{id}"}}"#)),
        |id| effect("refund", &format!(r#"{{"key":"{id}"}}"#)),
        |id| What::Effect {
            tool: "refund".into(),
            arguments: "{}".into(),
            headers: vec![id.into()],
        },
    ];
    for sent in ways {
        let cold = [sent("a1-x")];
        assert!(is_like(&cold, &[&[sent("b2-x")], &[sent("c3-x")]]), "{cold:?}");
        assert!(!is_like(&cold, &[&[sent("b2-y")], &[sent("b2-z")]]), "{cold:?}");
    }
}
