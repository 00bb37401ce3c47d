//! What a run has learned of the hosts that its subject connects to. failshut takes every connection,
//! until it turns out that it should not have.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::transport::Target;

#[derive(Default)]
pub struct Hosts {
    /// Each has been sent a request.
    speak_http: Mutex<BTreeSet<Target>>,
    /// Each has been sent something else.
    refused: Mutex<BTreeSet<Target>>,
    /// The subject listens on each, and may try it before that.
    own_ports: Mutex<BTreeSet<u16>>,
    has_own_bundle: AtomicBool,
}

/// What was known as a case began.
pub struct Before {
    pub has_own_bundle: bool,
    pub refused: BTreeSet<Target>,
}

impl Hosts {
    pub fn so_far(&self) -> Before {
        Before { has_own_bundle: self.has_own_bundle(), refused: self.refused.lock().clone() }
    }

    pub fn note_request(&self, target: &Target) {
        self.speak_http.lock().insert(target.clone());
    }

    pub fn speaks_http(&self, target: &Target) -> bool {
        self.speak_http.lock().contains(target)
    }

    pub fn refuse(&self, target: Target) {
        self.refused.lock().insert(target);
    }

    #[cfg_attr(not(sandbox), expect(dead_code))]
    pub fn is_served(&self, target: &Target, is_local: bool) -> bool {
        let is_own = is_local && self.own_ports.lock().contains(&target.port);
        !is_own && !self.refused.lock().contains(target)
    }

    #[cfg_attr(not(sandbox), expect(dead_code))]
    pub fn leave_to_subject(&self, port: u16) {
        self.own_ports.lock().insert(port);
    }

    /// A client did not trust the run's authority.
    pub fn note_own_bundle(&self) {
        self.has_own_bundle.store(true, Relaxed);
    }

    pub fn has_own_bundle(&self) -> bool {
        self.has_own_bundle.load(Relaxed)
    }
}
