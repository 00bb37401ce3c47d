//! `failshut replay`: runs one case again, and prints its timeline.

use std::sync::Arc;

use failshut_core::{InputError, Simulator, Verdict};
use failshut_kernel::judge::timeline;
use failshut_kernel::library::{Library, Overrides};
use failshut_kernel::report::{Detail, render_lines};
use failshut_kernel::scenario::Scenario;
use failshut_kernel::search::{Backend, Options, Search};
use failshut_kernel::stage::Case;
use failshut_live::{Start, survey};

use crate::args::{Replay, SubjectName};
use crate::launch::{Setup, replay_arguments};
use crate::output::{print, tell};
use crate::publisher::{Publisher, built_in_subject};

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
    let case = match &scenario.saved {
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
        // Writing to a string cannot fail.
        let _ = render_lines(&mut text, &timeline(&ran.record, violations.into_iter()), true);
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
        let as_simulated = Library::simulated(Overrides::default()).find(&args.case);
        as_simulated.is_ok_and(|scenario| !scenario.needs_command && !scenario.is_users)
    };
    if args.launch.command.is_empty() && (args.subject.is_some() || is_simulated()) {
        return Ok(None);
    }
    let setup = Setup::find(&args.launch, std::slice::from_ref(&args.case))?;
    Ok(Some(setup).filter(|setup| !setup.launch.command.is_empty()))
}

fn simulated(args: &Replay) -> Result<Setting, InputError> {
    let scenario = one_case(Library::simulated(Overrides::default()), args)?;
    if scenario.needs_command {
        return Err(InputError::new(
            "this case was found on a live subject: add `-- COMMAND`, or --config with its settings",
        ));
    }
    let simulator = Simulator::new(args.subject.unwrap_or(SubjectName::Reference).subject());
    let subject = built_in_subject(&simulator.subject());
    Ok(Setting {
        backend: Arc::new(simulator),
        scenario: Arc::new(scenario),
        subject,
        warnings: Vec::new(),
    })
}

fn live(args: &Replay, mut setup: Setup, options: &Options) -> Result<Setting, InputError> {
    let saved_clock = one_case(Library::live(setup.overrides.clone()), args)?.clock;
    let names = std::slice::from_ref(&args.case);
    let launch = &mut setup.launch;
    launch.clock = launch.clock.or(saved_clock);
    // One case does not pay for a zygote.
    launch.start = args.launch.start.or(Some(Start::Cold));
    let subject = replay_arguments(&args.launch, launch);
    let mut supervisor = setup.supervisor(1, options.stop.clone())?;
    let mut survey = survey(&mut supervisor, names, setup.overrides, &tell)?;
    let scenario = survey.scenarios.remove(0);
    Ok(Setting { backend: Arc::new(supervisor), scenario, subject, warnings: survey.warnings })
}

/// A saved case, or a scenario that a seed makes one of.
fn one_case(mut library: Library, args: &Replay) -> Result<Scenario, InputError> {
    let scenario = library.find(&args.case)?;
    match (&scenario.saved, args.seed) {
        (Some(_), Some(_)) => {
            Err(InputError::new("a saved case has its own plan: leave out --seed"))
        }
        (None, None) => {
            Err(InputError::new(format!("{} is a scenario: add --seed N", args.case.display())))
        }
        _ => Ok(scenario),
    }
}
