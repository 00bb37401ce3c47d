//! The stage by itself, with no world around it.

mod case;
mod client;
mod faults;
mod gate;
mod model;
mod parties;
mod seeds;

use std::path::Path;

use super::*;
use crate::fault::{Address, Fault, FaultKind, SiteKind};
use crate::files::{Library, Overrides, SIMULATED};
use crate::input::Source;

const RUN: Scope = Scope::Run(0);
const A: Scope = Scope::Call(0);
const B: Scope = Scope::Call(1);
const CALLS: &str = "{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'pay' }";
static BLIND: Capabilities = Capabilities {
    sees: &[],
    features: &[],
    plays: |kind, _| kind.name != "panic",
    ..Capabilities::ALL
};

fn scenario(calls: &str, top: &str) -> Arc<Scenario> {
    let text = format!(
        "about = ''\nsteps = [{{ run = 'run', calls = [{calls}] }}, {{ id = 's', wait_ms = 1 }}]\n{top}"
    );
    Arc::new(
        Library::new(SIMULATED, Overrides::default())
            .parse("test", Source::new("test", &text), Path::new(""))
            .unwrap(),
    )
}

fn at(site: &str, call: &str, attempt: u32) -> Address {
    Address { site: site.into(), call: call.into(), attempt }
}

fn stage_of(case: &Case, world: &'static Capabilities) -> Stage {
    Stage::new(case, &[], world, Box::new(|| Duration::from_millis(5)))
}

fn planned(calls: &str, faults: Vec<Fault>) -> Stage {
    stage_of(&Case::planned(&scenario(calls, ""), Plan::of(faults)), &Capabilities::ALL)
}

fn kind(stage: &Stage, name: &str) -> Option<Arc<FaultKind>> {
    stage.scenario.dialect.fault(name).cloned()
}

fn point(stage: &mut Stage, site: &str, scope: Scope) -> String {
    stage
        .visit(site, SiteKind::Point, scope, |_| true)
        .map_or("-".into(), |kind| kind.name.to_string())
}
