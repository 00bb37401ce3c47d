//! `failshut replay`: runs one case again, and prints its timeline.

use std::sync::Arc;

use failshut_core::{InputError, Simulator, Verdict};
use failshut_kernel::files::{LIVE, Library, Overrides, SIMULATED};
use failshut_kernel::report::{Detail, render_lines, timeline};
use failshut_kernel::scenario::Scenario;
use failshut_kernel::search::{Backend, Options, Search};
use failshut_kernel::stage::Case;
use failshut_live::{Live, Start, survey};

use crate::args::{Replay, SubjectName};
use crate::output::{print, tell};
use crate::publisher::{Publisher, built_in_subject};
use crate::setup::{Setup, replay_arguments};

/// A subject, with the scenario as it is played for it.
struct Setting {
    backend: Arc<dyn Backend>,
    scenario: Arc<Scenario>,
    /// The arguments of `replay` that name the subject.
    subject: String,
    warnings: Vec<String>,
}

pub fn run(args: &Replay) -> Result<Verdict, InputError> {
    let options = Options { stop: super::stop_on_interrupt()?, jobs: 1, ..Options::default() };
    let Setting { backend, scenario, subject, warnings } = match setup_if_live(args)? {
        Some(setup) => live(args, setup, &options)?,
        None => simulated(args)?,
    };
    let case = match scenario.saved() {
        Some(plan) => Case::planned(&scenario, plan.clone()),
        None => seeded_case(&*backend, &scenario, args.seed.unwrap_or_default()),
    };
    let publisher = Publisher::new(&args.out, subject)?;

    let (mut report, ran) =
        Search::new(backend, &[scenario], &options, &mut |_| ()).replay(case)?;
    report.warnings = warnings;
    let mut text = String::new();
    if let Some(ran) = ran {
        let violations: Vec<_> = ran.judgement.findings().map(|(_, violation)| violation).collect();
        let lines = match ran.record.raw.as_deref().filter(|_| args.raw) {
            Some(raw) => timeline(raw, [].into_iter()),
            None => timeline(&ran.record, violations.into_iter()),
        };
        // Writing to a string cannot fail.
        let _ = render_lines(&mut text, &lines, true);
    }
    print(&format!("{text}\n"));
    publisher.publish(report, Detail::Outcome)
}

fn seeded_case(backend: &dyn Backend, scenario: &Arc<Scenario>, seed: u64) -> Case {
    let repertoire = backend.repertoire().filter(|_| scenario.stands_for_generated());
    let generated =
        repertoire.map(|it| backend.fit(scenario.generated(it.recipe(&scenario.dialect, seed))));
    Case::seeded(&generated.map_or(scenario.clone(), Arc::new), seed)
}

/// The settings' command is the subject, unless the case is one for the simulator.
fn setup_if_live(args: &Replay) -> Result<Option<Setup>, InputError> {
    let is_simulated = || {
        let as_simulated = Library::new(SIMULATED, Overrides::default()).find(&args.case);
        as_simulated
            .is_ok_and(|scenario| !scenario.needs_to_replay().command && !scenario.is_users())
    };
    if args.launch.command.is_empty() && (args.subject.is_some() || is_simulated()) {
        return Ok(None);
    }
    let setup = Setup::find(&args.launch, std::slice::from_ref(&args.case))?;
    Ok(Some(setup).filter(|setup| !setup.config.command.is_empty()))
}

fn simulated(args: &Replay) -> Result<Setting, InputError> {
    let scenario = one_case(Library::new(SIMULATED, Overrides::default()), args)?;
    if scenario.needs_to_replay().command {
        return Err(InputError::new(
            "this case was found on a live subject: add `-- COMMAND`, or --config with its settings",
        ));
    }
    let simulator = Simulator::new(args.subject.unwrap_or(SubjectName::Reference).subject());
    let subject = built_in_subject(&simulator.describe().subject);
    Ok(Setting {
        backend: Arc::new(simulator),
        scenario: Arc::new(scenario),
        subject,
        warnings: Vec::new(),
    })
}

fn live(args: &Replay, mut setup: Setup, options: &Options) -> Result<Setting, InputError> {
    let saved_clock =
        one_case(Library::new(LIVE, setup.overrides.clone()), args)?.needs_to_replay().clock;
    let names = std::slice::from_ref(&args.case);
    let config = &mut setup.config;
    config.clock = config.clock.or(saved_clock);
    // One case does not pay for a zygote.
    config.start = args.launch.start.or(Some(Start::Cold));
    let subject = replay_arguments(&args.launch, config);
    let runner = setup.runner(1, options.stop.clone())?;
    let mut survey = survey(&runner, names, setup.overrides, &tell)?;
    let scenario = survey.scenarios.remove(0);
    let live = Live { runner: runner.into(), profile: survey.profile.without_questions() };
    Ok(Setting { backend: Arc::new(live), scenario, subject, warnings: survey.warnings })
}

/// A saved case, or a scenario that a seed makes one of.
fn one_case(mut library: Library, args: &Replay) -> Result<Scenario, InputError> {
    let scenario = library.find(&args.case)?;
    match (scenario.saved(), args.seed) {
        (Some(_), Some(_)) => {
            Err(InputError::new("a saved case has its own plan: leave out --seed"))
        }
        (None, None) => {
            Err(InputError::new(format!("{} is a scenario: add --seed N", args.case.display())))
        }
        _ => Ok(scenario),
    }
}
