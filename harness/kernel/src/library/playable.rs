//! Refuses a scenario that asks for what a world cannot play, since ignoring that could pass it.

use crate::capabilities::{Capabilities, Feature};
use crate::fault::{FAMILIES, SiteKind};
use crate::ids::Name;
use crate::input::InputError;
use crate::scenario::{Act, Answer, NamedFault, Scenario};

/// The sites whose names are the same in every world.
const FIXED_SITES: [(&str, SiteKind); 8] = [
    ("model", SiteKind::Model),
    ("tool", SiteKind::Tool),
    ("approver", SiteKind::Approver),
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
    // A saved case was played as far as it could be when it was found.
    if scenario.saved.is_some() {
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

fn is_one_run(scenario: &Scenario) -> bool {
    let workload = &scenario.workload;
    let is_within_it = |act: &Act| matches!(act, Act::Run(0) | Act::Heal | Act::Set(_));
    !workload.calls.is_empty() && workload.steps.iter().all(|step| is_within_it(&step.act))
}

/// Each feature that the scenario uses, with the word that asks for it.
fn features_used(scenario: &Scenario) -> impl Iterator<Item = (Feature, &'static str)> {
    use Feature::{Insides, Legs, Silence, Storage};
    let calls = || scenario.workload.calls.iter();
    let mut answers = calls().flat_map(|call| call.after.values().flatten().chain(&call.expect));
    let all = [
        (Storage, "files", !scenario.files.is_empty()),
        (Storage, "rows", !scenario.rows.is_empty()),
        (Storage, "channels", !scenario.channels.is_empty()),
        (Storage, "updates", calls().any(|call| call.updates.is_some())),
        (Legs, "suspends", calls().any(|call| call.suspends > 0)),
        (Legs, "older_leg", calls().any(|call| call.older_leg)),
        (Insides, "limits", scenario.limits != Default::default()),
        (Insides, "cap", scenario.tools.values().any(|tool| tool.cap.is_some())),
        (Insides, "fatal_sites", !scenario.fatal_sites.is_empty()),
        (Insides, "must_not_start", scenario.must_not_start.is_some()),
        (Silence, "silent", answers.any(|(_, answer)| *answer == Answer::Silent)),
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
    match scenario.named_faults.iter().find(|entry| !sites.can_play(entry)) {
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
        may_be_elsewhere || self.sites_of(entry).any(|site| entry.covers_site(site))
    }

    fn plays_at(&self, entry: &NamedFault, site: SiteKind) -> bool {
        let mut kinds = self.scenario.dialect.faults.iter();
        kinds.any(|kind| entry.names(kind) && self.world.can_play(kind, site))
    }

    fn plays_where_subjects_name(&self, entry: &NamedFault) -> bool {
        use SiteKind::*;
        let kinds = [Point, RowRead, RowWrite, FileRead, FileWrite, FileOther];
        kinds.into_iter().any(|site| self.plays_at(entry, site))
    }

    /// The named sites at which the entry's kind or family could be played.
    fn sites_of(&self, entry: &NamedFault) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(_, site)| self.plays_at(entry, *site)).map(|(name, _)| *name)
    }

    fn what_can(&self, entry: &NamedFault) -> String {
        let mut sites: Vec<&str> = self.sites_of(entry).collect();
        if self.plays_where_subjects_name(entry) {
            sites.push("a site that the subject names");
        }
        if !sites.is_empty() {
            return format!("`{}` can be, at {}", entry.name(), sites.join(", "));
        }
        let families = FAMILIES.iter().map(|(family, _)| *family);
        let playable = families.filter(|family| self.can_play(&NamedFault(family.to_string())));
        let playable = playable.collect::<Vec<_>>().join(", ");
        format!("this subject's world has faults only of {playable}")
    }
}
