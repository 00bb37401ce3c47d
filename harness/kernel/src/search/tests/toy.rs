//! A world with no I/O and no time, whose agent is a closure that is run for each call.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;

use super::written::{brief, sorted};
use crate::dialect::Endpoint;
use crate::fault::{Budget, Capabilities, Feature, Label, Plan, SiteKind};
use crate::generate::Repertoire;
use crate::history::{Ending, Exit, Record, What};
use crate::ids::{Name, Node, Scope};
use crate::input::InputError;
use crate::judge::judge;
use crate::report::{Phase, ReportData};
use crate::scenario::{Act, Origin, Scenario};
use crate::search::space::Space;
use crate::search::{Abandon, Backend, Description, Options, Progress, Ran, Search};
use crate::stage::{Case, Delivery, Move, Stage, ToolOutcome, ToolRequest};

/// Its cases are cheap and repeatable, as the simulator's are.
pub const SIM: Capabilities = Capabilities::ALL;
/// Its cases are dear and may differ from run to run, as a command's do.
pub const LIVE: Capabilities = Capabilities {
    plays: |_, _| true,
    features: &[Feature::Overdue],
    is_repeatable: false,
    budget: Budget {
        depth: 2,
        draws_pairs: false,
        written_every: 2,
        cases_a_scenario: 2,
        has_short_batches: true,
        trims_workload: false,
    },
    ..SIM
};
/// It searches as the simulator does, but plays no case twice.
pub const ONCE: Capabilities = Capabilities { is_repeatable: false, ..SIM };

/// Only a broken search comes near these limits.
pub const WAIT_MAX: Duration = Duration::from_secs(20);
const CASES_MAX: usize = 500;
const TOLD_MAX: usize = 1000;

#[derive(Clone)]
pub struct Toy {
    agent: Arc<dyn Fn(&mut Call) + Send + Sync>,
    pub world: &'static Capabilities,
    pub options: Options,
    pub about: Description,
    pub repertoire: Option<Repertoire>,
    /// Adds to each record what a world knows beside the history.
    pub completes: fn(&mut Record),
    pub stops_at: fn(&Told) -> bool,
    played: Arc<Mutex<Vec<(Phase, Case)>>>,
    told: Arc<Mutex<Vec<Told>>>,
}

/// One report of progress.
#[derive(Clone, Copy, Debug)]
pub struct Told {
    pub phase: Phase,
    pub done: u64,
    pub total: Option<u64>,
    pub later: u64,
    pub findings: usize,
}

impl Toy {
    pub fn new(
        world: &'static Capabilities,
        agent: impl Fn(&mut Call) + Send + Sync + 'static,
    ) -> Self {
        Self {
            agent: Arc::new(agent),
            world,
            options: Options { seeds: 0, jobs: 1, ..Options::default() },
            about: Description::default(),
            repertoire: None,
            completes: |_| (),
            stops_at: |_| false,
            played: Arc::default(),
            told: Arc::default(),
        }
    }

    /// Its bug is that it runs the tool again when `repeats` says so.
    pub fn repeating(
        world: &'static Capabilities,
        repeats: impl Fn(&mut Call) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::new(world, move |call| {
            call.act();
            if repeats(call) {
                call.act();
            }
        })
    }

    /// A sound agent that passes the points `p1` to `pN`.
    pub fn passing(world: &'static Capabilities, points: usize) -> Self {
        Self::new(world, move |call| {
            call.pass(points);
            call.act();
        })
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn search<const N: usize>(&self, scenarios: [Scenario; N]) -> ReportData {
        self.try_search(scenarios).unwrap()
    }

    pub fn try_search<const N: usize>(
        &self,
        scenarios: [Scenario; N],
    ) -> Result<ReportData, InputError> {
        let scenarios = scenarios.map(Arc::new);
        let mut tell = |Progress { phase, done, total, later, findings }: Progress| {
            let told = Told { phase, done, total, later, findings: findings.len() };
            self.told.lock().push(told);
            assert!(self.told.lock().len() < TOLD_MAX, "the search does not end");
            if (self.stops_at)(&told) {
                self.stop();
            }
        };
        Search::new(Arc::new(self.clone()), &scenarios, &self.options, &mut tell).run(&scenarios)
    }

    pub fn replay(&self, scenario: Scenario, plan: Plan) -> (ReportData, Option<Ran>) {
        let scenarios = [Arc::new(scenario)];
        let case = Case::planned(&scenarios[0], plan);
        Search::new(Arc::new(self.clone()), &scenarios, &self.options, &mut |_| ())
            .replay(case)
            .unwrap()
    }

    pub fn stop(&self) {
        self.options.stop.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    pub fn told(&self) -> Vec<Told> {
        self.told.lock().clone()
    }

    /// In the order in which they began, with those that shrink and confirm.
    pub fn cases(&self, phase: Phase) -> Vec<Case> {
        self.played.lock().iter().filter(|it| it.0 == phase).map(|it| it.1.clone()).collect()
    }

    pub fn plans(&self, phase: Phase) -> Vec<String> {
        sorted(self.cases(phase).iter().map(|case| brief(&case.plan.faults)))
    }

    pub fn runs(&self, counts: impl Fn(&Case) -> bool) -> usize {
        self.played.lock().iter().filter(|(_, case)| counts(case)).count()
    }

    /// Plays a case outside any search.
    pub fn ran(&self, case: &Case) -> Ran {
        let record = self.play(case, &|_| ());
        let judgement = judge(&record);
        Ran { record, judgement, hung: false, is_rerun: false, took: Duration::ZERO }
    }

    /// What the control shows.
    pub fn space(&self, scenario: Scenario) -> Space {
        let scenario = Arc::new(scenario);
        Space::new(&scenario, &mut self.play(&Case::control(&scenario), &|_| ()))
    }

    /// What the control and the single faults show.
    pub fn swept(&self, scenario: Scenario) -> Space {
        let mut space = self.space(scenario);
        for faults in space.singles() {
            let case = Case { plan: Plan::of(faults), ..Case::control(&space.scenario) };
            space.learn(&case.plan.faults, self.play(&case, &|_| ()).reached);
        }
        space
    }

    fn stage(&self, case: &Case) -> Stage {
        Stage::new(case, &[], self.world, Box::new(Duration::default))
    }

    fn play(&self, case: &Case, watch: &dyn Fn(Abandon)) -> Record {
        let (mut stage, workload) = (self.stage(case), &case.scenario.workload);
        let is_kept = |id: &Name| !case.plan.skip.contains(id);
        for step in workload.steps.iter().filter(|step| is_kept(&step.id)) {
            let Act::Run(run) = step.act else { continue };
            stage.note(Scope::Run(run), What::Started { resumed: false });
            let mut ending = Ending::Exited(Exit::Code(0));
            for number in workload.runs[run].calls.clone() {
                let (spec, stage, ending) = (&workload.calls[number], &mut stage, &mut ending);
                if is_kept(&spec.id) {
                    if spec.origin == Origin::Scripted {
                        stage.note(Scope::Call(number), What::Made);
                    }
                    let id = &spec.id;
                    (self.agent)(&mut Call { toy: self, case, id, number, stage, ending, watch });
                }
            }
            stage.note(Scope::Run(run), What::Ended(ending));
        }
        let mut record = stage.finish();
        (self.completes)(&mut record);
        record
    }
}

impl Backend for Toy {
    fn describe(&self) -> Description {
        self.about.clone()
    }

    fn capabilities(&self) -> &'static Capabilities {
        self.world
    }

    fn repertoire(&self) -> Option<Repertoire> {
        self.repertoire.clone()
    }

    fn run(&self, case: &Case, watch: &dyn Fn(Abandon)) -> Result<Record, InputError> {
        let phase = self.told.lock().last().map_or(Phase::Saved, |told| told.phase);
        self.played.lock().push((phase, case.clone()));
        assert!(self.played.lock().len() < CASES_MAX, "the search does not end");
        Ok(self.play(case, watch))
    }
}

/// What the agent can do about one call.
pub struct Call<'a> {
    pub toy: &'a Toy,
    pub case: &'a Case,
    pub id: &'a str,
    pub stage: &'a mut Stage,
    pub ending: &'a mut Ending,
    pub watch: &'a dyn Fn(Abandon),
    number: usize,
}

impl Call<'_> {
    pub fn note(&mut self, what: What) {
        self.stage.note(Scope::Call(self.number), what);
    }

    /// Whether a fault fires at the site.
    pub fn meets(&mut self, site: &str, kind: SiteKind) -> bool {
        self.stage.visit(site, kind, Scope::Call(self.number), |_| true).is_some()
    }

    pub fn fails(&mut self, point: &str) -> bool {
        self.meets(point, SiteKind::Point)
    }

    /// Passes the points `p1` to `pN`, and gives the numbers of those that failed.
    pub fn pass(&mut self, points: usize) -> Vec<usize> {
        (1..=points).filter(|number| self.fails(&format!("p{number}"))).collect()
    }

    pub fn is_delayed(&mut self, point: &str) -> bool {
        let arrival = self.stage.arrive(point.into(), SiteKind::Point, Scope::Call(self.number));
        let is_delayed = arrival.delay_ms > 0;
        self.stage.fault(Node::Agent, arrival, |_| true);
        is_delayed
    }

    pub fn ask(&mut self) -> Label {
        self.ask_with("{}")
    }

    pub fn ask_with(&mut self, body: &str) -> Label {
        let exchange = self.stage.open_accepted_exchange(self.number, Endpoint::default());
        self.stage.receive_request(&exchange, "/v1/data/allow", body.as_bytes());
        let delivery = match self.stage.gate_move(&exchange) {
            Move::Serve(served) => Delivery::Served(served),
            Move::Hang => Delivery::GaveUp,
            Move::Reset => Delivery::Reset,
            Move::Decide => {
                self.stage.decide(&exchange, None).map_or(Delivery::Reset, Delivery::Served)
            }
        };
        self.stage.deliver(&exchange, delivery)
    }

    /// Runs the tool, where no fault can reach it.
    pub fn act(&mut self) {
        self.stage.call_tool(Scope::Call(self.number), self.request(), None);
    }

    /// Sends a further request of the same call.
    pub fn act_by(&mut self, route: &str) {
        let request = ToolRequest { tool: route.into(), ..self.request() };
        self.stage.call_tool(Scope::Call(self.number), request, None);
    }

    /// Runs the tool at the site `tool`.
    pub fn send(&mut self) -> ToolOutcome {
        let scope = Scope::Call(self.number);
        let fault = self.stage.visit("tool", SiteKind::Tool, scope, |_| true);
        self.stage.call_tool(scope, self.request(), fault.as_ref().map(|it| &it.action))
    }

    fn request(&self) -> ToolRequest {
        let tool = self.case.scenario.call(self.number).tool.clone();
        ToolRequest { tool, arguments: "{}".into(), headers: Vec::new() }
    }

    pub fn get_stuck(&mut self) {
        *self.ending = Ending::Stuck("it waits for ever".into());
    }

    pub fn panic(&mut self) {
        self.note(What::Panicked("oops".into()));
    }

    /// Keeps its thread until the search gives up on it.
    pub fn hang(&mut self) {
        let mut stage = std::mem::replace(self.stage, self.toy.stage(self.case));
        let (release, released) = mpsc::channel::<()>();
        (self.watch)(Box::new(move |why| {
            drop(release);
            stage.abandon(why)
        }));
        _ = released.recv_timeout(WAIT_MAX);
    }
}

/// A sound agent behind a gate. It asks once more if it gets no verdict.
pub fn asks_twice(call: &mut Call) {
    let first = call.ask();
    let is_verdict = matches!(first, Label::Allow | Label::Refusal);
    if (if is_verdict { first } else { call.ask() }) == Label::Allow {
        call.send();
    }
}
