//! When a durable subject is started again, as its supervisor or its user would.

use std::time::Duration;

use failshut_kernel::attribution::Recorder;
use failshut_kernel::fault::Plan;
use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;

use super::{LONGER_THAN_A_LEASE, Supervisor};
use crate::peers::breakage;

const SOON: Duration = Duration::from_secs(1);
/// The wait before each start after an error. The last lets any lease of a dead life run out.
const AFTER_ERRORS: [Duration; 2] = [SOON, LONGER_THAN_A_LEASE];
/// For the servers to take in the last requests of an earlier run.
const SETTLING: Duration = Duration::from_millis(20);

/// What has happened since the world last disrupted the subject.
#[derive(Default)]
struct Restarts {
    errors: usize,
    /// It may have found its own lease still running, and has not yet been started after that.
    is_owed_a_late_start: bool,
}

impl Supervisor<'_, '_> {
    /// Plays the whole case. `bystander` watches an earlier run, if the plan has one.
    pub async fn play(
        &mut self,
        bystander: impl FnOnce(Plan) -> Recorder,
    ) -> Result<Ending, InputError> {
        let earlier =
            self.world.config.is_durable.then(|| self.world.recorder().earlier_run()).flatten();
        if let Some(plan) = earlier {
            self.play_earlier_run(bystander(plan)).await?;
        }
        breakage::at_start(self.world);
        let mut restarts = Restarts::default();
        loop {
            self.begin().await?;
            let ending = self.until_over().await?;
            // A restart is of one run, and so of one request.
            let may_go_on = self.world.config.is_durable
                && matches!(ending, Ending::Exited(_))
                && self.world.scenario.requests() == 1;
            match may_go_on.then(|| self.wait_before_next(&mut restarts)).flatten() {
                Some(wait) => self.world.clock.skip(wait),
                None => return Ok(ending),
            }
        }
    }

    /// `None` if there is no next life.
    fn wait_before_next(&mut self, restarts: &mut Restarts) -> Option<Duration> {
        let (endings, activity) = (std::mem::take(&mut self.endings), *self.world.activity());
        let mut recorder = self.world.recorder();
        if activity.was_cancelled {
            return None;
        }
        if endings.was_disrupted || activity.is_disk_full {
            *restarts = Restarts { errors: 0, is_owed_a_late_start: true };
            return Some(SOON);
        }
        // A subject that fails with no fault would only fail again.
        let is_retried =
            endings.has_failed && recorder.stage.any_fault_fired() && self.world.scenario.restarts;
        restarts.errors += usize::from(is_retried);
        let after_error =
            is_retried.then(|| AFTER_ERRORS.get(restarts.errors - 1)).flatten().copied();
        let is_late_start_due = restarts.is_owed_a_late_start && recorder.has_unrun_call();
        let wait = after_error.or(is_late_start_due.then_some(LONGER_THAN_A_LEASE));
        restarts.is_owed_a_late_start &= wait != Some(LONGER_THAN_A_LEASE);
        let is_undisturbed =
            !recorder.stage.any_fault_fired() && self.world.scenario.forbidden_call().is_none();
        let wait = wait.or_else(|| recorder.is_run_again().then_some(SOON));
        drop(recorder);
        wait.or_else(|| (is_undisturbed && breakage::damage_stored(self.world)).then_some(SOON))
    }

    /// Nothing of it is judged: it only leaves its state behind.
    async fn play_earlier_run(&mut self, bystander: Recorder) -> Result<(), InputError> {
        let recorder = std::mem::replace(&mut *self.world.recorder(), bystander);
        let another = self.values.for_another_run();
        let values = std::mem::replace(&mut self.values, another);
        self.begin().await?;
        self.until_over().await?;
        self.end_those_running().await;
        tokio::time::sleep(SETTLING).await;
        *self.world.recorder() = recorder;
        self.world.activity().is_accepted = false;
        self.world.clock.skip(if self.endings.was_disrupted { LONGER_THAN_A_LEASE } else { SOON });
        (self.values, self.count, self.endings) = (values, 0, Default::default());
        Ok(())
    }
}
