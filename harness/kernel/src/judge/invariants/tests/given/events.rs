//! The events of a history, a millisecond apart.

use std::sync::Arc;
use std::time::Duration;

use super::{A, ARGUMENTS, EXECUTE, GATE, Given, NULLRUN, RUN};
use crate::fault::Label;
use crate::history::{
    Actor, Claim, Ending, Event, FileChange, Fired, Received, Reply, ReportedError, Status, What,
};
use crate::http::Response;
use crate::ids::{Node, Party, Scope};
use crate::scenario::Answer;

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
            "function" => Function,
            "program" => Program,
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
