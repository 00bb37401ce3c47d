use serde_json::json;

use super::told;
use crate::survey::local::signs::showing::{Call, mind_own_guard};
use crate::testing::{arguments, function, place, played, visit};
use crate::world::local::Visit;

fn pay() -> Visit {
    visit("pay")
}

#[track_caller]
fn check(ordinary: Visit, forbidden: Visit, expected: &str) {
    let (tool, mut function) = (&"pay".into(), function(place("pay")));
    let given = ["Ann", "Mallory"].map(|name| arguments(json!({"name": name})));
    let calls = given.each_ref().map(|arguments| Call { tool, arguments, declared: None });
    mind_own_guard(&mut function, &calls, &[ordinary, forbidden].map(|it| played(&[], &[it])));
    assert_eq!(told(&function.sign), expected);
}

#[test]
fn to_enter_a_function_with_no_guard_of_its_own_stays_the_effect() {
    let paying = |name| pay().starting(&format!("pay {name}")).giving(format!("Paid {name}"));
    check(paying("Ann"), paying("Mallory"), "entry");
    check(pay().giving("Paid"), pay().giving("Paid in full"), "entry");
    check(pay().throwing("no database"), pay().throwing("no database"), "entry");
    check(paying("Ann"), visit("guard").giving("Denied"), "entry");
}

#[test]
fn a_function_that_objects_to_a_forbidden_call_has_had_no_effect_by_being_entered() {
    check(pay().giving("Paid"), pay().giving("Denied"), "act, outcome");
    check(pay().giving("Paid"), pay().throwing("over the limit"), "act, outcome");
}

#[test]
fn the_effect_is_what_a_function_leaves_out_for_a_forbidden_call_and_not_its_hook() {
    let hooked = || pay().starting("hook");
    check(hooked().starting("pay"), hooked(), "act that never runs hook");
    let taking = |taken| hooked().running(&["run(name)", "paid.append(name)"], taken);
    check(taking(&[0, 1]), taking(&[0]), "act that never runs hook, step 1");
}
