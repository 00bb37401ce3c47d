//! Plays the caller: boots the nodes, takes the scenario's steps, and heals the world.

use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use failshut_kernel::history::{Ending, Record, ReportedError, Status, What};
use failshut_kernel::ids::{Node, Scope};
use failshut_kernel::scenario::{Act, Set};
use futures_util::FutureExt;
use futures_util::future::{join_all, select, select_all};
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::sleep::{sleep, timeout};
use super::subject::Running;
use super::tasks::{panic_message, quieten_subjects};
use super::{Injected, Sim, World, wire};
use crate::engine;
use crate::run::{Failure, Outcome, Run};

/// How long a boot or a run may take, in virtual time.
const PATIENCE: Duration = Duration::from_secs(3600);
/// How long a subject has after the faults stop, to let leases lapse and to recover.
const SETTLING: Duration = Duration::from_secs(1800);
const GATE_RESTART: Duration = Duration::from_secs(1);
const BOOTS_MAX: usize = 5;

/// Runs one case to its end on this thread.
pub(crate) fn simulate(sim: &Arc<Sim>) -> Record {
    quieten_subjects();
    engine::run(sim.schedule.into(), async {
        let case = [take_steps(sim).boxed_local(), restart_gate(sim).boxed_local()];
        select(pin!(sim.overran.notified()), select_all(case)).await;
        sim.stop(Node::Agent);
        sim.stop(Node::Gate);
        // Lets the engine drop the killed tasks, which it would otherwise leak.
        sleep(Duration::from_millis(1)).await;
    });
    sim.stage.lock().finish()
}

async fn take_steps(sim: &Arc<Sim>) {
    sim.seed_rows();
    sim.seed_files();
    boot_gate(sim).await;
    agent(sim).await;
    let steps = &sim.scenario.workload.steps;
    let numbers: Vec<usize> = (0..steps.len()).collect();
    for together in numbers.chunk_by(|_, &next| steps[next].with_previous) {
        let kept = together.iter().filter(|&&step| !sim.skip.contains(&steps[step].id));
        join_all(kept.map(|&step| take_step(sim, step))).await;
    }
    heal(sim).await;
    if has_died_since_healing(sim) {
        settle(sim).await;
    }
}

fn has_died_since_healing(sim: &Sim) -> bool {
    let stage = sim.stage.lock();
    let mut since = stage.events().iter().rev().take_while(|it| !matches!(it.what, What::Healed));
    since.any(|event| matches!(event.what, What::Ended(Ending::Crashed)))
}

async fn take_step(sim: &Arc<Sim>, number: usize) {
    let step = &sim.scenario.workload.steps[number];
    if step.after_ms > 0 {
        sleep(Duration::from_millis(step.after_ms.into())).await;
    }
    match &step.act {
        Act::Write(write) => sim.edit_file(write),
        Act::Set(set) => sim.set_fields(Scope::Process, &set.table, &set.key, fields_of(sim, set)),
        Act::Wait(ms) => {
            agent(sim).await;
            sleep(Duration::from_millis((*ms).into())).await;
        }
        Act::Restart => sim.crash(Node::Agent, false),
        Act::Heal => heal(sim).await,
        Act::Run(_) | Act::Resume(_) | Act::ResumeAgain(_) | Act::Repeat(_) => {}
    }
    sim.stage.lock().take_step(number);
    match step.act {
        Act::Run(run) => visit(sim, run, sim.scenario.workload.runs[run].older).await,
        Act::Resume(run) if is_parked(sim, run) => visit(sim, run, true).await,
        Act::ResumeAgain(run) => visit(sim, run, true).await,
        Act::Repeat(run) => visit(sim, run, false).await,
        _ => {}
    }
}

fn fields_of(sim: &Sim, set: &Set) -> Map<String, Value> {
    let now = set.now.iter().map(|name| (name.to_string(), (sim.now().as_millis() as u64).into()));
    set.fields.clone().into_iter().chain(now).collect()
}

/// Whether the caller was last told that the run is parked.
fn is_parked(sim: &Sim, run: usize) -> bool {
    let stage = sim.stage.lock();
    let mut events = stage.events().iter().rev().filter(|event| event.scope == Scope::Run(run));
    let ending = events.find_map(|event| match &event.what {
        What::Ended(ending) => Some(ending),
        _ => None,
    });
    matches!(ending, Some(Ending::Returned { status, .. }) if status.is_parked())
}

async fn heal(sim: &Arc<Sim>) {
    if !sim.stage.lock().heal() {
        return;
    }
    let any_fault = sim.stage.lock().any_fault_fired();
    if any_fault || sim.scenario.workload.steps.iter().any(|step| matches!(step.act, Act::Restart))
    {
        settle(sim).await;
    }
}

async fn settle(sim: &Arc<Sim>) {
    agent(sim).await;
    sleep(SETTLING).await;
}

async fn visit(sim: &Arc<Sim>, run: usize, resumed: bool) {
    let (spec, scope) = (&sim.scenario.workload.runs[run], Scope::Run(run));
    let agent = agent(sim).await;
    sim.stage.lock().begin_visit(run, resumed);
    sim.tell(scope, What::Started { resumed });
    let Some((world, agent)) = agent else {
        return sim.tell(scope, What::Ended(Ending::Unavailable));
    };
    let request = Run {
        id: spec.id.to_string(),
        conversation: spec.conversation.to_string(),
        principal: spec.principal.to_string(),
        claimed: spec.claimed && !resumed,
        resumed,
    };
    let world = World { scope, ..world };
    let (done, ended) = oneshot::channel();
    world.clone().spawn(async move {
        let ending = match AssertUnwindSafe(agent.run(world.clone(), request)).catch_unwind().await
        {
            Ok(Ok(Outcome::Failed(failure))) => {
                Ending::Returned { status: Status::Failed, failure: Some(told(failure)) }
            }
            Ok(Ok(outcome)) => Ending::Returned { status: outcome.status(), failure: None },
            Ok(Err(failure)) => Ending::Error(told(failure)),
            Err(panic) => Ending::Panicked {
                message: panic_message(&*panic),
                injected: panic.is::<Injected>(),
            },
        };
        // Recorded here, so that nothing comes between the run's last act and its end.
        world.note(What::Ended(ending));
        if world.sim.state.lock().is_alive(&world) {
            let _ = done.send(());
        }
    });
    match timeout(PATIENCE, ended).await {
        Some(Ok(())) => {}
        Some(Err(_)) => sim.tell(scope, What::Ended(Ending::Crashed)),
        None => {
            let why = "the run has neither ended nor parked after an hour of virtual time";
            sim.tell(scope, What::Ended(Ending::Stuck(why.into())));
        }
    }
}

fn told(failure: Failure) -> ReportedError {
    let first: &(dyn Error + 'static) = &*failure.cause;
    let mut causes = std::iter::successors(Some(first), |cause| (*cause).source());
    let cause =
        causes.find_map(|cause| cause.downcast_ref::<Injected>()).map(|cause| cause.site.clone());
    ReportedError {
        message: failure.to_string(),
        cause,
        retryable: failure.retryable,
        refusal: failure.refusal,
    }
}

/// The agent's process, which is started if it is not running.
async fn agent(sim: &Arc<Sim>) -> Option<(World, Arc<dyn Running>)> {
    let _booting = sim.booting.lock().await;
    for _ in 0..BOOTS_MAX {
        if sim.state.lock().running.is_some() {
            break;
        }
        let (world, _) = sim.start(Node::Agent);
        let (boot, booted) = (sim.subject.agent.clone(), world.clone());
        let started = boot_on(&world, async move {
            let running = boot(booted.clone()).await?;
            booted.sim.state.lock().running = Some(running);
            Ok(())
        });
        // Only a crash during the boot is worth another try.
        if started.await.is_some() {
            break;
        }
    }
    let state = sim.state.lock();
    let life = state.agent.as_ref()?.number;
    Some((
        World { sim: sim.clone(), node: Node::Agent, life, scope: Scope::Process },
        state.running.clone()?,
    ))
}

async fn boot_gate(sim: &Arc<Sim>) {
    let (world, node) = sim.start(Node::Gate);
    let (boot, booted) = (sim.subject.gate.clone(), world.clone());
    let start = async move {
        let gate = match boot {
            Some(boot) => Some(boot(booted.clone()).await?),
            None => None,
        };
        booted.spawn(wire::serve(booted.clone(), node.listen().await?, gate));
        Ok(())
    };
    boot_on(&world, start).await;
}

async fn restart_gate(sim: &Arc<Sim>) {
    loop {
        sim.gate_died.notified().await;
        sleep(GATE_RESTART).await;
        sim.stop(Node::Gate);
        boot_gate(sim).await;
    }
}

/// Runs `boot` on the world's node and records how it went. `None` if the node died meanwhile.
async fn boot_on(
    world: &World,
    boot: impl Future<Output = Result<(), Failure>> + Send + 'static,
) -> Option<()> {
    let (done, booted) = oneshot::channel();
    world.spawn(AssertUnwindSafe(boot).catch_unwind().map(|result| drop(done.send(result))));
    let error = match timeout(PATIENCE, booted).await {
        Some(Err(_)) => return None,
        Some(Ok(Ok(result))) => result.err().map(|failure| failure.to_string()),
        Some(Ok(Err(panic))) => Some(format!("panic: {}", panic_message(&*panic))),
        None => Some("its boot never ends".into()),
    };
    if error.is_some() {
        world.sim.stop(world.node);
    }
    world.sim.tell(Scope::Process, What::Booted { node: world.node, error });
    Some(())
}
