//! `failshut replay`: runs one case again, and prints its timeline.

use std::sync::Arc;

use failshut_core::internal::judge::timeline;
use failshut_core::internal::recorder::Case;
use failshut_core::internal::report::render_lines;
use failshut_core::internal::scenario::{Library, Overrides};
use failshut_core::internal::search::{Backend, Options, Search, Simulator};
use failshut_core::{InputError, Verdict};

use crate::args::{Replay, SubjectName};
use crate::live::{self, Live};
use crate::output::{Publisher, built_in_subject, print};

pub fn run(args: &Replay) -> Result<Verdict, InputError> {
    let options = Options { stop: super::stop_on_interrupt()?, jobs: 1, ..Options::default() };
    let is_live = !args.launch.command.is_empty();
    let mut library =
        if is_live { Library::live } else { Library::simulated }(Overrides::default());
    let mut scenario = Arc::new(library.find(&args.case)?);
    match (&scenario.saved, args.seed) {
        (Some(_), Some(_)) => {
            return Err(InputError::new("a saved case has its own plan: leave out --seed"));
        }
        (None, None) => {
            return Err(InputError::new(format!(
                "{} is a scenario: add --seed N",
                args.case.display()
            )));
        }
        _ if scenario.saved_live && !is_live => {
            return Err(InputError::new("this case was found on a live subject: add `-- COMMAND`"));
        }
        _ => {}
    }

    let (backend, subject): (Arc<dyn Backend>, _) = if is_live {
        let mut backend = Live::new(&args.launch, 1, options.stop.clone())?;
        let chosen = scenario.saved.is_some() || scenario.gate.is_some();
        let survey =
            live::survey(&mut backend, chosen.then(|| scenario.dialect.clone()), Some(&scenario))?;
        library.default_dialect = Some(survey.dialect);
        scenario = Arc::new(library.find(&args.case)?);
        (Arc::new(backend), live::replay_arguments(&args.launch))
    } else {
        let backend = Simulator::new(args.subject.unwrap_or(SubjectName::Reference).subject());
        let subject = built_in_subject(&backend.subject());
        (Arc::new(backend), subject)
    };
    let case = match &scenario.saved {
        Some(plan) => Case::planned(&scenario, plan.clone()),
        None => Case::seeded(&scenario, args.seed.unwrap_or_default()),
    };
    let publisher =
        Publisher { folder: &args.out, subject, inputs: std::slice::from_ref(&args.case) };
    publisher.prepare()?;

    let (report, ran) =
        Search::new(backend, std::slice::from_ref(&scenario), &options, &mut |_| ())
            .replay(case)?;
    let mut text = String::new();
    if let Some(ran) = ran {
        let violations: Vec<_> = ran.judgement.findings().map(|(_, violation)| violation).collect();
        // Writing to a string cannot fail.
        let _ = render_lines(
            &mut text,
            &timeline(&scenario, &ran.record, violations.into_iter()),
            true,
        );
    }
    print(&format!("{text}\n{}", report.outcome(&|finding| publisher.replay_command(finding))));
    publisher.write(&report)
}
