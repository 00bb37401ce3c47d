//! Gives each life of a service its client, and stops the service once that is done.

use std::io;
use std::time::Duration;

use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;

use super::life::Life;
use super::{LOST, OUTPUT_SETTLES, Supervisor};
use crate::peers::service_client::{Port, ServiceClient};

const GRACE: Duration = Duration::from_secs(1);

impl<'a> Supervisor<'a, '_> {
    /// Each life has a port of its own, since the last one's may linger.
    pub(super) fn new_client(&mut self) -> io::Result<Option<ServiceClient<'a>>> {
        let Some(service) = &self.world.config.service else { return Ok(None) };
        let port = Port::claim(&*self.world.machine)?;
        self.values.own_port = port.number;
        self.world.clock.stride_from_now();
        Ok(Some(ServiceClient::new(self.world, service, self.values.clone(), port)))
    }

    pub(super) fn clients(&mut self) -> impl Iterator<Item = &mut ServiceClient<'a>> {
        self.running.iter_mut().filter_map(Life::client)
    }

    pub(super) fn stop_idle_services(&mut self) {
        for life in self.running.iter_mut().filter(|life| !life.is_over()) {
            if let Some(outcome) = life.client().and_then(ServiceClient::look) {
                life.outcome = Some(outcome);
                self.world.clock.stride_from_now();
                life.terminate(self.world.clock.read().own + GRACE);
            }
        }
    }

    /// Whether the subject owes anyone an answer or a next step. A service may rightly do nothing.
    pub(super) fn is_expected_to_act(&mut self) -> bool {
        self.world.config.service.is_none()
            || self.world.activity().in_flight > 0
            || self.clients().any(|client| client.awaits_reply())
    }

    /// Under a fault, a service may rightly refuse to get ready.
    pub(super) async fn dismiss_client(&mut self, life: &mut Life<'_>) -> Result<(), InputError> {
        let how = life.how_it_ended().map_or(LOST.into(), |exit| Ending::Exited(exit).to_string());
        let Some(client) = &mut life.client else { return Ok(()) };
        client.give_up();
        if client.is_ready() || self.world.recorder().stage.any_fault_fired() {
            return Ok(());
        }
        tokio::time::sleep(OUTPUT_SETTLES).await;
        Err(InputError::new(format!(
            "the service never got ready: {how}. It must {}, as {{port}} or $FAILSHUT_PORT. {}",
            client.readiness(),
            life.process.last_lines()
        )))
    }
}
