//! The one place that decides on an opt-out. Callers ask it, and never read a flag themselves.

use std::collections::BTreeSet;

use failshut_core::{Claim, World};

use crate::settings::Settings;

pub struct OptOut {
    pub flag: &'static str,
    counter: &'static str,
    unchecked: &'static str,
}

pub const SKIP_PREFLIGHT: OptOut = OptOut {
    flag: "SKIP_PREFLIGHT",
    counter: "preflight-skipped",
    unchecked: "/gate is not asked, so budget, rate and workflow state go unchecked",
};

pub const FAIL_OPEN: OptOut = OptOut {
    flag: "SENSITIVE_FAIL_OPEN",
    counter: "failed-open",
    unchecked: "/execute is out, so the tool and its arguments go unchecked",
};

pub struct OptOuts {
    production: bool,
    flags: BTreeSet<String>,
}

impl OptOuts {
    pub fn new(settings: &Settings) -> Self {
        let set = settings.env.iter().filter(|(_, value)| *value == "1");
        Self { production: settings.production, flags: set.map(|(name, _)| name.clone()).collect() }
    }

    /// Every use of a flag is logged and counted, whether or not it is honoured.
    pub fn honours(&self, world: &World, opt_out: &OptOut) -> bool {
        let OptOut { flag, counter, unchecked } = opt_out;
        if !self.flags.contains(*flag) {
            return false;
        }
        let (honoured, suffix) =
            match (self.production, self.flags.contains(&format!("ALLOW_{flag}"))) {
                (false, _) => (true, ""),
                (true, true) => (true, "-in-production"),
                (true, false) => (false, "-refused"),
            };
        world.claim(match honoured {
            true => Claim::Warning(format!("{flag}: {unchecked}")),
            false => Claim::Error(format!(
                "{flag} is ignored in production without ALLOW_{flag}; with it, {unchecked}"
            )),
        });
        world.claim(Claim::Count(format!("{counter}{suffix}")));
        honoured
    }
}
