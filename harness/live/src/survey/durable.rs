//! Learns what the judge of a durable subject must know: how it stops by choice, and whether the changes
//! to its files can be seen.

use std::sync::Arc;

use failshut_kernel::calls::END_SITE;
use failshut_kernel::ids::{Name, Scope};
use failshut_kernel::input::InputError;
use failshut_kernel::plan::{Address, Plan};
use failshut_kernel::scenario::Scenario;
use failshut_kernel::stage::Case;
use failshut_kernel::text::{add_new, excerpt};

use super::Survey;
use crate::limits::FILE_CHANGES_MAX;
use crate::supervisor::Supervisor;
use crate::world::Traits;

const CALLS_TRIED_MAX: usize = 4;

impl Survey {
    pub(super) fn fit_to_lives(&mut self, supervisor: &mut Supervisor) -> Result<(), InputError> {
        for at in 0..self.scenarios.len() {
            let scenario = self.scenarios[at].clone();
            let control = Case::planned(&scenario.all_allowed().into(), Plan::default());
            // Where a call is refused, a life that does not boot is not judged.
            let is_refusing = scenario.workload.calls.iter().any(|call| !call.expect.is_empty());
            let cuts_off = scenario.faults.iter().any(|it| it.kind.family == "kills")
                || supervisor.watches_files(&control);
            if cuts_off && (scenario.is_users || !is_refusing) {
                learn_last_words(supervisor, &control.scenario)?;
                self.check_files(at, supervisor, &control)?;
            }
        }
        self.warnings.extend(supervisor.usual_last_words.first().map(|words| {
            format!(
                "Started again on whole files, the subject stops with `{}`. That was taken for a choice, so a \
                 failed start that ends with the same error would not show.",
                words.told()
            )
        }));
        Ok(())
    }

    fn check_files(
        &mut self,
        at: usize,
        supervisor: &Supervisor,
        control: &Case,
    ) -> Result<(), InputError> {
        if !supervisor.watches_files(control) {
            return Ok(());
        }
        let Traits { seen_files, left_files, has_unwatched_changes, .. } =
            supervisor.play(control)?.traits;
        let unseen: Vec<&str> =
            left_files.iter().filter(|it| !seen_files.contains(*it)).map(String::as_str).collect();
        let names = excerpt(&unseen.join(", "), 200);
        if has_unwatched_changes {
            add_new(
                &mut self.warnings,
                &[format!(
                    "Only the first {FILE_CHANGES_MAX} changes to files in each life were hit by faults."
                )],
            );
        } else if left_files.is_empty() && seen_files.is_empty() {
            add_new(&mut self.notes, &["The subject keeps no file in $FAILSHUT_STATE_DIR, so no file was hit by a fault.".into()]);
        } else if unseen.len() == left_files.len()
            && !unseen.is_empty()
            && control.scenario.saved.is_none()
        {
            Arc::make_mut(&mut self.scenarios[at]).unplayed.push(format!(
                "the subject wrote {names} in a way that failshut cannot see, such as by C's stdio or from a \
                 static program, so it was killed at no change to a file"
            ));
        } else if !unseen.is_empty() {
            add_new(
                &mut self.warnings,
                &[format!("No change to these files was seen, so no fault hit them: {names}.")],
            );
        }
        Ok(())
    }
}

/// Starts it again after it has finished, and after kills that leave every file whole.
fn learn_last_words(
    supervisor: &mut Supervisor,
    scenario: &Arc<Scenario>,
) -> Result<(), InputError> {
    let at = |site: &str, call: Name| Address { site: site.into(), call, attempt: 1 };
    let calls = scenario.workload.calls.iter().take(CALLS_TRIED_MAX);
    let kills = calls.map(|call| at("tool", call.id.clone()).fault("kill-after", false));
    for fault in kills.chain([at(END_SITE, scenario.id(Scope::Run(0))).fault("run-again", false)]) {
        let played = supervisor.play(&Case::planned(scenario, Plan::of(vec![fault])))?;
        supervisor.usual_last_words.extend(played.traits.last_words);
    }
    Ok(())
}
