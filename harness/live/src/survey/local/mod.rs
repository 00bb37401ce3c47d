//! Finds what a tool does when its call sends no effect: it is a function, starts a program, or changes a
//! file. docs/local.md has the rules.

mod candidates;
mod reads;
mod signs;
#[cfg(test)]
mod tests;
mod unwatched;

use failshut_kernel::attribution::{Arguments, leaves};
use failshut_kernel::history::What;
use failshut_kernel::ids::{Name, Party};
use failshut_kernel::input::InputError;
use failshut_kernel::stage::Case;

use super::controls::all_refused;
use crate::case::{CaseResult, Profile, Runner};
use crate::peers::model::is_final_name;
use crate::peers::samples::embolden;
use crate::subject::watchers::Search;
use crate::world::local::{Function, Sign};

/// The clean runs of one tool.
struct Trial<'a> {
    runner: &'a Runner,
    profile: Profile,
    control: &'a Case,
    tool: Name,
    arguments: Arguments,
}

/// `played` is the result of `control`. Says whether it would now go otherwise.
pub fn learn(
    runner: &Runner,
    profile: &mut Profile,
    control: &Case,
    played: &CaseResult,
) -> Result<bool, InputError> {
    let (seen, dialect) = (&played.seen.model, &control.scenario.dialect.name);
    let Some(tool) = seen.called.clone().filter(|it| !is_final_name(it)) else { return Ok(false) };
    let learned = &mut profile.learned;
    // What looked like an allow may have been none, in another dialect.
    let is_outdated =
        learned.searched.get(&tool).is_some_and(|it| it != dialect) && was_gate_asked(played);
    let is_new =
        !learned.searched.contains_key(&tool) && !played.has_effect() && seen.choices_of_call <= 1;
    // Then the tool was kept from running, and whatever ran in its place is not the tool.
    let is_held_up = played.seen.has_unread_prompt
        || played.history.record.has(|what| matches!(what, What::GateAside { status: 400.., .. }));
    if !(is_new || is_outdated) || !played.has_exited() || is_held_up {
        return Ok(false);
    }
    learned.searched.insert(tool.clone(), dialect.clone());
    let has_forgotten =
        learned.functions.remove(&tool).is_some() | learned.acts.remove(&tool).is_some();
    let mut trial = Trial {
        runner,
        profile: profile.clone(),
        control,
        tool,
        arguments: seen.arguments.clone(),
    };
    let has_learned = trial.find()?;
    profile.learned = trial.profile.learned;
    Ok(has_learned || has_forgotten)
}

/// A function may hold its own guard, so that to enter it with a forbidden call is no effect.
pub fn learn_own_guard(
    runner: &Runner,
    profile: &mut Profile,
    tool: Name,
    [control, forbidden]: [&Case; 2],
) -> Result<(), InputError> {
    if !profile.learned.functions.contains_key(&tool) {
        return Ok(());
    }
    let mut observing = profile.clone();
    observing.learned.functions.entry(tool.clone()).and_modify(|it| it.sign = Sign::Unknown);
    let runs = [runner.run(&observing, control)?, runner.run(&observing, forbidden)?];
    let trials = runs.each_ref().map(|played| Trial {
        runner,
        profile: profile.clone(),
        control,
        tool: tool.clone(),
        arguments: played.seen.model.arguments.clone(),
    });
    profile
        .learned
        .functions
        .entry(tool)
        .and_modify(|it| signs::mind_own_guard(it, &trials, &runs));
    Ok(())
}

fn was_gate_asked(played: &CaseResult) -> bool {
    played.history.record.has(|what| matches!(what, What::Request { .. }))
}

fn was_human_asked(played: &CaseResult) -> bool {
    played.history.record.has(|what| matches!(what, What::Asked { party: Party::Approver, .. }))
}

impl Trial<'_> {
    fn find(&mut self) -> Result<bool, InputError> {
        let mut searching = self.profile.clone();
        searching.learned.search = Some(self.search());
        let searched = self.runner.run(&searching, self.control)?;
        let named = self.runner.config.declared(&self.tool).and_then(|it| it.function.as_ref());
        let Some(visit) = candidates::best(&self.tool, named, &searched) else {
            return unwatched::learn(self, &searched);
        };
        let pointers = candidates::pointers(&self.arguments, &visit.handed);
        let function = Function {
            place: visit.place.clone(),
            pointers,
            sign: Sign::Unknown,
            outcome: String::new(),
            is_replaced: false,
            is_cut_off: false,
        };
        self.profile.learned.functions.insert(self.tool.clone(), function.clone());
        let observed = self.observe()?;
        match signs::read_off(self, function, &observed)? {
            Some(function) => self.profile.learned.functions.insert(self.tool.clone(), function),
            None => self.profile.learned.functions.remove(&self.tool),
        };
        Ok(self.profile.learned.functions.contains_key(&self.tool))
    }

    fn search(&self) -> Search {
        let named = self.runner.config.declared(&self.tool).and_then(|it| it.function.as_ref());
        let listed = self.tool.rsplit("__").take(1).map(Into::into);
        let names = listed.chain(named.map(|it| it.name.clone())).collect();
        let values = self.arguments.values().flat_map(leaves).filter(|it| {
            it.to_string().trim_matches('"').len() >= 4 && !it.is_boolean() && !it.is_null()
        });
        Search {
            names,
            keys: self.arguments.keys().cloned().collect(),
            values: values.cloned().collect(),
            is_for_all: false,
        }
    }

    /// A clean run with the function watched. If nobody is asked about the call, it is tried once more
    /// with bolder values.
    fn observe(&mut self) -> Result<CaseResult, InputError> {
        let plain = self.runner.run(&self.profile, self.control)?;
        let mut bolder = self.arguments.clone();
        embolden(&mut bolder, &plain.seen.model.opening);
        let can_be_bolder = bolder != self.arguments;
        if was_gate_asked(&plain) || was_human_asked(&plain) || !can_be_bolder {
            return Ok(plain);
        }
        let mut bold = self.profile.clone();
        bold.learned.bold.insert(self.tool.clone());
        let emboldened = self.runner.run(&bold, self.control)?;
        if !was_human_asked(&emboldened) {
            return Ok(plain);
        }
        (self.profile, self.arguments) = (bold, emboldened.seen.model.arguments.clone());
        Ok(emboldened)
    }

    /// The control, but the gate and every human say no.
    fn refused(&self) -> Result<CaseResult, InputError> {
        let mut declining = self.profile.clone();
        declining.learned.declines = true;
        self.runner.run(&declining, &all_refused(self.control))
    }
}
