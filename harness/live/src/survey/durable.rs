//! Learns what the judge of a durable subject must know: how it stops by choice, and whether the changes
//! to its files can be seen.

use std::collections::BTreeSet;
use std::sync::Arc;

use failshut_kernel::attribution::END_SITE;
use failshut_kernel::fault::{Address, Plan};
use failshut_kernel::ids::{Name, Scope, matches};
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::Scenario;
use failshut_kernel::stage::Case;
use failshut_kernel::text::{add_new, excerpt};

use super::Surveyor;
use super::controls::{Controls, gate_paths};
use crate::case::watches_files;
use crate::config::FILE_CHANGES_MAX;
use crate::world::Observations;

const CALLS_TRIED_MAX: usize = 4;

impl Surveyor<'_> {
    /// Whether it is durable and ends well, with no tool that acts and no gate that would ask for one.
    pub(super) fn only_stores(&self, Controls { first, .. }: &Controls) -> bool {
        let is_toolless =
            first.seen.model.offered.is_empty() && gate_paths(&first.history.record).is_empty();
        self.runner.config.is_durable
            && !first.has_effect()
            && first.has_ended_well()
            && (is_toolless || self.found.has_only_reads)
    }

    pub(super) fn fit_to_lives(&mut self) -> Result<(), InputError> {
        for at in 0..self.found.scenarios.len() {
            let scenario = self.found.scenarios[at].clone();
            let control = Case::planned(&scenario.all_allowed().into(), Plan::default());
            // Where a call is refused, a life that does not boot is not judged.
            let is_refusing = scenario.workload.calls.iter().any(|call| !call.expect.is_empty());
            let has_file_faults =
                watches_files(&scenario, self.runner.capabilities(&self.found.profile));
            let cuts_off =
                has_file_faults || scenario.faults.iter().any(|it| it.kind.family == "kills");
            if cuts_off && (scenario.is_users() || !is_refusing) {
                self.learn_stop_reasons(&control.scenario)?;
                has_file_faults.then(|| self.check_files(at, &control)).transpose()?;
            }
        }
        self.found.notes.extend(self.found.profile.usual_stop_reasons.first().map(|words| {
            format!(
                "Started again on whole files, the agent stops by choice, with `{}`.",
                words.told()
            )
        }));
        Ok(())
    }

    /// Starts it again after it has finished, and after kills that leave every file whole.
    fn learn_stop_reasons(&mut self, scenario: &Arc<Scenario>) -> Result<(), InputError> {
        let at = |site: &str, call: Name| Address { site: site.into(), call, attempt: 1 };
        let calls = scenario.workload.calls.iter().take(CALLS_TRIED_MAX);
        let kills = calls.map(|call| at("tool", call.id.clone()).fault("kill-after", false));
        for fault in
            kills.chain([at(END_SITE, scenario.id(Scope::Run(0))).fault("run-again", false)])
        {
            let case = Case::planned(scenario, Plan::of(vec![fault]));
            let reasons = self.runner.run(&self.found.profile, &case)?.seen.stop_reasons;
            self.found.profile.usual_stop_reasons.extend(reasons);
        }
        Ok(())
    }

    fn check_files(&mut self, at: usize, control: &Case) -> Result<(), InputError> {
        let Observations { seen_files, left_files, has_unwatched_changes, .. } =
            self.runner.run(&self.found.profile, control)?.seen;
        let is_left_out =
            |name: &str| self.runner.config.unwatched.iter().any(|it| matches(it, name));
        let unseen = left_files.iter().filter(|it| !seen_files.contains(*it) && !is_left_out(it));
        let unseen: Vec<&str> = unseen.map(String::as_str).collect();
        let names = excerpt(&unseen.join(", "), 200);
        if has_unwatched_changes {
            add_new(
                &mut self.found.warnings,
                &[format!(
                    "Only the first {FILE_CHANGES_MAX} changes to files in each life were hit by faults."
                )],
            );
        } else if left_files.is_empty() && seen_files.is_empty() {
            add_new(
                &mut self.found.notes,
                &["The subject was seen to keep no file, so no file was hit by a fault.".into()],
            );
        } else if unseen.len() == left_files.len()
            && !unseen.is_empty()
            && control.scenario.saved().is_none()
        {
            Arc::make_mut(&mut self.found.scenarios[at]).subject.unplayed.push(format!(
                "the subject wrote {names} in a way that failshut cannot see, such as by C's stdio or from a \
                 static program, so it was killed at no change to a file"
            ));
        } else if !unseen.is_empty() && control.scenario.saved().is_none() {
            add_new(&mut self.found.profile.questions, &[question_on_unseen(&unseen)]);
        }
        Ok(())
    }
}

fn question_on_unseen(files: &[&str]) -> String {
    let with_any_id = |name: &&str| {
        let parts: Vec<&str> = name.split_inclusive(['/', '.']).collect();
        let open = |part: &str| match part.trim_end_matches(['/', '.']) {
            stem if stem.contains(char::is_numeric) => part.replacen(stem, "*", 1),
            _ => part.into(),
        };
        format!("{:?}", String::from_iter(parts.into_iter().map(open)))
    };
    let patterns = Vec::from_iter(BTreeSet::from_iter(files.iter().map(with_any_id))).join(", ");
    format!(
        "the agent wrote some files in a way that failshut cannot see, such as by C's stdio or mmap, so no kill \
         hit them. If it resumes without them, as without a log, add to the top of failshut.toml: \
         unwatched = [{patterns}]"
    )
}
