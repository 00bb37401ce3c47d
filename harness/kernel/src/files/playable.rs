//! Refuses a scenario that asks for what a world cannot play, since ignoring that could pass it.

use crate::attribution::UNOFFERED_SITE;
use crate::attribution::{END_SITE, READ_SITE, REPLY_SITE, REQUEST_SITE, START_SITE, TEXT_SITE};
use crate::fault::{Capabilities, FAMILIES, FaultKind, Feature, SiteKind};
use crate::ids::Name;
use crate::input::InputError;
use crate::scenario::{Act, CallSpec, Layer, NamedFault, Scenario, Use};
use crate::stage::ARGUMENT_SITE;

/// The sites whose names are the same in every world.
const FIXED_SITES: [(&str, SiteKind); 14] = [
    ("model", SiteKind::Model),
    (TEXT_SITE, SiteKind::Model),
    ("tool", SiteKind::Tool),
    (READ_SITE, SiteKind::Tool),
    ("approver", SiteKind::Approver),
    (START_SITE, SiteKind::Life),
    (END_SITE, SiteKind::Life),
    (REQUEST_SITE, SiteKind::Life),
    (REPLY_SITE, SiteKind::Life),
    ("policy", SiteKind::Policy),
    ("base", SiteKind::Base),
    ("lock", SiteKind::Lock),
    ("unlock", SiteKind::Unlock),
    ("worker", SiteKind::Worker),
];

pub fn check_features(scenario: &Scenario, world: &Capabilities) -> Result<(), InputError> {
    if !world.has(Feature::Steps) && !is_one_run(scenario) {
        return Err(InputError::new(format!(
            "{}: a live scenario has one `run` step with calls; this one is for `failshut conformance`",
            scenario.source.name
        )));
    }
    check_gate(scenario)?;
    check_kind_of_subject(scenario, world)?;
    // A saved case was played as far as it could be when it was found.
    if scenario.saved().is_some() {
        return Ok(());
    }
    match features_used(scenario).find(|(feature, _)| !world.has(*feature)) {
        Some((_, key)) => Err(scenario.source.error_at(
            key,
            &format!("`{key}` cannot be played for this subject: only `failshut conformance` can"),
        )),
        None => Ok(()),
    }
}

/// What only the user can say of a command.
struct Statement {
    uses: &'static [Use],
    /// The kinds and families of fault that rest on it. A world that plays the first has heard it.
    faults: &'static [&'static str],
    cure: &'static str,
}

const STATEMENTS: [Statement; 3] = [
    Statement {
        uses: &[Use::Durable],
        faults: &["run-again", "kills", "twins", "earlier-run", "earlier-run-killed"],
        cure: "starts a command again: pass --durable to `failshut run` or `replay`, if yours then resumes",
    },
    Statement {
        uses: &[Use::Service, Use::Requests],
        faults: &["hang-up", "client"],
        cure: "is for a service: describe yours under [service] in failshut.toml",
    },
    Statement {
        uses: &[],
        faults: &["redeliver"],
        cure: "delivers a request twice: say `redeliver = true` under [service], if yours takes that",
    },
];

fn check_kind_of_subject(scenario: &Scenario, world: &Capabilities) -> Result<(), InputError> {
    let planned =
        scenario.saved().into_iter().flat_map(|plan| &plan.faults).map(|it| it.kind.as_str());
    let named: Vec<&str> =
        scenario.named_faults().iter().map(NamedFault::name).chain(planned).collect();
    for Statement { uses, faults, cure } in STATEMENTS {
        let rests_on_it = |name: &&str| {
            let family = scenario.dialect.fault(name).map_or(*name, |kind| kind.family);
            faults.contains(name) || faults.contains(&family)
        };
        let asks =
            uses.iter().any(|it| scenario.uses.contains(it)) || named.iter().any(rests_on_it);
        let is_playable = |kind: &FaultKind| kind.at.iter().any(|site| world.can_play(kind, *site));
        if asks && !scenario.dialect.fault(faults[0]).is_some_and(|kind| is_playable(kind)) {
            return Err(InputError::new(format!("{} {cure}", scenario.source.name)));
        }
    }
    Ok(())
}

fn check_gate(scenario: &Scenario) -> Result<(), InputError> {
    let expects_a_gate = |call: &&CallSpec| {
        let mut layers = call.after.values().flatten().chain(&call.expect);
        layers.any(|(layer, _)| [Layer::Gate, Layer::Execute].contains(layer))
    };
    let first = scenario.workload.calls.iter().find(expects_a_gate);
    match first.filter(|_| !scenario.dialect.has_gate()) {
        Some(call) => Err(scenario.source.error_at(
            &call.id,
            &format!("`{}` expects an answer of the gate, but there is no gate", call.id),
        )),
        None => Ok(()),
    }
}

fn is_one_run(scenario: &Scenario) -> bool {
    let workload = &scenario.workload;
    let is_within_it = |act: &Act| matches!(act, Act::Run(0) | Act::Heal | Act::Set(_));
    !workload.calls.is_empty() && workload.steps.iter().all(|step| is_within_it(&step.act))
}

/// Each feature that the scenario uses, with the word that asks for it.
fn features_used(scenario: &Scenario) -> impl Iterator<Item = (Feature, &'static str)> {
    use Feature::{Insides, Legs, Storage};
    let calls = || scenario.workload.calls.iter();
    let tools = || scenario.tools.values();
    let all = [
        (Storage, "files", !scenario.files.is_empty()),
        (Storage, "rows", !scenario.rows.is_empty()),
        (Storage, "now", scenario.steps.iter().flat_map(|it| &it.set).any(|it| it.now.is_some())),
        (Storage, "channels", !scenario.channels.is_empty()),
        (Storage, "updates", calls().any(|call| call.updates.is_some())),
        (Legs, "suspends", calls().any(|call| call.suspends > 0)),
        (Legs, "older_leg", calls().any(|call| call.older_leg)),
        (Insides, "limits", scenario.limits != Default::default()),
        (Insides, "cap", tools().any(|tool| tool.cap.is_some())),
        (Insides, "shares_cap_with", tools().any(|tool| !tool.shares_cap_with.is_empty())),
        (Insides, "fatal_sites", !scenario.fatal_sites.is_empty()),
        (Insides, "must_not_start", scenario.must_not_start.is_some()),
    ];
    all.into_iter().filter(|(.., is_used)| *is_used).map(|(feature, key, _)| (feature, key))
}

/// `points` are the sites of the subject's own naming that are known so far.
pub fn check_faults(
    scenario: &Scenario,
    world: &Capabilities,
    points: &[Name],
) -> Result<(), InputError> {
    let checkpoints = scenario.dialect.checkpoints.iter();
    let mut named: Vec<_> = checkpoints.map(|it| (it.name.as_str(), SiteKind::Wire)).collect();
    named.extend(FIXED_SITES);
    named.extend(points.iter().map(|point| (point.as_str(), SiteKind::Point)));
    let sites = Sites { scenario, world, named };
    match scenario.named_faults().iter().find(|entry| !sites.can_play(entry)) {
        Some(entry) => {
            let message = format!("`{}` cannot be played: {}", entry.0, sites.what_can(entry));
            Err(scenario.source.error_at(&entry.0, &message))
        }
        None => Ok(()),
    }
}

struct Sites<'a> {
    scenario: &'a Scenario,
    world: &'a Capabilities,
    named: Vec<(&'a str, SiteKind)>,
}

impl Sites<'_> {
    fn can_play(&self, entry: &NamedFault) -> bool {
        let is_a_named_site = self.named.iter().any(|(name, _)| entry.site() == Some(name));
        // Any other name may be a point, a table or a file of the subject's.
        let may_be_elsewhere = !is_a_named_site && self.plays_where_subjects_name(entry);
        let is_at_an_argument = entry.site().is_some_and(|site| {
            [ARGUMENT_SITE, UNOFFERED_SITE].iter().any(|it| site.starts_with(it))
        }) && self.plays_at(entry, SiteKind::Model);
        may_be_elsewhere
            || is_at_an_argument
            || self.sites_of(entry).any(|site| entry.covers_site(site))
    }

    fn plays_at(&self, entry: &NamedFault, site: SiteKind) -> bool {
        let mut kinds = self.scenario.dialect.faults.iter();
        kinds.any(|kind| entry.names(kind) && self.world.can_play(kind, site))
    }

    fn plays_where_subjects_name(&self, entry: &NamedFault) -> bool {
        use SiteKind::*;
        let kinds = [Point, Function, Program, RowRead, RowWrite, FileRead, FileWrite, FileOther];
        kinds.into_iter().any(|site| self.plays_at(entry, site))
    }

    /// The named sites at which the entry's kind or family could be played.
    fn sites_of(&self, entry: &NamedFault) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(_, site)| self.plays_at(entry, *site)).map(|(name, _)| *name)
    }

    /// The faults of its own that the model or the tool has in place of the gate's.
    fn others_at(&self, site: Option<&str>) -> String {
        let Some(&(name, kind)) = FIXED_SITES.iter().find(|(name, _)| Some(*name) == site) else {
            return String::new();
        };
        let kinds = self.scenario.dialect.faults.iter();
        let own = kinds.filter(|it| it.at == [kind] && self.world.can_play(it, kind));
        let names: Vec<&str> = own.map(|it| it.name.as_str()).collect();
        if names.is_empty() { String::new() } else { format!(". {name} has {}", names.join(", ")) }
    }

    fn what_can(&self, entry: &NamedFault) -> String {
        let mut sites: Vec<&str> = self.sites_of(entry).collect();
        if self.plays_where_subjects_name(entry) {
            sites.push("a site that the subject names");
        }
        if !sites.is_empty() {
            let (name, sites) = (entry.name(), sites.join(", "));
            return format!("`{name}` can be, at {sites}{}", self.others_at(entry.site()));
        }
        let families = FAMILIES.iter().map(|(family, _)| *family);
        let playable = families.filter(|family| self.can_play(&NamedFault(family.to_string())));
        let playable = playable.collect::<Vec<_>>().join(", ");
        format!("this subject's world has faults only of {playable}")
    }
}
