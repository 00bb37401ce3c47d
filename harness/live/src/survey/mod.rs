//! Learns from clean controls which dialect a subject speaks and which calls it makes, and fits the
//! scenarios to it.

mod advice;
mod dialect;
mod durable;
mod likeness;
mod pace;
mod tools;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use failshut_kernel::calls::Casting;
use failshut_kernel::capabilities::ClockKind;
use failshut_kernel::conventions::RECEIPTS;
use failshut_kernel::dialect::Dialect;
use failshut_kernel::history::{Ending, What};
use failshut_kernel::ids::Name;
use failshut_kernel::input::InputError;
use failshut_kernel::library::{Library, ONE_CALL, Overrides, check_faults, check_features};
use failshut_kernel::plan::Plan;
use failshut_kernel::scenario::{Scenario, Use};
use failshut_kernel::search::Backend;
use failshut_kernel::stage::Case;
use failshut_kernel::text::add_new;

use pace::Pace;
use tools::BuiltIn;

use crate::supervisor::{Played, Supervisor};

#[derive(Default)]
pub struct Survey {
    /// Ready to be searched.
    pub scenarios: Vec<Arc<Scenario>>,
    /// The dialect's name, if it was found and not given.
    pub detected: Option<String>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// What the model or the gate calls each tool that ran.
    pub names: BTreeMap<Name, Name>,
    /// The tools that the subject offered the model, and that the model may not call.
    pub unnamed: Vec<Name>,
    /// The end of the first control's standard error.
    pub stderr: String,
}

/// What the controls of one scenario showed.
struct Controls {
    first: Played,
    casting: Casting,
}

/// Fits the scenarios that are named, or with none the built-in ones that apply to the subject.
/// `tell` is given a line if the virtual clock or a forked start cannot be had.
pub fn survey(
    supervisor: &mut Supervisor,
    names: &[PathBuf],
    overrides: Overrides,
    tell: &dyn Fn(&str),
) -> Result<Survey, InputError> {
    // Loaded before anything is started, so that a mistake in them shows at once.
    let mut library = Library::live(overrides.clone());
    let named = library.load(names)?;
    named.iter().try_for_each(|scenario| check_features(scenario, supervisor.capabilities()))?;
    let lead = match named.first() {
        Some(first) => first.clone(),
        None => Arc::new(library.find(Path::new(ONE_CALL))?),
    };

    let is_given = overrides.dialect.is_some() || lead.gate.is_some() || lead.saved.is_some();
    let needing = named.iter().find(|scenario| scenario.clock == Some(ClockKind::Virtual));
    let mut pace = Pace::new(supervisor, needing.map(|it| it.source.name.as_str()), tell)?;
    let (dialect, first) = match is_given {
        true => dialect::confirm(&mut pace, &lead)?,
        false => dialect::detect(&mut pace, &lead)?,
    };
    let first = pace.retry_in_real_time(&control(&lead, &dialect), &first)?.unwrap_or(first);
    let mut survey = Survey::default();
    survey.notes.extend(advice::on_control(&dialect, &first.settled.record));
    let is_news = !is_given || dialect.name != lead.dialect.name;
    (survey.unnamed, survey.stderr) =
        (first.traits.unnamed.clone(), first.settled.record.stderr.clone());
    survey.detected = (is_news && survey.notes.is_empty()).then(|| dialect.name.clone());
    let controls = Controls::after(first, supervisor, &control(&lead, &dialect))?;

    if !controls.has_effect() {
        survey.warnings.extend(advice::on_saved_gate(&lead, overrides.dialect.as_deref()));
    }
    if supervisor.launch.tool.is_none() {
        survey.warnings.extend(advice::on_unnamed_tools(&survey.unnamed));
    }
    supervisor.model_for_generated = controls.model_for_generated();
    library.settle_on(dialect);
    if names.is_empty() {
        BuiltIn { library, supervisor: &mut *supervisor, lead: &lead }
            .add_to(&mut survey, &controls)?;
    } else {
        let mut named = library.load(names)?;
        survey.add_named(supervisor, &named, &controls)?;
        survey.notes.append(&mut library.skipped);
        named.retain(|it| it.is_built_in() && !it.uses.contains(&Use::Tools));
        if let Some(lead) = named.first() {
            BuiltIn { library, supervisor: &mut *supervisor, lead }.add_other_tools(
                &mut survey,
                &named,
                &controls,
            )?;
        }
    }
    if supervisor.launch.is_durable && controls.has_effect() {
        survey.fit_to_lives(supervisor)?;
    }
    Ok(survey)
}

/// The scenario with every call allowed and no fault.
fn control(scenario: &Scenario, dialect: &Arc<Dialect>) -> Case {
    let mut scenario = scenario.all_allowed();
    (scenario.dialect, scenario.faults) = (dialect.clone(), Vec::new());
    Case::planned(&Arc::new(scenario), Plan::default())
}

impl Controls {
    fn of(scenario: &Scenario, supervisor: &mut Supervisor) -> Result<Self, InputError> {
        let control = control(scenario, &scenario.dialect);
        Self::after(supervisor.play(&control)?, supervisor, &control)
    }

    /// Runs the control a second time, to see what differs from one start to the next.
    fn after(
        first: Played,
        supervisor: &mut Supervisor,
        control: &Case,
    ) -> Result<Self, InputError> {
        let record = &first.settled.record;
        let has_ended = record.has(|what| matches!(what, What::Ended(Ending::Exited(_))));
        let second =
            (record.has_effect() && has_ended).then(|| supervisor.play(control)).transpose()?;
        let both = [&first.settled, &second.as_ref().unwrap_or(&first).settled];
        let casting =
            Casting::learn(both, &supervisor.launch.declared_names(), &first.traits.offered);
        supervisor.has_receipts |=
            record.has(|what| matches!(what, What::Row { table, .. } if table == RECEIPTS));
        Ok(Self { first, casting })
    }

    fn has_effect(&self) -> bool {
        self.first.settled.record.has_effect()
    }

    fn model_for_generated(&self) -> Option<(Casting, Vec<Use>)> {
        let uses = [Use::Gate, Use::Approver].into_iter().filter(|what| self.uses(*what)).collect();
        (self.uses(Use::Model) && self.uses(Use::EachCall)).then(|| (self.casting.clone(), uses))
    }

    fn suit(&self, scenario: &Scenario) -> bool {
        scenario.uses.iter().all(|what| self.uses(*what))
    }

    fn uses(&self, what: Use) -> bool {
        let (casting, varying) = (&self.casting, &self.first.traits.varying);
        let is_used = match what {
            Use::Model => casting.is_scripted(),
            Use::Arguments => {
                casting.takes_several_calls()
                    && casting.told_arguments().any(|it| varying.contains(it))
            }
            Use::EachCall => casting.takes_several_calls() && casting.asks_about_each_call(),
            Use::Approver => casting.asks_approver(),
            Use::Tools | Use::Durable | Use::Service | Use::Requests => true,
            Use::Gate => self.first.settled.record.has(|what| matches!(what, What::Request { .. })),
            Use::Calls => false,
        };
        is_used && self.has_effect()
    }
}

impl Survey {
    fn add(&mut self, scenario: &Scenario, controls: &Controls) {
        self.scenarios.push(Arc::new(controls.casting.cast(scenario)));
        add_new(&mut self.warnings, &controls.casting.warnings);
        self.names
            .extend(controls.casting.names().map(|(route, name)| (route.clone(), name.clone())));
        if !controls.casting.keeps_transcript() {
            add_new(&mut self.warnings, &[advice::NO_TRANSCRIPT.into()]);
        }
    }

    fn add_named(
        &mut self,
        supervisor: &mut Supervisor,
        all: &[Arc<Scenario>],
        lead: &Controls,
    ) -> Result<(), InputError> {
        for (index, scenario) in all.iter().enumerate() {
            // A subject's own calls are the same under any scenario. Those that it is given are not.
            let is_as_lead = !lead.casting.is_scripted()
                && scenario.dialect.name == all[0].dialect.name
                && scenario.requests() == all[0].requests();
            let own;
            let controls = if index == 0 || is_as_lead {
                lead
            } else {
                own = Controls::of(scenario, supervisor)?;
                &own
            };
            check_faults(scenario, supervisor.capabilities(), &controls.first.traits.points)?;
            self.warnings.extend(advice::on_unaskable(scenario));
            self.add(scenario, controls);
        }
        Ok(())
    }
}
