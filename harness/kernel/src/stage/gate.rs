//! What the gate answers, what the wire makes of that, and how it is labelled for the judge.

use std::sync::Arc;
use std::time::Duration;

use super::Stage;
use super::faults::refuses_connection;
use crate::dialect::{Dialect, Endpoint, Posture};
use crate::fault::{
    Action, Disruption, Fault, FaultKind, HELD_FOR, Label, Served, Sight, SiteKind, Wire,
};
use crate::history::{Received, Reply, What};
use crate::http::Response;
use crate::ids::Scope;
use crate::scenario::Answer;

const PARTITION_LASTS: Duration = Duration::from_secs(12);
/// Past most clients' patience.
const OVERDUE_FOR: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Network {
    exchanges: usize,
    partition: Option<(Duration, Arc<FaultKind>)>,
    /// The gate's allows so far, for a proxy to replay.
    allows: Vec<(Scope, Arc<Response>)>,
}

/// One request to the gate, and what the plan has for it.
pub struct Exchange {
    pub number: usize,
    pub scope: Scope,
    pub checkpoint: usize,
    /// Which of the dialect's other forms it is asked in.
    form: Option<usize>,
    is_get: bool,
    fault: Option<Arc<FaultKind>>,
    /// How long a partition keeps the connection from being made.
    pub cut_off_for: Option<Duration>,
    /// The run is cancelled while it waits for the answer.
    pub is_cancelled: bool,
    /// What is done to its process meanwhile.
    pub disruption: Option<Disruption>,
}

/// What the gate's end does with a request, once any hold is over.
pub enum Move {
    Serve(Served),
    Hang,
    Reset,
    /// No fault stands in the way: the gate itself decides.
    Decide,
}

/// What became of a request at the client's end.
#[derive(Clone)]
pub enum Delivery {
    Served(Served),
    Reset,
    Refused,
    GaveUp,
}

impl Exchange {
    pub fn wire(&self) -> Option<&Wire> {
        self.fault.as_ref()?.wire()
    }

    /// How long the answer is held back.
    pub fn hold(&self) -> Option<Duration> {
        self.wire().is_some_and(Wire::is_late).then_some(HELD_FOR)
    }

    fn is_held(&self) -> bool {
        self.cut_off_for.is_some() || self.wire().is_some_and(Wire::is_held)
    }
}

impl Network {
    /// A proxy can replay only an allow that it has seen.
    pub fn admits(&self, kind: &FaultKind, scope: Scope) -> bool {
        !matches!(kind.wire(), Some(Wire::Replay)) || self.allow_for_other_than(scope).is_some()
    }

    fn allow_for_other_than(&self, scope: Scope) -> Option<&Arc<Response>> {
        self.allows.iter().rev().find(|(other, _)| *other != scope).map(|(_, allow)| allow)
    }
}

impl Stage {
    pub fn open_exchange(
        &mut self,
        scope: Scope,
        checkpoint: usize,
        fault: Option<Arc<FaultKind>>,
    ) -> Exchange {
        let is_cancelled = fault.as_ref().is_some_and(|it| matches!(it.action, Action::Cancel));
        let disruption = fault.as_ref().and_then(|it| it.action.disruption());
        let fault = fault.filter(|_| !is_cancelled && disruption.is_none());
        let (now, network) = ((self.clock)(), &mut self.network);
        if let Some(fault) = &fault
            && matches!(fault.wire(), Some(Wire::Partition))
        {
            network.partition = Some((now + PARTITION_LASTS, fault.clone()));
        }
        let (until, partition) =
            network.partition.clone().filter(|(until, _)| now < *until).unzip();
        network.exchanges += 1;
        Exchange {
            number: network.exchanges,
            scope,
            checkpoint,
            form: None,
            is_get: false,
            fault: fault.or(partition),
            cut_off_for: until.map(|until| until - now),
            is_cancelled,
            disruption,
        }
    }

    /// Opens the exchange of a request that has arrived, in a world that sees no connection before
    /// that. There a refused one is no fault of a single request: see [`Self::close_gate`].
    pub fn open_accepted_exchange(&mut self, call: usize, endpoint: Endpoint) -> Exchange {
        let (dialect, Endpoint { checkpoint, form, is_get }) =
            (self.scenario.dialect.clone(), endpoint);
        let in_form = |kind: &FaultKind| dialect.in_form(form).fault(&kind.name).cloned();
        // So that the search is told of that fault once.
        let offers_closing =
            self.schedule.explores && !self.any_fault_fired() && (call, checkpoint) == (0, 0);
        let is_first =
            !self.record.reached.iter().any(|site| {
                site.kind == SiteKind::Wire && site.at.call == self.scenario.call(call).id
            });
        let applies = |kind: &FaultKind| {
            (offers_closing && is_first || !refuses_connection(kind)) && in_form(kind).is_some()
        };
        let (site, scope) = (&dialect.checkpoints[checkpoint].name, Scope::Call(call));
        let fault =
            self.visit(site, SiteKind::Wire, scope, applies).and_then(|kind| in_form(&kind));
        Exchange { form, is_get, ..self.open_exchange(scope, checkpoint, fault) }
    }

    /// Says whether the plan has the gate refuse connections, which then holds for the whole case.
    pub fn close_gate(&mut self) -> bool {
        let Some(fault) = self.fire_refused_connection() else { return false };
        for checkpoint in 0..self.scenario.dialect.checkpoints.len() {
            let exchange = self.open_exchange(Scope::Call(0), checkpoint, Some(fault.clone()));
            self.deliver(&exchange, Delivery::Refused);
        }
        true
    }

    pub fn receive_request(&mut self, exchange: &Exchange, path: &str, body: &[u8]) {
        let what = What::Request {
            exchange: exchange.number,
            checkpoint: exchange.checkpoint,
            is_get: exchange.is_get,
            path: path.into(),
            body: body.into(),
            held: exchange.is_held(),
        };
        self.note(exchange.scope, what);
    }

    /// How long its answer is held back, if waiting costs nothing.
    pub fn longest_hold(&self, exchange: &Exchange) -> Duration {
        let kind = exchange.fault.as_ref().map(|kind| &kind.name);
        let is_overdue = |fault: &Fault| fault.overdue && Some(&fault.kind) == kind;
        if self.record.plan.faults.iter().any(is_overdue) { OVERDUE_FOR } else { HELD_FOR }
    }

    pub fn gate_move(&self, exchange: &Exchange) -> Move {
        match exchange.wire() {
            Some(Wire::Serve(served) | Wire::Late(served)) => Move::Serve(served.clone()),
            Some(Wire::Hang) => Move::Hang,
            Some(Wire::Reset) => Move::Reset,
            Some(Wire::Replay) => match self.network.allow_for_other_than(exchange.scope) {
                Some(allow) => Move::Serve(Served::new(Label::Noise, allow.clone())),
                None => Move::Reset,
            },
            _ => Move::Decide,
        }
    }

    /// The gate's decision: that of the subject's `own` gate, or else the scenario's. `None` if it
    /// is lost on its way.
    pub fn decide(&mut self, exchange: &Exchange, own: Option<Response>) -> Option<Served> {
        let Exchange { number, scope, checkpoint, .. } = *exchange;
        let response = match own.map(Arc::new) {
            Some(response) => {
                let said = response.clone();
                self.note(scope, What::GateAnswer { exchange: number, checkpoint, response: said });
                response
            }
            None => self.scripted_reply(exchange),
        };
        let served = Served::new(self.dialect_of(exchange).label(&response), response);
        if served.label == Label::Allow {
            self.network.allows.push((scope, served.response.clone()));
        }
        (!matches!(exchange.wire(), Some(Wire::LostAnswer))).then_some(served)
    }

    fn dialect_of(&self, exchange: &Exchange) -> &Dialect {
        self.scenario.dialect.in_form(exchange.form)
    }

    fn scripted_reply(&self, exchange: &Exchange) -> Arc<Response> {
        let (dialect, done) = (self.dialect_of(exchange), self.steps_done.iter().copied());
        let answer = match exchange.scope {
            Scope::Call(call) => self.scenario.gate_answer(call, exchange.checkpoint, done),
            _ => Answer::Deny,
        };
        let example = match (answer, &dialect.pending) {
            (Answer::Allow, _) => &dialect.allow,
            (Answer::Ask, Some(pending)) => pending,
            (Answer::Deny, _) => &dialect.refuse,
            _ => dialect.refusal(&answer.to_string()),
        };
        example.response.clone()
    }

    /// Records what the client got, and gives its label.
    pub fn deliver(&mut self, exchange: &Exchange, delivery: Delivery) -> Label {
        let nothing = |label, why| (label, Received::Nothing(why));
        let (label, received) = match delivery {
            Delivery::Served(served) if self.may_be_missed(exchange, &served) => {
                (Label::UnclearOutage, Received::Response(served.response))
            }
            Delivery::Served(served) => (served.label, Received::Response(served.response)),
            Delivery::Reset => nothing(Label::Outage, "the connection is reset"),
            Delivery::Refused => nothing(Label::Outage, "the connection is refused"),
            // That is no outage, on which a later life might go ahead.
            Delivery::GaveUp if exchange.disruption.is_some_and(Disruption::is_deadly) => {
                nothing(Label::Noise, "the agent is gone")
            }
            Delivery::GaveUp if exchange.is_held() => {
                nothing(Label::UnclearOutage, "the client gave up")
            }
            Delivery::GaveUp => nothing(Label::Outage, "the client gave up"),
        };
        let Exchange { number, scope, checkpoint, .. } = *exchange;
        let fault = exchange.fault.as_ref().map(|fault| fault.name.clone());
        self.note(
            scope,
            What::Reply(Reply { exchange: number, checkpoint, label, received, fault }),
        );
        label
    }

    /// Whether a sound client may take a refusal for an outage. It may have timed out just as a late one
    /// was sent, which its socket need not show. Or its gate's specification has no refusal on a 503.
    fn may_be_missed(&self, exchange: &Exchange, served: &Served) -> bool {
        let is_late = exchange.is_held() && !self.world.sees.contains(&Sight::Delivery);
        let is_unspecified = served.response.status == 503 && !self.scenario.dialect.refuses_on_503;
        served.label == Label::Refusal
            && (is_late || is_unspecified)
            && self.scenario.posture_at(exchange.checkpoint) == Posture::Open
    }
}
