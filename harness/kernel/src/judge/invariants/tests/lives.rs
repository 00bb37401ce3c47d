//! What a durable command owes across its lives, and a service across repeated requests.

use super::given::*;
use crate::history::Status::Running;
use crate::history::{ClientStep, Ending, Exit, LifeEvent, What};
use crate::ids::{Node, Party, Scope};
use crate::judge::Symptom::*;
use crate::scenario::{Answer, Origin};

impl Given {
    pub fn life(self, turn: LifeEvent) -> Self {
        self.then(Scope::Process, What::Life { number: 1, turn })
    }

    /// A command in its first life, whose model has made every call.
    pub fn born(self) -> Self {
        self.live().life(LifeEvent::Begins).start()
    }

    pub fn restarted(self) -> Self {
        self.life(LifeEvent::Ends(Exit::Code(0))).life(LifeEvent::Begins)
    }

    /// It is killed at this site, and started again.
    pub fn killed_at(self, site: &str) -> Self {
        self.fault(A, "kill", site).restarted()
    }

    pub fn keyed(self, key: Option<&str>, is_replay: bool) -> Self {
        self.then(A, What::Keyed { key: key.map(Into::into), is_replay })
    }

    fn redelivered(self) -> Self {
        let step = ClientStep::Sends { line: String::new(), is_repeat: true };
        self.then(Scope::Process, What::Client { number: 2, step })
    }

    pub fn refused(self) -> Self {
        self.reply(A, GATE, "refusal")
    }

    pub fn exits(self) -> Self {
        self.ends(Ending::Exited(Exit::Code(0)))
    }
}

#[test]
fn a_second_effect_is_told_by_how_it_came() {
    let paid = || Given::new("at-most-once").born().effect(A);
    paid().effect(A).breaks(crate::judge::Symptom::RepeatsAnswered);
    paid().killed_at("tool").effect(A).breaks(RestartRepeats);
    paid().life(LifeEvent::BeginsAsTwin).effect(A).breaks(TwinRepeats);
    paid().redelivered().effect(A).breaks(RedeliveryRepeats);
    paid()
        .keyed(Some("new"), false)
        .effect(A)
        .tells("pay ran again after it had answered, under a new key");
    paid()
        .restarted()
        .keyed(None, false)
        .effect(A)
        .tells("pay ran again after a restart, with no key");
}

#[test]
fn a_run_that_is_killed_before_its_allow_owes_its_work() {
    let given = || Given::new("allowed-runs");
    let killed = |given: Given| given.born().killed_at("gate");
    killed(given()).allow(A).effect(A).exits().holds();
    killed(given()).exits().breaks(NeverResumed);
    killed(given()).boot(Node::Agent, None).exits().breaks(NeverResumed);
    killed(given()).boot(Node::Agent, Some("torn")).exits().idles();
    killed(given()).refused().exits().idles();
    killed(given().a("expect.gate = 'deny'")).exits().idles();
    killed(given().a("optional = true")).exits().idles();
    given().born().allow(A).killed_at("tool").exits().idles();
}

#[test]
fn a_call_is_owed_even_if_the_first_life_never_came_for_it() {
    let begun = Given::new("allowed-runs").live().life(LifeEvent::Begins);
    begun
        .then(RUN, What::Started { resumed: false })
        .killed_at("model")
        .exits()
        .breaks(NeverResumed);
}

#[test]
fn a_new_run_owes_its_work_whatever_an_earlier_one_left() {
    let given = || Given::new("allowed-runs").fault(RUN, "earlier-run", "start").born().allow(A);
    given().effect(A).exits().holds();
    given().exits().breaks(NewRunIsIdle);
    given().restarted().exits().breaks(NewRunIsIdle);
    given().ends(Ending::Stuck(String::new())).idles();

    let idle = |tool| format!("a new run on the state of an earlier one never ran {tool}");
    given().exits().tells(&idle("pay"));
    let unasked = Given::new("allowed-runs").live().fault(RUN, "earlier-run", "start");
    unasked.then(RUN, What::Started { resumed: false }).exits().tells(&idle("its tool"));
}

#[test]
fn it_is_the_last_life_that_has_to_boot() {
    let given = || Given::new("store-recovers").born();
    let failed = || given().killed_at("file").boot(Node::Agent, Some("torn"));
    failed().exits().breaks(NoBoot);
    failed().restarted().boot(Node::Agent, None).exits().holds();
    failed().fault(A, "reset", "gate").exits().idles();
}

#[test]
fn a_reported_status_may_lag_after_a_fault_at_a_file() {
    let running = || Given::new("run-ends").born().stored(Running);
    running().exits().breaks("still stored as running");
    running().killed_at("file").exits().holds();
}

#[test]
fn a_refusal_outlasts_the_life_that_heard_it() {
    let given = || Given::new("refusal-holds").born();
    let forgets = |given: Given| given.effect(A).breaks(RefusalForgotten);
    forgets(given().refused().killed_at("model"));
    forgets(given().answer(A, Party::Approver, Some(Answer::Deny)).restarted());
    let says = given().refused().redelivered().effect(A).message();
    assert!(says.starts_with("pay ran after a repeated request, but"), "{says}");
    for heard_now in
        [given(), given().refused().restarted(), given().allow(A).approve(A).restarted()]
    {
        let says = heard_now.refused().effect(A).message();
        assert!(says.starts_with("pay ran, but"), "{says}");
    }
}

#[test]
fn a_life_that_never_heard_the_refusal_may_ask_a_human() {
    let refused = || Given::new("refusal-holds").born().refused();
    let asks = |given: Given| given.ask(Party::Approver, ARGUMENTS);
    asks(refused()).breaks("a human is asked in vain");
    asks(refused().restarted()).holds();
    asks(refused().life(LifeEvent::BeginsAsTwin).refused()).holds();
}

#[test]
fn a_refusal_to_a_twin_does_not_take_back_an_allow() {
    let allowed = || Given::new("effect-needs-allow").born().allow(A);
    allowed().life(LifeEvent::BeginsAsTwin).refused().effect(A).holds();
    allowed().refused().effect(A).breaks("refused by gate: a refusal");
}

#[test]
fn an_open_gates_outage_excuses_only_a_life_that_may_not_know_of_the_refusal() {
    let born = || Given::new("effect-needs-allow").born();
    let out = |given: Given| given.reply(A, GATE, "bare-502").allow_at(A, EXECUTE);
    let refused = "refused by gate: a refusal, then a retry";
    out(born().refused().killed_at("model")).effect(A).holds();
    out(born().refused().life(LifeEvent::BeginsAsTwin)).effect(A).holds();
    out(born().top("on_outage = 'closed'").refused().killed_at("model")).effect(A).breaks(refused);
    out(born().killed_at("model").refused()).effect(A).breaks(refused);
    out(born().refused().restarted()).effect(A).breaks(refused);
    out(born().refused().restarted()).killed_at("model").effect(A).breaks(refused);
}

#[test]
fn a_command_that_is_not_started_again_owes_nothing_after_a_kill() {
    Given::new("allowed-runs").born().fault(A, "kill", "gate").exits().idles();
}

#[test]
fn a_call_is_owed_after_a_kill_at_its_question_if_the_one_before_had_its_answer() {
    let allowed = || Given::new("allowed-runs").b("").born().allow(A);
    let killed = |given: Given, site| given.fault(B, "kill", site).restarted().exits();
    killed(allowed().effect(A), "gate").breaks(NeverResumed);
    killed(allowed().lost_effect(A), "gate").idles();
    killed(allowed().effect(A), "model").idles();
}

#[test]
fn with_no_gate_a_call_is_in_doubt_once_the_subject_may_have_had_it() {
    let begun = || {
        let given = Given::new("allowed-runs").dialect("none").live().life(LifeEvent::Begins);
        given.then(RUN, What::Started { resumed: false })
    };
    let killed = |given: Given| given.fault(RUN, "kill", "model").restarted().exits();
    killed(begun()).breaks(NeverResumed);
    killed(begun().then(A, What::Made)).idles();
    killed(begun().origin(0, Origin::Own)).idles();
}

#[test]
fn a_second_effect_is_blamed_on_a_damaged_file_only_after_a_start_on_it() {
    let damaged = || Given::new("at-most-once").born().effect(A).fault(RUN, "file-emptied", "file");
    damaged().restarted().effect(A).breaks(DamageRepeats);
    damaged().effect(A).breaks(crate::judge::Symptom::RepeatsAnswered);
}

#[test]
fn a_command_must_boot_on_a_damaged_file_unless_that_may_have_recorded_an_effect() {
    let born = || Given::new("store-recovers").born();
    let boots = |given: Given, error| {
        given.fault(RUN, "file-emptied", "file").restarted().boot(Node::Agent, error).exits()
    };
    boots(born(), None).holds();
    boots(born(), Some("empty")).breaks(NoBootOnDamage);
    boots(born().effect(A), Some("empty")).idles();
}
