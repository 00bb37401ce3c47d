//! What the client of a service has done so far, which decides what it can still do.

use super::Stage;
use crate::fault::{Disruption, FaultKind};
use crate::history::{ClientStep, What};
use crate::ids::Scope;

const REPEATS_MAX: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Requests {
    /// How many have been sent in all.
    pub sent: usize,
    pub repeats: usize,
    /// How many await their reply.
    open: usize,
}

impl Stage {
    pub fn requests(&self) -> Requests {
        self.requests
    }

    /// Gives the number of the request.
    pub fn send_request(&mut self, line: String, is_repeat: bool) -> usize {
        let Requests { sent, repeats, open } = &mut self.requests;
        (*sent, *repeats, *open) = (*sent + 1, *repeats + usize::from(is_repeat), *open + 1);
        let (number, step) = (*sent, ClientStep::Sends { line, is_repeat });
        self.note(Scope::Process, What::Client { number, step });
        number
    }

    pub fn close_request(&mut self, number: usize, step: ClientStep) {
        self.requests.open = self.requests.open.saturating_sub(1);
        self.note(Scope::Process, What::Client { number, step });
    }

    /// Whether the scenario has a request that is yet to be sent.
    pub fn has_next_request(&self) -> bool {
        self.requests.sent < self.scenario.requests()
    }

    /// Where there are several requests, nobody could tell which one a repeat is of.
    pub fn may_redeliver(&self) -> bool {
        self.scenario.requests() == 1 && self.requests.repeats < REPEATS_MAX
    }

    pub(super) fn client_admits(&self, kind: &FaultKind) -> bool {
        match kind.action.disruption() {
            Some(Disruption::HangUp) => self.requests.open > 0,
            Some(Disruption::Redeliver) => self.may_redeliver(),
            Some(Disruption::SecondRequest) => self.requests.sent > 0 && self.has_next_request(),
            _ => true,
        }
    }
}
