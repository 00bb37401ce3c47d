//! One case, from the start of its servers to its end.

use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use failshut_kernel::attribution::FILE_SITE;
use failshut_kernel::fault::{Action, Capabilities, SiteKind};
use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::{InPlay, Scenario};
use failshut_kernel::stage::Case;
use futures_util::future::join;
use tokio::sync::watch;
use tokio::time::timeout;
use walkdir::WalkDir;

use super::routing::Router;
use super::servers::Servers;
use super::supervisor::{Lease, Supervisor};
use crate::clock::until;
use crate::config::Placeholders;
use crate::observers::acts;
use crate::peers::breakage;
use crate::transport::Transport;
use crate::world::World;

/// How long the servers have for what the subject sent before it ended.
const DRAINING: Duration = Duration::from_secs(10);

pub fn cannot(what: &str) -> impl Fn(std::io::Error) -> InputError {
    move |error| InputError::new(format!("cannot {what}: {error}"))
}

/// Gives how the case ended, and the end of the subject's standard error.
pub async fn play(
    world: &World<'_>,
    lease: &mut Lease<'_>,
) -> Result<(Ending, String), InputError> {
    let World { machine, clock, scenario, .. } = world;
    let (profile, capabilities) = (lease.profile, world.recorder().stage.world);
    let servers = Servers::open(world).map_err(cannot("listen on loopback"))?;
    let watches_files = watches_files(scenario, capabilities);
    let mut values = Placeholders { ports: servers.ports, watches_files, ..Default::default() };
    let _scratch = machine.make_scratch(&mut values).map_err(cannot("make a scratch folder"))?;
    machine.watch_acts(world.learned.watches_acts());
    machine.watch_uses(world.learned.traces_path());
    world.seen().values = values.clone();
    let mut supervisor = Supervisor::new(world, lease, values.clone());

    let closing = watch::Sender::new(false);
    let (transport, router) = (Transport::new(&**clock), Router::new(world));
    let mut serving = pin!(servers.serve(&transport, &router, closing.subscribe()));
    let bystander = |plan| {
        let case = Case::planned(&scenario.all_allowed().into(), plan);
        profile.recorder(&case, capabilities, clock.clone())
    };
    let playing = async { (supervisor.play(bystander).await, supervisor.finish().await) };
    let played = until(join(&mut serving, breakage::keep_time(world)), playing).await;
    world.breakage.take();
    let (ending, stderr) = played.expect("the servers go on until closed");

    acts::take_in(world);
    machine.watch_uses(false);
    machine.divert_to(None);
    closing.send_replace(true);
    world.orders.close();
    let drained = timeout(DRAINING, serving).await;
    if watches_files {
        world.seen().left_files = files_in(&machine.reach(&values.state()));
    }
    let held = Ending::CutShort("something still held a connection to the world".into());
    Ok((if drained.is_err() { held } else { ending? }, stderr))
}

pub fn watches_files(scenario: &Scenario, world: &Capabilities) -> bool {
    let site = SiteKind::FileWrite;
    let can_hit = |it: &InPlay| it.can_hit(FILE_SITE, site) && world.can_play(&it.kind, site);
    // It must know which files the subject stores, to damage one.
    let damages = |it: &InPlay| {
        matches!(it.kind.action, Action::Damage(_)) && scenario.forbidden_call().is_none()
    };
    let is_durable = scenario.dialect.fault("disk-full").is_some_and(|it| world.can_play(it, site));
    scenario.faults.iter().any(|it| can_hit(it) || is_durable && damages(it))
}

/// Each one's path from `folder`.
fn files_in(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    entries
        .filter_map(|it| Some(it.path().strip_prefix(folder).ok()?.display().to_string()))
        .collect()
}
