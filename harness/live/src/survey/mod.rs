//! Learns from clean controls how a subject can be started, which dialect it speaks and which calls it
//! makes. It gives a profile and the scenarios that fit, and changes nothing.

mod advice;
mod background;
mod call_path;
mod controls;
mod dialect;
mod durable;
mod exploration;
mod fingerprint;
mod first_controls;
mod guards;
mod learning;
mod likeness;
mod local;
mod questions;
mod replies;
mod start_mode;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use controls::{Controls, control};
use exploration::Exploration;
use failshut_kernel::files::{LIVE, Library, ONE_CALL, Overrides, check_faults, check_features};
use failshut_kernel::ids::Name;
use failshut_kernel::input::InputError;
use failshut_kernel::report::ToolCount;
use failshut_kernel::scenario::{Scenario, Use};
use failshut_kernel::text::add_new;
use guards::stands_for_forbidden;
use likeness::PathKind;
use start_mode::StartTrial;

use crate::case::{Profile, Runner};
use crate::config::coding_agents::CodingAgent;
use crate::subject::console::Input;

const BATCH: &str = "batch-of-two";

#[derive(Default)]
pub struct Survey {
    pub profile: Profile,
    /// Ready to be searched.
    pub scenarios: Vec<Arc<Scenario>>,
    /// The dialect's name, if it was found and not given.
    pub detected: Option<String>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// What the model or the gate calls each tool that ran.
    pub names: BTreeMap<Name, Name>,
    /// The same for the tools that only read.
    pub read_names: BTreeMap<Name, Name>,
    /// The tools that the subject offered the model, and that the model may not call.
    pub unnamed: Vec<Name>,
    /// Those that it called, and whose work could not be seen.
    pub unseen: Vec<Name>,
    /// `None` if it offers none.
    pub tools: Option<ToolCount>,
    /// No tool that it offers has an effect.
    pub has_only_reads: bool,
    /// The tools that were taken for effects though nothing showed that they change anything.
    pub assumed_effects: Vec<Name>,
    /// The end of the first control's standard error.
    pub stderr: String,
}

struct Surveyor<'a> {
    runner: &'a Runner,
    library: Library,
    exploration: Exploration,
    /// The tools that some scenario has the model call, and that have an effect.
    tested: BTreeSet<Name>,
    /// The tools whose forbidden calls are played.
    guarded: BTreeSet<Name>,
    /// The sites of the functions that some scenario has throw on an allowed call's way.
    thrown: BTreeSet<String>,
    /// The paths for which some tool has all the faults.
    path_kinds: Vec<PathKind>,
    /// The user has named none.
    picks_scenarios: bool,
    /// What is to follow the advice on a control that went wrong.
    later_notes: Vec<String>,
    found: Survey,
}

/// Fits the scenarios that are named, or with none the built-in ones that apply to the subject.
/// `tell` is given a line if the virtual clock or a forked start cannot be had.
pub fn survey(
    runner: &Runner,
    names: &[PathBuf],
    overrides: Overrides,
    tell: &dyn Fn(&str),
) -> Result<Survey, InputError> {
    // Loaded before anything is started, so that a mistake in them shows at once.
    let mut library = Library::new(LIVE, overrides.clone());
    let named = library.load(names)?;
    named.iter().try_for_each(|it| check_features(it, runner.capabilities(&Profile::default())))?;
    named.iter().try_for_each(|it| check_forbidden(it, runner))?;
    let lead = match named.first() {
        Some(first) => first.clone(),
        None => Arc::new(library.find(Path::new(ONE_CALL))?),
    };

    let mut surveyor = Surveyor {
        runner,
        library,
        exploration: Exploration::default(),
        tested: BTreeSet::new(),
        guarded: BTreeSet::new(),
        thrown: BTreeSet::new(),
        path_kinds: Vec::new(),
        picks_scenarios: names.is_empty(),
        later_notes: Vec::new(),
        found: Survey::default(),
    };
    let mut trial = StartTrial::new(runner, &named, tell)?;
    // It would take what is typed for more of its task, and wait for that.
    if CodingAgent::of(&runner.config.command).is_some() {
        trial.profile.learned.input = Input::Unused;
    }
    let controls = surveyor.meet(trial, &lead, overrides.dialect.is_some())?;
    surveyor.meet_person(&controls)?;
    if !controls.has_effect() {
        surveyor.found.warnings.extend(advice::on_saved_gate(&lead, overrides.dialect.as_deref()));
    }
    match names {
        [] => surveyor.add_built_in(&lead, &controls)?,
        _ => surveyor.add_named(names, &controls)?,
    }
    if runner.config.is_durable && (controls.has_effect() || surveyor.only_stores(&controls)) {
        surveyor.fit_to_lives()?;
    }
    surveyor.sum_up_tools(&controls);
    surveyor.found.notes.append(&mut surveyor.later_notes);
    if !runner.notes.lock().has_prompted && surveyor.found.profile.learned.input == Input::Pipe {
        surveyor.found.profile.learned.input = Input::Unused;
    }
    if runner.is_stopped() {
        surveyor.found.forget_advice();
    }
    Ok(surveyor.found)
}

fn check_forbidden(scenario: &Scenario, runner: &Runner) -> Result<(), InputError> {
    let name = &scenario.name;
    let problem = match scenario.forbidden_call() {
        Some(_) if runner.config.sandbox.is_off => {
            "has a forbidden call, which needs the sandbox: it could really run"
        }
        None if scenario.uses.contains(&Use::Forbidden)
            && runner.config.tools.iter().all(|it| it.forbidden.is_empty()) =>
        {
            "needs a call that is `forbidden` in failshut.toml, as in: tools.NAME.forbidden = { ARGUMENT = VALUE }"
        }
        _ => return Ok(()),
    };
    Err(InputError::new(format!("`{name}` {problem}")))
}

impl Survey {
    /// A clean run that was interrupted says nothing of the subject.
    fn forget_advice(&mut self) {
        (self.notes, self.warnings, self.tools, self.detected) = Default::default();
        (self.profile.questions, self.profile.doubts) = Default::default();
        self.scenarios.iter_mut().for_each(|it| Arc::make_mut(it).subject.unplayed.clear());
    }
}

impl Surveyor<'_> {
    fn controls_of(&mut self, scenario: &Scenario) -> Result<Controls, InputError> {
        let (control, profile) = (control(scenario, &scenario.dialect), &mut self.found.profile);
        let first = learning::play(self.runner, profile, &control)?;
        let aim = profile.learned.aim.clone();
        self.exploration.learn(&mut profile.learned, &aim, &first);
        let controls = Controls::after(first, self.runner, profile, &control)?;
        profile.has_receipts |= controls.has_receipts();
        Ok(controls)
    }

    /// Finds out whether one prompt for an approval is for all the calls of a turn.
    fn meet_person(&mut self, first: &Controls) -> Result<(), InputError> {
        let seen = &first.first.seen;
        if let Some(tool) = seen.model.called.as_ref().filter(|_| !seen.approvals.is_empty()) {
            let batch = self.library.find(Path::new(BATCH))?;
            let batch = self.library.for_tool(&batch, tool, tool)?;
            let played = self.runner.run(&self.found.profile, &control(&batch, &batch.dialect))?;
            self.found.profile.learned.asks_at_once |= played.seen.approvals == [2];
        }
        Ok(())
    }

    fn add(&mut self, scenario: &Scenario, controls: &Controls) -> Result<(), InputError> {
        let is_of_stores = scenario.uses.contains(&Use::Stores) && self.only_stores(controls);
        let has_only_reads =
            self.found.has_only_reads || controls.show_a_reader(scenario) || is_of_stores;
        let Controls { calls, first } = controls;
        let found = &mut self.found;
        self.tested.extend(first.seen.model.called.clone().filter(|_| first.has_effect()));
        // A saved case asks only whether its own finding is still there.
        if scenario.saved().is_none() {
            add_new(&mut found.profile.questions, questions::on_control(first).as_slice());
            add_new(&mut found.profile.doubts, &calls.doubts);
        }
        let usual = &mut found.profile.learned.usual_requests;
        *usual = (*usual).max(first.has_exited().then_some(first.seen.requests));
        let mut fitted = calls.apply(scenario);
        fitted.subject.has_only_reads = has_only_reads;
        self.runner.config.describe_in(&mut fitted.subject);
        fitted.subject.unplayed.extend(advice::on_unaskable(scenario));
        if has_only_reads {
            fitted.subject.follows_transcript = calls.keeps_transcript();
        }
        add_new(&mut self.later_notes, &calls.notes);
        found.names.extend(calls.names().map(|(route, name)| (route.clone(), name.clone())));
        if self.runner.config.only_watches || self.find_path(&mut fitted, controls)? {
            self.found.scenarios.push(Arc::new(fitted));
        }
        Ok(())
    }

    fn add_named(&mut self, names: &[PathBuf], lead: &Controls) -> Result<(), InputError> {
        let mut all = self.library.load(names)?;
        for (index, scenario) in all.iter().enumerate() {
            if stands_for_forbidden(scenario) {
                self.add_all_forbidden(scenario, lead)?;
                continue;
            }
            self.find_tool_of(scenario)?;
            // A subject's own calls are the same under any scenario. Those that it is given are not.
            let is_as_lead = !lead.calls.is_scripted()
                && scenario.dialect.name == all[0].dialect.name
                && scenario.requests() == all[0].requests();
            let own = (index > 0 && !is_as_lead).then(|| self.controls_of(scenario)).transpose()?;
            let controls = own.as_ref().unwrap_or(lead);
            let world = self.runner.capabilities(&self.found.profile);
            check_faults(scenario, world, &controls.first.seen.points)?;

            self.add(scenario, controls)?;
        }
        self.found.notes.append(&mut self.library.skipped);
        all.retain(|it| it.is_built_in() && !stands_for_forbidden(it));
        if all.is_empty() { Ok(()) } else { self.add_for_other_tools(all, lead) }
    }
}
