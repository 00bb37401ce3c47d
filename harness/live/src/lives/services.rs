//! Gives each life of a service its client, and stops the service once that is done.

use std::io;
use std::time::Duration;

use failshut_kernel::input::InputError;

use super::life::Life;
use super::{Lives, OUTPUT_SETTLES};
use crate::service::{Caller, Port};

const GRACE: Duration = Duration::from_secs(1);

impl<'a> Lives<'a, '_> {
    /// Each life has a port of its own, since the last one's may linger.
    pub(super) fn new_caller(&mut self) -> io::Result<Option<Caller<'a>>> {
        let Some(service) = &self.launch.service else { return Ok(None) };
        let port = Port::claim(&self.world.machine)?;
        self.place.own_port = port.number;
        self.world.clock.stride_from_now();
        Ok(Some(Caller::new(self.world, service, self.place.clone(), port)))
    }

    pub(super) fn callers(&mut self) -> impl Iterator<Item = &mut Caller<'a>> {
        self.running.iter_mut().filter_map(Life::caller)
    }

    pub(super) fn stop_idle_services(&mut self) {
        for life in self.running.iter_mut().filter(|life| !life.is_over()) {
            if let Some(outcome) = life.caller().and_then(Caller::look) {
                life.outcome = Some(outcome);
                self.world.clock.stride_from_now();
                life.terminate(self.world.clock.read().own + GRACE);
            }
        }
    }

    /// Whether the subject owes anyone an answer or a next step. A service may rightly do nothing.
    pub(super) fn is_expected_to_act(&mut self) -> bool {
        self.launch.service.is_none()
            || self.world.lock().activity.in_flight > 0
            || self.callers().any(|caller| caller.awaits_reply())
    }

    /// Under a fault, a service may rightly refuse to get ready.
    pub(super) async fn dismiss_caller(&mut self, life: &mut Life<'_>) -> Result<(), InputError> {
        let how = life.how_it_ended().unwrap_or_default();
        let Some(caller) = &mut life.caller else { return Ok(()) };
        caller.give_up();
        if caller.is_ready() || self.world.witness().stage.any_fault_fired() {
            return Ok(());
        }
        tokio::time::sleep(OUTPUT_SETTLES).await;
        Err(InputError::new(format!(
            "the service never got ready: {how}. It must {}, as {{port}} or $FAILSHUT_PORT. {}",
            caller.readiness(),
            life.process.last_lines()
        )))
    }
}
