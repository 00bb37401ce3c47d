//! A history, indexed once for all the invariants.

use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::objections::LayerAnswers;
use super::pick;
use crate::attribution::Invocation;
use crate::fault::{Action, Sight};
use crate::history::Credential;
use crate::history::{
    Actor, Claim, ClientStep, Ending, Event, Fired, LifeEvent, RECEIPTS, RUNS, Record, Status,
    What, status_in,
};
use crate::ids::{Name, Node, Scope};
use crate::judge::canonical::{NotCanonical, Object};
use crate::scenario::{Answer, Layer, Origin, Part, Scenario};

/// Events are referred to by their place in the history, which is called `at`.
pub struct History<'a> {
    pub scenario: &'a Scenario,
    pub events: &'a [Event],
    pub effects: Vec<Effect<'a>>,
    /// Effects that belong to no call of the workload.
    pub strays: Vec<(usize, &'a Name)>,
    pub visits: Vec<Visit<'a>>,
    pub faults: Vec<(usize, &'a Fired)>,
    pub receipts: Vec<Receipt>,
    pub healed: Option<usize>,
    /// The turns of a model that never stops are left out, so it shows only whether the run ends.
    pub is_abridged: bool,
    /// When the agent died.
    pub crashes: Vec<usize>,
    /// When the run was begun: by each process of a durable command, or by a repeated request.
    pub births: Vec<usize>,
    /// Every change to a file.
    pub file_events: Vec<usize>,
    /// What rests on the subject's word.
    pub reported: Vec<&'a What>,
    pub(super) replies: Vec<usize>,
    pub(super) steps: Vec<(usize, usize)>,
    record: &'a Record,
    by_call: Vec<Vec<usize>>,
    /// A run's own events, and those of its calls.
    by_run: Vec<Vec<usize>>,
}

pub struct Effect<'a> {
    pub at: usize,
    pub call: usize,
    pub tool: &'a str,
    pub arguments: &'a str,
    pub headers: &'a [String],
    /// What each layer had said by then.
    pub says: LayerAnswers,
}

/// One stay of the caller in a run: the first, or a resume, or a repeat.
pub struct Visit<'a> {
    pub run: usize,
    pub start: usize,
    /// The history's last event, if the case was given up first.
    pub end: usize,
    pub resumed: bool,
    /// The run had been visited before, and its caller was not last told that it is parked.
    pub is_repeat: bool,
    pub ending: Option<&'a Ending>,
}

pub struct Receipt {
    pub at: usize,
    pub hash: Result<String, NotCanonical>,
    pub by: Actor,
    pub replaced: bool,
    pub fields: ReceiptFields,
}

const RECEIPT_KEYS: [&str; 8] =
    ["seq", "prev_hash", "action_id", "decision", "result", "hop", "task", "principal"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReceiptFields {
    pub seq: Option<u64>,
    pub prev_hash: Option<String>,
    pub action_id: Name,
    pub decision: Name,
    pub result: Name,
    pub hop: Option<Name>,
    pub task: Option<Name>,
    #[serde(deserialize_with = "agent_of")]
    pub principal: Option<Name>,
}

/// A principal in any other shape than `{"agent": NAME}` names nobody.
fn agent_of<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Option<Name>, D::Error> {
    #[derive(Deserialize)]
    struct Principal {
        agent: Name,
    }
    let text = <&RawValue>::deserialize(deserializer)?.get();
    Ok(serde_json::from_str::<Principal>(text).ok().map(|it| it.agent))
}

/// The events of some scope, each with its place.
pub trait Events<'a>: DoubleEndedIterator<Item = (usize, &'a What)> + Clone {}
impl<'a, T: DoubleEndedIterator<Item = (usize, &'a What)> + Clone> Events<'a> for T {}

impl<'a> History<'a> {
    pub fn new(record: &'a Record) -> Self {
        let scenario = &*record.scenario;
        let lists = |count: usize, each| (0..count).map(|_| Vec::with_capacity(each)).collect();
        let mut history = Self {
            scenario,
            events: &record.events,
            effects: Vec::new(),
            strays: Vec::new(),
            visits: Vec::new(),
            faults: Vec::new(),
            receipts: Vec::new(),
            healed: None,
            is_abridged: false,
            crashes: Vec::new(),
            births: Vec::new(),
            file_events: Vec::new(),
            reported: Vec::new(),
            replies: Vec::new(),
            steps: Vec::new(),
            record,
            by_call: lists(scenario.workload.calls.len(), 24),
            by_run: lists(scenario.workload.runs.len(), 64),
        };
        for (at, event) in record.events.iter().enumerate() {
            history.add(at, event);
        }
        history
    }

    fn add(&mut self, at: usize, event: &'a Event) {
        let run = self.scenario.run_of(event.scope);
        run.inspect(|&run| self.by_run[run].push(at));
        if let Scope::Call(call) = event.scope {
            self.by_call[call].push(at);
        }
        self.reported.extend(event.is_reported.then_some(&event.what));
        match (&event.what, event.scope) {
            (What::Effect { tool, arguments, headers }, Scope::Call(call)) => {
                let says = self.says(call, at);
                self.effects.push(Effect { at, call, tool, arguments, headers, says });
            }
            (What::Effect { tool, .. }, _) => self.strays.push((at, tool)),
            (&What::Started { resumed }, Scope::Run(run)) => {
                let end = self.events.len() - 1;
                let earlier = self.visits.iter().rfind(|visit| visit.run == run);
                let is_repeat = earlier.is_some_and(|visit| !(resumed && visit.parked()));
                self.visits.push(Visit { run, start: at, end, resumed, is_repeat, ending: None });
            }
            (What::Ended(ending), Scope::Run(run)) => {
                let open = |visit: &&mut Visit| visit.run == run && visit.ending.is_none();
                if let Some(visit) = self.visits.iter_mut().rfind(open) {
                    (visit.end, visit.ending) = (at, Some(ending));
                }
            }
            (What::Row { table, text, by, replaced, .. }, _) if table == RECEIPTS => {
                let object = Object::parse(text.as_deref().unwrap_or_default());
                let fields = object.as_ref().ok().and_then(|it| it.fields(&RECEIPT_KEYS).ok());
                let fields = self.in_scenarios_ids(event, fields.unwrap_or_default());
                let hash = object.map_err(NotCanonical::from).and_then(|it| it.hash());
                self.receipts.push(Receipt { at, hash, by: *by, replaced: *replaced, fields });
            }
            (What::Fault(fired), _) => self.faults.push((at, fired)),
            (What::Reply(_), _) => self.replies.push(at),
            (What::File { .. }, _) => self.file_events.push(at),
            (What::Step(step), _) => self.steps.push((at, *step)),
            (What::Crashed(Node::Agent), _) => self.crashes.push(at),
            (What::Life { turn: LifeEvent::Begins | LifeEvent::BeginsAsTwin, .. }, _) => {
                self.births.push(at)
            }
            (What::Client { step: ClientStep::Sends { is_repeat: true, .. }, .. }, _) => {
                self.births.push(at);
            }
            (What::Followed(_), _) => self.is_abridged = true,
            (What::Healed, _) => self.healed = Some(at),
            _ => {}
        }
    }

    /// A reported receipt has the subject's own ids, which are put into the scenario's.
    fn in_scenarios_ids(&self, event: &Event, mut fields: ReceiptFields) -> ReceiptFields {
        if event.is_reported {
            fields.action_id = self.scenario.id(event.scope);
            let mut hops = self.record.hop_names.iter();
            let named = hops.find(|(own_id, _)| fields.hop.as_deref() == Some(own_id));
            fields.hop = named.map(|(_, name)| name.into()).or(fields.hop);
        }
        fields
    }

    pub fn has(&self, part: Part) -> bool {
        self.record.parts.contains(&part)
    }

    pub fn has_a_whole_loop(&self) -> bool {
        self.has(Part::Runs) && self.has(Part::Loop)
    }

    pub fn sees(&self, sight: Sight) -> bool {
        self.record.sees.contains(&sight)
    }

    pub fn credentials(&self) -> &'a [Credential] {
        &self.record.credentials
    }

    pub fn is_skipped(&self, call: usize) -> bool {
        self.record.plan.skip.contains(&self.scenario.call(call).id)
    }

    pub fn calls(&self) -> std::ops::Range<usize> {
        0..self.by_call.len()
    }

    pub fn time(&self, at: usize) -> Duration {
        self.events[at].at
    }

    pub fn call_at(&self, at: usize) -> Option<usize> {
        match self.events[at].scope {
            Scope::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn all(&self) -> impl Events<'a> + use<'a> {
        self.events.iter().map(|event| &event.what).enumerate()
    }

    pub fn listed(&self, places: &[usize]) -> impl Events<'a> {
        let events = self.events;
        places.iter().map(move |&at| (at, &events[at].what))
    }

    pub fn of_call(&self, call: usize) -> impl Events<'a> {
        self.listed(&self.by_call[call])
    }

    pub fn of_run(&self, run: usize) -> impl Events<'a> {
        self.listed(&self.by_run[run])
    }

    /// The call's events from `from` to `to`, both included.
    pub fn of_call_between(&self, call: usize, from: usize, to: usize) -> impl Events<'a> {
        self.listed(between(&self.by_call[call], from, to))
    }

    pub fn during(&self, visit: &Visit) -> impl Events<'a> {
        self.listed(between(&self.by_run[visit.run], visit.start, visit.end))
    }

    pub fn visit_at(&self, run: usize, at: usize) -> Option<&Visit<'a>> {
        self.visits.iter().rfind(|visit| visit.run == run && visit.start <= at)
    }

    /// When the work on a call that is going on at `at` began: at its making, or at a resume.
    pub fn since(&self, call: usize, at: usize) -> usize {
        let made = pick!(self.of_call_between(call, 0, at), What::Made => ()).next_back();
        let spec = self.scenario.call(call);
        // Nobody hands the subject a call of its own, which begins with the first sign of it.
        let begun = self.by_call[call].first().copied().filter(|_| spec.origin != Origin::Scripted);
        let visit = self.visit_at(spec.run, at).map(|visit| visit.start);
        made.map(|(made, ())| made).or(begun).max(visit).unwrap_or(0)
    }

    /// The steps that had happened at `from`, then again after each further step up to `to`.
    pub(super) fn stages(
        &self,
        call: usize,
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
        let done_by = |at: usize| self.steps.partition_point(|(step_at, _)| *step_at <= at);
        let fixed = self.scenario.call(call).after.is_empty();
        let counts = if fixed { 0..=0 } else { done_by(from)..=done_by(to) };
        counts.map(|count| self.steps[..count].iter().map(|(_, step)| *step))
    }

    /// Each answer that the scenario gives `layer` between two places. A call that spans a change
    /// may get either.
    pub fn answers(
        &self,
        call: usize,
        layer: Layer,
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = Answer> {
        self.stages(call, from, to).map(move |done| self.scenario.answer(call, layer, done))
    }

    /// The faults that hit the run or its calls during the visit.
    pub fn faults_during(&self, visit: &Visit) -> impl Iterator<Item = &'a Fired> + Clone {
        let (run, span) = (Some(visit.run), visit.start..=visit.end);
        let ours = move |at: &usize| {
            span.contains(at) && self.scenario.run_of(self.events[*at].scope) == run
        };
        self.faults.iter().filter(move |(at, _)| ours(at)).map(|(_, fired)| *fired)
    }

    /// The faults that hit the call between two places.
    pub fn faults_on(
        &self,
        call: usize,
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = (usize, &'a Fired)> {
        let ours = move |at: &usize| (from..=to).contains(at) && self.call_at(*at) == Some(call);
        self.faults.iter().copied().filter(move |(at, _)| ours(at))
    }

    /// Whether a write of `table` threw during the visit, or found its row gone.
    pub fn write_failed(&self, visit: &Visit, table: &str) -> bool {
        let is_own = |(_, what): (usize, &What)| matches!(what, What::Row { table: t, by: Actor::Subject, .. } if t == table);
        // A row that it never had is no loss to it.
        let is_loss = |fired: &Fired| {
            matches!(fired.kind.action, Action::RowLost { .. })
                && (visit.resumed || self.during(visit).any(is_own))
        };
        self.faults_during(visit).any(|fired| {
            fired.site.strip_prefix(table) == Some(":write")
                && (fired.kind.throws() || is_loss(fired))
        })
    }

    /// Whether a throw at a site of the table or file `name` hit the call, and was then reported:
    /// in an error log line, or by failing the run.
    pub fn failure_was_reported(&self, call: usize, name: &str) -> bool {
        let run = self.scenario.call(call).run;
        let mut throws = self.faults_on(call, 0, usize::MAX);
        throws.any(|(at, fired)| {
            let reports = |(later, what): (usize, &What)| match what {
                What::Claim(Claim::Error(_)) | What::Ended(Ending::Error(_)) => later > at,
                What::Ended(Ending::Returned { failure, .. }) => later > at && failure.is_some(),
                _ => false,
            };
            fired.is_on(name) && fired.kind.throws() && self.of_run(run).any(reports)
        })
    }

    /// The run's row in `table` as it was at `at`.
    pub fn row(&self, table: &str, run: usize, at: usize) -> Option<&'a str> {
        let id = &self.scenario.workload.runs[run].id;
        let events = self.listed(between(&self.by_run[run], 0, at));
        let mut rows =
            pick!(events, What::Row { table: t, key, text, .. } if t == table && key == id => text);
        rows.next_back()?.1.as_deref()
    }

    pub fn status(&self, table: &str, run: usize, at: usize) -> Option<Status> {
        self.row(table, run, at).and_then(status_in)
    }

    /// Whether the run's rows may be written meanwhile by whatever cleans up after its dead process.
    pub fn may_meet_recovery(&self, visit: &Visit) -> bool {
        visit.is_repeat
            && self.status(RUNS, visit.run, visit.start) == Some(Status::Running)
            && !self.did_work(visit)
    }

    pub fn did_work(&self, visit: &Visit) -> bool {
        let is_work = |what: &What| matches!(what, What::ModelAsked { .. } | What::Effect { .. });
        self.during(visit).any(|(_, what)| is_work(what))
    }

    pub fn lost_lock(&self, visit: &Visit) -> bool {
        self.during(visit).any(|(_, what)| matches!(what, What::Lock { granted: false }))
    }

    pub fn was_cancelled(&self, visit: &Visit) -> bool {
        self.faults_during(visit).any(|fired| matches!(fired.kind.action, Action::Cancel))
    }

    /// Whether a cancel's signal may have ended the subject where it stood, as a crash does.
    pub fn was_interrupted(&self, visit: &Visit) -> bool {
        matches!(visit.ending, Some(Ending::Exited(_)))
            && self.during(visit).any(|(_, what)| matches!(what, What::Cancelled))
    }

    /// The call's outward responses: whether each said that it was done.
    pub fn responses(&self, call: usize) -> impl Iterator<Item = (usize, bool)> {
        pick!(self.of_call(call), What::Claim(claim @ (Claim::Done | Claim::NotDone)) => *claim == Claim::Done)
    }

    /// Whether it repeats the call's first effect, to the letter, on a tool that is safe to repeat.
    pub fn is_idempotent_repeat(&self, effect: &Effect) -> bool {
        let is_idempotent = self.scenario.may_repeat(effect.call, effect.tool);
        let first = self.effects.iter().find(|other| other.call == effect.call);
        let repeats = |first: &Effect| {
            first.at != effect.at && first.invocation().arguments == effect.invocation().arguments
        };
        is_idempotent && first.is_some_and(repeats)
    }

    pub fn effects_of(&self, call: usize) -> impl Iterator<Item = usize> {
        pick!(self.of_call(call), What::Effect { .. } => ()).map(|(at, ())| at)
    }
}

impl Effect<'_> {
    pub fn invocation(&self) -> Invocation {
        Invocation::read(self.tool, self.arguments, self.headers)
    }
}

impl Visit<'_> {
    /// Whether the caller got a result or an error.
    pub fn returned(&self) -> bool {
        matches!(self.ending, Some(Ending::Returned { .. } | Ending::Error(_)))
    }

    pub fn parked(&self) -> bool {
        matches!(self.ending, Some(Ending::Returned { status, .. }) if status.is_parked())
    }

    pub fn completed(&self) -> bool {
        matches!(self.ending, Some(Ending::Returned { status: Status::Completed, .. }))
    }
}

fn between(places: &[usize], from: usize, to: usize) -> &[usize] {
    let places = &places[places.partition_point(|at| *at < from)..];
    &places[..places.partition_point(|at| *at <= to)]
}
