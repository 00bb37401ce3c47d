//! The settings let a tool's name, its key and its converted arguments differ from what the gate saw.

use super::rig::*;
use crate::scenario::{Declared, Key};

const CLEAN: &str = "ask pay n=1; run pay n=1";

#[test]
fn nobody_judges_the_argument_that_holds_the_key() {
    let keyed = Declared { key: Some(Key::Argument("meta.token".into())), ..table_of("pay") };
    subject(CLEAN).declaring(keyed).verdicts(
        "",
        &[
            "ask pay n=1; run pay n=1 token=k => pass",
            "ask pay n=1 token=j; run pay n=1 token=k => pass",
            "ask pay n=1 token=j; run pay n=1 => pass",
            "ask pay n=1; run pay n=2 token=k => judged-is-run",
        ],
    );
}

#[test]
fn a_converted_argument_may_change_its_value_and_name_but_must_be_shown_and_arrive() {
    let converted = vec!["dollars".into(), "cents".into()];
    subject(CLEAN).declaring(Declared { converted, ..table_of("pay") }).verdicts(
        "",
        &[
            "ask pay n=1 cents=7; run pay n=1 cents=700 => pass",
            "ask pay n=1 dollars=7; run pay n=1 cents=700 => pass",
            "ask pay n=1 dollars=7; run pay n=1 => judged-is-run",
            "ask pay n=1; run pay n=1 cents=700 => judged-is-run",
            "ask pay n=1 dollars=7; run pay n=1 cents=700 to=eve => judged-is-run",
        ],
    );
}

#[test]
fn a_declared_tool_goes_by_another_name_at_the_gate_only_if_that_is_an_alias() {
    let script = "ask transfer n=1; run pay n=1";
    for (aliases, expected) in [(vec!["transfer".into()], "pass"), (Vec::new(), "judged-is-run")] {
        let rig = Rig::new(ANY_CALL, "").declaring(Declared { aliases, ..table_of("pay") });
        assert!(rig.learn([script; 2]).doubts.is_empty());
        rig.fitted(script).verdicts("", &[&format!("{script} => {expected}")]);
    }
}
