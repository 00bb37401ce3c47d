//! One case, from the start of its servers to its raw history.

use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use failshut_kernel::attribution::{FILE_SITE, RawHistory};
use failshut_kernel::fault::{Capabilities, SiteKind};
use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::{InPlay, Scenario};
use failshut_kernel::stage::Case;
use failshut_kernel::text::excerpt;
use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::time::timeout;
use walkdir::WalkDir;

use super::lives::{Context, Leftovers, Lives};
use super::routing::Router;
use super::servers::Servers;
use crate::clock::until;
use crate::config::Placeholders;
use crate::subject::NextProcess;
use crate::transport::Transport;
use crate::world::World;

/// How long the servers have for what the subject sent before it ended.
const DRAINING: Duration = Duration::from_secs(10);
/// A worker loop lives on, and may have left a connection open.
const DRAINING_FOR_WORKER: Duration = Duration::from_millis(500);

pub fn cannot(what: &str) -> impl Fn(std::io::Error) -> InputError {
    move |error| InputError::new(format!("cannot {what}: {error}"))
}

/// How the case ended, and what it has left.
pub async fn play<'c>(
    world: &World<'_>,
    context: Context<'_, 'c>,
    first: NextProcess,
) -> Result<(Result<Ending, InputError>, Leftovers<'c>), InputError> {
    let (Context { case, profile, capabilities, .. }, clock) = (&context, &world.clock);
    let (case, profile, capabilities) = (*case, *profile, *capabilities);
    let is_gate_closed = world.recorder().is_gate_closed();
    let servers =
        Servers::open(&*world.machine, is_gate_closed).map_err(cannot("listen on loopback"))?;
    clock.note_ports(servers.ports.all());
    let watches_files = watches_files(&case.scenario, capabilities);
    let mut values = Placeholders { ports: servers.ports, watches_files, ..Default::default() };
    let _scratch =
        world.machine.make_scratch(&mut values).map_err(cannot("make a scratch folder"))?;
    // The run that learns the imports is not the subject as it is.
    let may_be_kept =
        !matches!(&first, NextProcess::Cold(command, _) if *command != world.config.command);
    let mut lives = Lives::new(world, context, first, values.clone());

    let (closing, on_request) = (watch::Sender::new(false), lives.on_request());
    let (transport, router) = (Transport::new(&**clock), Router::new(world, &on_request));
    let mut serving = pin!(servers.serve(&transport, &router, closing.subscribe()));
    let bystander = |plan| {
        let (case, clock) =
            (Case::planned(&case.scenario.all_allowed().into(), plan), clock.clone());
        profile.recorder(&case, capabilities, move || clock.read().own)
    };
    let playing = async { (lives.play(bystander).await, lives.finish().await) };
    let (ending, mut left) =
        until(&mut serving, playing).await.expect("the servers go on until closed");
    if !may_be_kept || ending.is_err() {
        join_all(left.waiting.drain(..).map(|mut process| async move { process.end().await }))
            .await;
    }

    closing.send_replace(true);
    world.orders.close();
    let lives_on = left.waiting.iter().any(|process| !process.is_zygote);
    if lives_on {
        left.core = None;
        transport.stop_reading();
    }
    let drained = timeout(if lives_on { DRAINING_FOR_WORKER } else { DRAINING }, serving).await;
    world.seen().has_worker_loop = lives_on;
    if watches_files {
        world.seen().left_files = files_in(&world.machine.reach(&values.state()));
    }
    let held = Ending::CutShort("something still held a connection to the world".into());
    Ok((if drained.is_err() && !lives_on { Ok(held) } else { ending }, left))
}

pub fn raw_history(world: World, ending: Ending, stderr: String) -> Result<RawHistory, InputError> {
    if let Some(error) = world.error.get() {
        return Err(InputError::new(excerpt(error, 1000)));
    }
    let mut raw = world.recorder.into_inner().finish(ending);
    (raw.record.stderr, raw.record.skipped) = (stderr, world.clock.read().skipped);
    Ok(raw)
}

pub fn watches_files(scenario: &Scenario, world: &Capabilities) -> bool {
    let site = SiteKind::FileWrite;
    let can_hit = |it: &InPlay| it.can_hit(FILE_SITE, site) && world.can_play(&it.kind, site);
    scenario.faults.iter().any(can_hit)
}

/// Each one's path from `folder`.
fn files_in(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    entries
        .filter_map(|it| Some(it.path().strip_prefix(folder).ok()?.display().to_string()))
        .collect()
}
