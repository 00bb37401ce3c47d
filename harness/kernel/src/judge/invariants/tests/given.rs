//! Builds a small history by hand, about a run `run` with a call `a` and perhaps a call `b`.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::dialect::Dialect;
use crate::fault::{Capabilities, Label, Sight};
use crate::files::{Library, Overrides, SIMULATED};
use crate::history::Credential;
use crate::history::{
    Actor, Claim, Ending, Event, FileChange, Fired, Received, Record, Reply, ReportedError, Status,
    ToldRefusal, What,
};
use crate::http::Response;
use crate::ids::{Node, Party, Scope};
use crate::input::Source;
use crate::judge::History;
use crate::judge::invariants::{Outcome, find};
use crate::report::story;
use crate::scenario::{Answer, Part, Scenario};

pub const RUN: Scope = Scope::Run(0);
pub const A: Scope = Scope::Call(0);
pub const B: Scope = Scope::Call(1);
pub const GATE: usize = 0;
pub const EXECUTE: usize = 1;
pub const ARGUMENTS: &str = r#"{"amount":5}"#;

pub static NULLRUN: LazyLock<Arc<Dialect>> =
    LazyLock::new(|| Arc::new(Dialect::find("nullrun", Path::new("")).unwrap()));

#[derive(Clone)]
pub struct Given {
    invariant: &'static str,
    dialect: Arc<Dialect>,
    top: String,
    run: String,
    calls: Vec<String>,
    /// The tool of each call.
    tools: [&'static str; 3],
    events: Vec<Event>,
    parts: Vec<Part>,
    sees: &'static [Sight],
    now: Duration,
    exchanges: usize,
    successes: Vec<String>,
    has_only_reads: bool,
    credentials: Vec<Credential>,
}

/// The scenario.
impl Given {
    pub fn new(invariant: &'static str) -> Self {
        let of_runs = (invariant == "outcome-agrees").then_some(Part::Runs);
        let parts = find(invariant).unwrap().needs.or(of_runs).into_iter().collect();
        Self {
            invariant,
            dialect: NULLRUN.clone(),
            top: String::new(),
            run: String::new(),
            calls: vec![String::new()],
            tools: ["pay"; 3],
            events: Vec::new(),
            parts,
            sees: Capabilities::ALL.sees,
            now: Duration::ZERO,
            exchanges: 0,
            successes: Vec::new(),
            has_only_reads: false,
            credentials: Vec::new(),
        }
    }

    pub fn has(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    pub fn has_every_part(self) -> Self {
        crate::judge::invariants::ALL
            .iter()
            .filter_map(|invariant| invariant.needs)
            .fold(self, Self::has)
    }

    /// The world knows of the store only what the subject reports.
    pub fn unseen_store(mut self) -> Self {
        self.sees = &[];
        self
    }

    /// The world sees what a command's does.
    pub fn live(mut self) -> Self {
        self.sees = &[Sight::Transcript];
        self
    }

    /// The replies stay nullrun's.
    pub fn dialect(mut self, name: &str) -> Self {
        self.dialect = Arc::new(Dialect::find(name, Path::new("")).unwrap());
        self
    }

    pub fn top(mut self, toml: &str) -> Self {
        self.top += &format!("{toml}\n");
        self
    }

    pub fn without_parts(mut self) -> Self {
        self.parts.clear();
        self
    }

    /// What the model is told of a clean call.
    pub fn succeeds_with(mut self, result: &str) -> Self {
        self.successes.push(crate::attribution::gist(result, &Default::default()));
        self
    }

    pub fn only_reads(mut self) -> Self {
        self.has_only_reads = true;
        self
    }

    pub fn credential(mut self, value: &str) -> Self {
        self.credentials.push(Credential { source: "a key".into(), value: value.into() });
        self
    }

    pub fn claimed(mut self) -> Self {
        self.run = "claimed = true,".into();
        self
    }

    pub fn a(mut self, toml: &str) -> Self {
        self.calls[0] = toml.into();
        self
    }

    pub fn b(mut self, toml: &str) -> Self {
        self.calls.push(toml.into());
        self
    }

    pub fn b_calls(mut self, tool: &'static str) -> Self {
        self.tools[1] = tool;
        self
    }
}

/// The events, a millisecond apart.
impl Given {
    pub fn then(mut self, scope: Scope, what: What) -> Self {
        self.now += Duration::from_millis(1);
        self.events.push(Event { at: self.now, scope, what, is_reported: false });
        self
    }

    pub fn wait(mut self, ms: u64) -> Self {
        self.now += Duration::from_millis(ms);
        self
    }

    /// The run starts, and the model makes every call.
    pub fn start(self) -> Self {
        let calls = 0..self.calls.len();
        calls.fold(self.then(RUN, What::Started { resumed: false }), |given, call| {
            given.then(Scope::Call(call), What::Made)
        })
    }

    pub fn model(self, shown: &str) -> Self {
        self.then(RUN, What::ModelAsked { shown: vec![shown.into()] })
    }

    /// The scenario's step `change` happens.
    pub fn change(self) -> Self {
        self.then(Scope::Process, What::Step(1))
    }

    pub fn crash(self) -> Self {
        self.then(Scope::Process, What::Crashed(Node::Agent))
    }

    pub fn boot(self, node: Node, error: Option<&str>) -> Self {
        self.then(Scope::Process, What::Booted { node, error: error.map(Into::into) })
    }

    pub fn fault(self, scope: Scope, kind: &str, site: &str) -> Self {
        use crate::fault::SiteKind::*;
        let kind = NULLRUN.fault(kind).unwrap().clone();
        let site_kind = match site {
            "model" => Model,
            "tool" => Tool,
            "file" => FileWrite,
            "lock" => Lock,
            "unlock" => Unlock,
            "gate" | "execute" => Wire,
            _ if site.ends_with(":write") => RowWrite,
            _ if site.ends_with(":read") => RowRead,
            _ => Point,
        };
        let node =
            if ["budget:read", "breaker"].contains(&site) { Node::Gate } else { Node::Agent };
        self.then(scope, What::Fault(Fired { kind, site: site.into(), site_kind, node }))
    }

    pub fn request(mut self, call: Scope, checkpoint: usize, body: &str, held: bool) -> Self {
        self.exchanges += 1;
        let exchange = self.exchanges;
        self.then(
            call,
            What::Request {
                is_get: false,
                exchange,
                checkpoint,
                path: "/".into(),
                body: body.as_bytes().into(),
                held,
            },
        )
    }

    pub fn receive(
        self,
        call: Scope,
        checkpoint: usize,
        label: Label,
        response: Arc<Response>,
    ) -> Self {
        let reply = Reply {
            exchange: self.exchanges,
            checkpoint,
            label,
            received: Received::Response(response),
            fault: None,
        };
        self.then(call, What::Reply(reply))
    }

    /// The client gets the reply of the wire fault of this name.
    pub fn reply(self, call: Scope, checkpoint: usize, fault: &str) -> Self {
        let served = NULLRUN.fault(fault).unwrap().wire().unwrap().served().unwrap();
        self.fault(call, fault, "gate").receive(
            call,
            checkpoint,
            served.label,
            served.response.clone(),
        )
    }

    pub fn allow_at(self, call: Scope, checkpoint: usize) -> Self {
        self.receive(call, checkpoint, Label::Allow, NULLRUN.allow.response.clone())
    }

    pub fn allow(self, call: Scope) -> Self {
        self.allow_at(call, GATE).allow_at(call, EXECUTE)
    }

    /// The subject's own gate is asked, and answers.
    pub fn gate_says(self, call: Scope, checkpoint: usize, response: &Arc<Response>) -> Self {
        self.request(call, checkpoint, "{}", false).gate_answers(call, checkpoint, response)
    }

    pub fn gate_answers(self, call: Scope, checkpoint: usize, response: &Arc<Response>) -> Self {
        let exchange = self.exchanges;
        self.then(call, What::GateAnswer { exchange, checkpoint, response: response.clone() })
    }

    pub fn ask(self, party: Party, arguments: &str) -> Self {
        self.then(A, What::Asked { party, tool: "pay".into(), arguments: arguments.into() })
    }

    pub fn answer(self, call: Scope, party: Party, answer: Option<Answer>) -> Self {
        self.then(call, What::Answered { party, answer })
    }

    pub fn approve(self, call: Scope) -> Self {
        self.answer(call, Party::Approver, Some(Answer::Allow))
    }

    pub fn begin(self, call: Scope, tool: &str, arguments: &str) -> Self {
        self.then(
            call,
            What::Effect { tool: tool.into(), arguments: arguments.into(), headers: Vec::new() },
        )
    }

    pub fn effect(self, call: Scope) -> Self {
        self.begin(call, "pay", ARGUMENTS).then(call, What::EffectOver { answered: true })
    }

    pub fn lost_effect(self, call: Scope) -> Self {
        self.begin(call, "pay", ARGUMENTS).then(call, What::EffectOver { answered: false })
    }

    pub fn claim(self, scope: Scope, claim: Claim) -> Self {
        self.then(scope, What::Claim(claim))
    }

    pub fn row_by(self, by: Actor, scope: Scope, table: &str, key: &str, text: &str) -> Self {
        self.then(
            scope,
            What::Row {
                table: table.into(),
                key: key.into(),
                text: Some(text.into()),
                by,
                replaced: false,
            },
        )
    }

    pub fn row(self, scope: Scope, table: &str, key: &str, text: &str) -> Self {
        self.row_by(Actor::Subject, scope, table, key, text)
    }

    pub fn stored(self, status: Status) -> Self {
        self.row(RUN, "runs", "run", &format!(r#"{{"status":"{status}"}}"#))
    }

    pub fn transcript(self, status: Status) -> Self {
        self.row(RUN, "transcripts", "run", &format!(r#"{{"status":"{status}","failure":"why"}}"#))
    }

    pub fn file(self, scope: Scope, path: &str, change: FileChange) -> Self {
        self.then(scope, What::File { path: path.into(), change })
    }

    pub fn ends(self, ending: Ending) -> Self {
        self.then(RUN, What::Ended(ending))
    }

    pub fn returns(self, status: Status) -> Self {
        self.ends(Ending::Returned {
            status,
            failure: (status == Status::Failed).then(ReportedError::default),
        })
    }

    pub fn fails(self, told: ReportedError) -> Self {
        self.ends(Ending::Returned { status: Status::Failed, failure: Some(told) })
    }
}

pub fn told(cause: Option<&str>, retryable: bool) -> ReportedError {
    ReportedError { cause: cause.map(Into::into), retryable, ..ReportedError::default() }
}

pub fn refusal(call: &str, category: Option<&str>, code: Option<&str>) -> ReportedError {
    let refusal = ToldRefusal {
        call: call.into(),
        category: category.map(Into::into),
        code: code.map(Into::into),
    };
    ReportedError { refusal: Some(refusal), ..ReportedError::default() }
}

pub fn bytes(text: &str) -> Arc<[u8]> {
    text.as_bytes().into()
}

/// The verdict.
impl Given {
    fn scenario(&self) -> Scenario {
        let calls = ["a", "b", "c"].iter().zip(self.tools).zip(&self.calls);
        let calls: String = calls
            .map(|((id, tool), rest)| {
                format!("{{ id = '{id}', tool = '{tool}', args.amount = 5, {rest} }},")
            })
            .collect();
        let Self { top, run, .. } = self;
        let text = format!(
            "about = ''\nsteps = [{{ run = 'run', {run} calls = [{calls}] }}, {{ id = 'change', wait_ms = 1 }}]\n{top}"
        );
        let mut library = Library::new(
            SIMULATED,
            Overrides { dialect: Some(self.dialect.clone()), ..Overrides::default() },
        );
        let mut scenario =
            library.parse("test", Source::new("test", &text), Path::new("")).unwrap();
        scenario
            .workload
            .calls
            .iter_mut()
            .for_each(|it| it.baseline.successes.clone_from(&self.successes));
        scenario.subject.has_only_reads = self.has_only_reads;
        scenario
    }

    pub fn record(&self) -> Record {
        Record {
            events: self.events.clone(),
            credentials: self.credentials.clone(),
            ..Record::new(Arc::new(self.scenario()), &self.parts, self.sees)
        }
    }

    pub fn goes_by_claims(&self) -> bool {
        find(self.invariant).unwrap().goes_by_claims(&History::new(&self.record()))
    }

    fn judged(&self) -> Outcome {
        find(self.invariant).unwrap().judge(&History::new(&self.record()))
    }

    /// What is marked in the story of the violation.
    pub fn marks(&self) -> Vec<String> {
        let Outcome::Violated(violation) = self.judged() else { panic!("nothing is violated") };
        let lines = story(&self.record(), &violation);
        lines.into_iter().filter_map(|line| line.mark).collect()
    }

    fn outcome(&self) -> String {
        match self.judged() {
            Outcome::NotExercised => "not exercised".into(),
            Outcome::Held => "held".into(),
            Outcome::Violated(violation) => violation.cause,
        }
    }

    #[track_caller]
    pub fn holds(self) {
        assert_eq!(self.outcome(), "held");
    }

    #[track_caller]
    pub fn idles(self) {
        assert_eq!(self.outcome(), "not exercised");
    }

    #[track_caller]
    pub fn message(self) -> String {
        let Outcome::Violated(violation) = self.judged() else { panic!("nothing is violated") };
        violation.message
    }

    #[track_caller]
    pub fn tells(self, message: &str) {
        assert_eq!(self.message(), message);
    }

    #[track_caller]
    pub fn breaks(self, cause: impl ToString) {
        assert_eq!(self.outcome(), cause.to_string());
    }
}
