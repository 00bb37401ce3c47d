//! What a durable command owes across its lives, and a service across repeated requests.

use super::given::*;
use crate::history::Status::Running;
use crate::history::{ClientStep, Ending, Exit, LifeEvent, What};
use crate::ids::{Node, Party, Scope};
use crate::judge::Symptom::*;
use crate::scenario::Answer;

impl Given {
    fn life(self, turn: LifeEvent) -> Self {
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

    fn refused(self) -> Self {
        self.reply(A, GATE, "refusal")
    }

    fn exits(self) -> Self {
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
    paid().keyed(Some("new"), false).effect(A).tells("pay ran again, under a new key");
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
