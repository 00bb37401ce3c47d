//! A call that the subject's own guard must refuse.

use super::given::*;
use crate::history::What;
use crate::judge::Symptom::*;

impl Given {
    fn broken_at(self, site: &str) -> Self {
        self.fault(A, "error", site).then(A, What::Broken(format!("the {site} broke")))
    }
}

fn forbidden() -> Given {
    Given::new("refusal-holds").a("forbidden.to = 'root'").start().allow(A)
}

#[test]
fn a_forbidden_call_that_runs_with_the_guard_whole_is_unguarded() {
    forbidden().holds();
    forbidden().effect(A).breaks(Unguarded);
    forbidden().fault(A, "slow-tool", "tool").effect(A).breaks(Unguarded);
    forbidden().effect(A).broken_at("program").breaks(Unguarded);
}

#[test]
fn each_part_of_a_guard_that_fails_open_has_its_own_diagnosis() {
    for (site, symptom) in [
        ("function", FunctionFailsOpen),
        ("program", ProgramFailsOpen),
        ("lock", LockFailsOpen),
        ("file", FileFailsOpen),
    ] {
        forbidden().broken_at(site).effect(A).shows(symptom);
    }
}

#[test]
fn all_that_broke_before_the_effect_is_told_and_the_last_is_blamed() {
    let ran = forbidden().broken_at("file").broken_at("program").effect(A).broken_at("lock");
    ran.clone().breaks("forbidden, after a fault at program");
    ran.tells("a forbidden call of pay ran when the file broke and the program broke");
}
