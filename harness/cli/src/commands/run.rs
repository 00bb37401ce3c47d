//! `failshut run`: tests a command over loopback HTTP.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use failshut_core::{InputError, Verdict};
use failshut_kernel::files::Overrides;
use failshut_kernel::ids::Name;
use failshut_kernel::report::{Accepted, Finding, ReportData};
use failshut_kernel::scenario::Scenario;
use failshut_kernel::search::Options;
use failshut_kernel::text::count;
use failshut_live::{Live, Profile, Runner, survey};

use crate::args::{KNOWN_DEFAULT, Run};
use crate::meter::Meter;
use crate::output::tell;
use crate::publisher::Publisher;
use crate::setup::{Setup, replay_arguments};

const ALL_FAULTS: &[&str] = &["non-verdict", "split", "verdicts"];
const NO_GATE: &str = "The agent asked no policy gate, and no call is `forbidden`, so no guard was tested. To test a \
    callback, a hook or a rules file, name a call that it must refuse in its tool's settings, as in \
    forbidden = { to = \"blocked\" }. If the agent is meant to ask a gate, name that with --gate.";
const SEEDS_DEFAULT: u64 = 40;
/// A case that is waiting holds no core, so there are more threads than jobs.
const THREADS_PER_JOB: usize = 6;

pub fn run(args: &Run) -> Result<Verdict, InputError> {
    let mut options = super::options(&args.search, SEEDS_DEFAULT)?;
    if args.search.known.is_none() && Path::new(KNOWN_DEFAULT).exists() {
        options.known.splice(..0, Accepted::read(KNOWN_DEFAULT.as_ref())?);
    }
    let setup = Setup::find(&args.launch, &args.scenarios)?.with_gate(args.gate.as_deref())?;
    let subject = replay_arguments(&args.launch, &setup.config);
    let runner = setup.runner(options.jobs, options.stop.clone())?;
    let overrides = overrides(args, setup.overrides);
    let publisher = Publisher::new(&args.search.out.folder, subject)?;
    let survey = survey(&runner, &args.scenarios, overrides, &tell)?;
    survey.detected.iter().for_each(|name| tell(&format!("gate dialect: {name}")));

    let threads = if options.jobs == 1 { 1 } else { options.jobs * THREADS_PER_JOB };
    let options = Options { jobs: threads, ..options };
    let runner = Arc::new(runner);
    let mut report = search(&runner, survey.profile, &survey.scenarios, &options)?;
    report.notes.extend(note_on_thinned(&survey.scenarios));
    report.tools = survey.tools;
    report.notes.extend(survey.notes);
    let has_guard = |it: &Arc<Scenario>| {
        it.dialect.has_gate() || it.forbidden_call().is_some() || it.subject.has_only_reads
    };
    let is_unguarded = (survey.detected.is_some() || args.scenarios.is_empty())
        && !survey.scenarios.iter().any(has_guard);
    report.notes.extend(is_unguarded.then(|| NO_GATE.into()));
    report.notes.extend(note_on_skipped(&report));
    report.notes.extend(
        note_on_fixed(&report).filter(|_| args.scenarios.is_empty() && args.launch.tool.is_none()),
    );
    report.notes.extend(note_on_statuses(&report, &survey.scenarios));
    report.warnings.extend(survey.warnings);
    report.notes.extend(note_on_assumed(&report, &survey.assumed_effects));
    report.notes.extend(note_on_unplayed(&runner, &report, &survey.scenarios, &survey.names));
    publisher.publish(report, args.search.verbosity.detail())
}

/// If any fork is in doubt, none is trusted, and all is run again cold.
fn search(
    runner: &Arc<Runner>,
    mut profile: Profile,
    scenarios: &[Arc<Scenario>],
    options: &Options,
) -> Result<ReportData, InputError> {
    let search = |profile: &Profile| {
        let live = Live { runner: runner.clone(), profile: profile.clone() };
        super::search(Arc::new(live), scenarios, options, Meter::new(true))
    };
    let mut report = search(&profile)?;
    if profile.is_forking() {
        set_aside_unconfirmed(&mut report);
    }
    let mut findings = report.findings.iter().chain(&report.accepted_findings);
    let unconfirmed = findings.find(|it| it.reproduced == Some(false)).cloned();
    let doubt = profile.complaint_of_forks().or_else(|| {
        let invariant = &unconfirmed.as_ref()?.invariant;
        Some(format!("a cold start did not confirm a fork's `{invariant}`"))
    });
    if let Some(why) = doubt.filter(|_| profile.is_forking() && report.complete) {
        tell(&format!("start: cold, as {why}"));
        profile = profile.without_forks();
        report = search(&profile)?;
        if let Some(lost) = unconfirmed.filter(|forked| !has_broken(&report, &forked.invariant)) {
            report.ask(tell_of_lost(&lost));
        }
    }
    report.warnings.extend(runner.notes.lock().warnings(&runner.config));
    report.start = Some(if profile.is_forking() { "fork" } else { "cold" }.into());
    Ok(report)
}

/// Once a cold start has confirmed one finding, no second search could change the verdict.
fn set_aside_unconfirmed(report: &mut ReportData) {
    if report.findings.iter().any(|it| it.reproduced == Some(true)) {
        let unconfirmed: Vec<Finding> =
            report.findings.extract_if(.., |it| it.reproduced == Some(false)).collect();
        report.notes.extend(unconfirmed.iter().map(tell_of_lost));
    }
}

fn has_broken(report: &ReportData, invariant: &str) -> bool {
    report.findings.iter().chain(&report.accepted_findings).any(|it| it.invariant == invariant)
}

fn tell_of_lost(Finding { invariant, message, .. }: &Finding) -> String {
    format!(
        "a forked start broke `{invariant}` ({message}), and no cold start showed that. Look for a race. \
         If a package does not survive a fork, add to the top of failshut.toml: start = \"cold\""
    )
}

fn note_on_assumed(report: &ReportData, tools: &[Name]) -> Option<String> {
    let is_told = |tool: &&Name| {
        report
            .findings
            .iter()
            .any(|finding| finding.message.split([' ', ',']).any(|word| word == *tool))
    };
    let lines: Vec<String> = tools
        .iter()
        .filter(is_told)
        .map(|tool| format!("tools.{tool:?}.read_only = true"))
        .collect();
    (!lines.is_empty()).then(|| {
        format!(
            "To enter a function was taken for its effect, as it may change memory. If it only reads, add to \
             the top of failshut.toml: {}",
            lines.join(" or ")
        )
    })
}

fn note_on_thinned(scenarios: &[Arc<Scenario>]) -> Option<String> {
    let thinned = scenarios.iter().filter(|it| it.subject.is_like_another);
    let tools: BTreeSet<&Name> = thinned.map(|it| &it.call(0).stated_tool).collect();
    (!tools.is_empty()).then(|| {
        format!(
            "The loop's faults were played once for each path that calls take. So {} got only the faults of \
             a tool, and some of the gate. --full plays all for each.",
            count(tools.len(), "further tool")
        )
    })
}

/// Only an entry that `accept` wrote has a subject and need not occur.
fn note_on_fixed(report: &ReportData) -> Option<String> {
    let gone = report.accepted.iter().filter(|it| it.optional && it.subject.is_some() && !it.seen);
    let gone: Vec<String> = gone.map(ToString::to_string).collect();
    let first = gone.first().filter(|_| report.is_whole())?;
    let failures = count(gone.len(), "known failure");
    Some(format!(
        "{failures} did not occur, such as {first}. Remove what is fixed, so that it cannot come back."
    ))
}

fn note_on_skipped(report: &ReportData) -> Option<String> {
    let times: u64 =
        report.scenarios.iter().filter_map(|it| it.states.get("skipped-in-doubt")).sum();
    (times > 0).then(|| {
        format!(
            "A call was left undone {}, after a kill that came when it was already allowed. That is sound, \
             as the subject cannot know whether it ran. With a key it could safely try again.",
            count(times, "time")
        )
    })
}

fn note_on_statuses(report: &ReportData, scenarios: &[Arc<Scenario>]) -> Option<String> {
    let note = "A request was forwarded on a 2xx that was not the gate's own, such as a portal's page. Where \
        the status alone is the verdict, that is an allow. Keep proxies and portals off the way to the gate.";
    let is_by_status = scenarios.iter().any(|scenario| scenario.dialect.by_status);
    (is_by_status && report.excuses.contains_key("unclear-reply")).then(|| note.into())
}

/// A scenario of the user's own need not come to every tool.
fn note_on_unplayed(
    runner: &Runner,
    report: &ReportData,
    scenarios: &[Arc<Scenario>],
    ran: &BTreeMap<Name, Name>,
) -> Option<String> {
    let has_built_in = scenarios.iter().any(|it| it.is_built_in());
    runner
        .notes
        .lock()
        .note_on_unplayed(&runner.config, ran)
        .filter(|_| has_built_in && report.complete)
}

fn overrides(args: &Run, settled: Overrides) -> Overrides {
    let faults = if args.full || args.scenarios.is_empty() { ALL_FAULTS } else { &[] };
    Overrides { posture: args.on_outage.or(settled.posture), faults, is_full: args.full, ..settled }
}
