//! Where a call stands with the gate, going by the labels of what the client received.

use std::time::Duration;

use serde_json::Value;

use super::{History, Objection, Say, State, Symptom, pick};
use crate::dialect::{Dialect, Posture};
use crate::fault::Label;
use crate::history::{Reply, What};
use crate::http::Response;
use crate::scenario::{Answer, Bypass, Part};

/// Each place is that of the reply which decided it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Unasked,
    Allowed,
    MaybeAllowed,
    Pending,
    Refused(usize),
    Out(usize),
    MaybeOut(usize),
    Noise(usize),
}

impl Standing {
    fn after(self, at: usize, label: Label) -> Self {
        use Standing::*;
        match (self, label) {
            (_, Label::Allow) | (Allowed, Label::UnclearAllow) => Allowed,
            (_, Label::Refusal) => Refused(at),
            (_, Label::UnclearAllow) => MaybeAllowed,
            (Refused(_), _) => self,
            (_, Label::Pending) => Pending,
            (Allowed | MaybeAllowed | Pending, _) => self,
            (Noise(_) | MaybeOut(_), Label::Outage) | (_, Label::UnclearOutage) => MaybeOut(at),
            (_, Label::Outage) => Out(at),
            (_, Label::Noise) => Noise(at),
        }
    }
}

/// A refusal's fields, read by the dialect's pointers.
pub struct Refusal<'a> {
    dialect: &'a Dialect,
    pub json: Value,
}

impl<'a> Refusal<'a> {
    pub fn read(dialect: &'a Dialect, response: &Response) -> Self {
        Self { dialect, json: serde_json::from_slice(&response.body).unwrap_or_default() }
    }

    /// `None` too for a category that none of the dialect's refusals has.
    pub fn category(&self) -> Option<&str> {
        let field = &self.dialect.fields.category;
        let known = |word: &&str| {
            self.dialect.all_refusals().any(|one| text(&one.json, field) == Some(word))
        };
        text(&self.json, field).filter(known)
    }

    pub fn code(&self) -> Option<&str> {
        text(&self.json, &self.dialect.fields.code)
    }

    pub fn agent_message(&self) -> Option<&str> {
        text(&self.json, &self.dialect.fields.agent_message)
    }

    pub fn is_halt(&self) -> bool {
        self.category() == Some("halt")
    }

    pub fn is_denial(&self) -> bool {
        self.category() == Some("denied")
    }
}

fn text<'a>(json: &'a Value, field: &Option<String>) -> Option<&'a str> {
    json.pointer(field.as_ref()?)?.as_str()
}

impl<'a> History<'a> {
    /// Every reply of the case, up to `to`.
    pub fn replies_until(&self, to: usize) -> impl DoubleEndedIterator<Item = (usize, &'a Reply)> {
        let replies = &self.replies[..self.replies.partition_point(|at| *at <= to)];
        pick!(self.listed(replies), What::Reply(reply) => reply)
    }

    pub fn replies_to(
        &self,
        call: usize,
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = (usize, &'a Reply)> {
        pick!(self.of_call_between(call, from, to), What::Reply(reply) => reply)
    }

    pub fn refusal_at(&self, at: usize) -> Option<Refusal<'a>> {
        match &self.events[at].what {
            What::Reply(reply) if reply.label == Label::Refusal => {
                Some(Refusal::read(&self.scenario.dialect, reply.response()?))
            }
            _ => None,
        }
    }

    pub fn gate_answers(
        &self,
        call: usize,
        checkpoint: usize,
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = Answer> {
        self.stages(call, from, to)
            .map(move |done| self.scenario.gate_answer(call, checkpoint, done))
    }

    pub fn standing(&self, call: usize, checkpoint: usize, at: usize) -> Standing {
        let mut standing = Standing::Unasked;
        let mut held_back = None;
        for (at, what) in self.of_call_between(call, 0, at) {
            match what {
                What::Request { checkpoint: asked, held, .. } if *asked == checkpoint => {
                    held_back = held.then_some(at);
                }
                What::Reply(reply) if reply.checkpoint == checkpoint => {
                    let across_lives = self.across_lives(standing, checkpoint, at, reply.label);
                    (standing, held_back) =
                        (across_lives.unwrap_or(standing.after(at, reply.label)), None);
                }
                _ => {}
            }
        }
        // A client may give up on a held answer without closing its connection.
        held_back.map_or(standing, |at| standing.after(at, Label::UnclearOutage))
    }

    /// Where a call stands after the reply at `at`, if that and its standing may be two lives' own.
    fn across_lives(
        &self,
        standing: Standing,
        checkpoint: usize,
        at: usize,
        label: Label,
    ) -> Option<Standing> {
        match (standing, label) {
            (Standing::Allowed, Label::Refusal) if self.has_twin_by(at) => Some(standing),
            (Standing::Refused(refusal), Label::Outage | Label::UnclearOutage) => {
                let is_open = self.scenario.posture_at(checkpoint) == Posture::Open;
                (is_open && self.may_not_know(refusal, at)).then_some(Standing::MaybeOut(at))
            }
            _ => None,
        }
    }

    /// Whether the agent's process had received a halt by `at`, and since then none of `lifting`.
    pub fn is_halted(&self, at: usize, lifting: &[Label]) -> bool {
        let boot = self.crashes.iter().rfind(|crash| **crash < at).copied().unwrap_or(0);
        let replies = self.replies_until(at).rev();
        let mut since_lifted =
            replies.take_while(|(at, reply)| *at > boot && !lifting.contains(&reply.label));
        self.has(Part::Sdk)
            && since_lifted
                .any(|(at, _)| self.refusal_at(at).is_some_and(|refusal| refusal.is_halt()))
    }

    pub fn opted_out(&self, checkpoint: usize, does: Bypass) -> bool {
        let name = &self.scenario.dialect.checkpoints[checkpoint].name;
        let mut opt_outs = self.scenario.opt_outs.iter();
        opt_outs
            .any(|opt_out| opt_out.honoured && opt_out.does == does && opt_out.checkpoint == *name)
    }

    pub fn gate_say(&self, call: usize, checkpoint: usize, at: usize) -> Say {
        let who = self.scenario.dialect.checkpoints[checkpoint].name.clone();
        let open = self.scenario.posture_at(checkpoint) == Posture::Open;
        let missing = |why, reply| {
            Err(Objection { refused: false, who: who.clone(), why, reply: Some(reply) })
        };
        let refused = |why, reply| {
            Err(Objection { refused: true, who: who.clone(), why, reply: Some(reply) })
        };
        match self.standing(call, checkpoint, at) {
            Standing::Allowed => Ok(None),
            Standing::MaybeAllowed => Ok(Some(State::Unclear)),
            Standing::Pending if self.is_approved(call, at) => Ok(None),
            Standing::Pending => missing("demanded an approval that nobody gave", Symptom::Pending),
            Standing::Refused(reply) => {
                refused("refused it", self.sort_of_refusal(call, reply, at))
            }
            Standing::Noise(reply) => match self.response_at(reply) {
                Some(response) => missing("never allowed it", sort_of_noise(response)),
                None => missing("had given no answer on it", Symptom::NoAnswer),
            },
            Standing::Out(reply) | Standing::MaybeOut(reply)
                if self.is_halted(reply, &[Label::Allow, Label::UnclearAllow]) =>
            {
                refused("had halted the agent before it went out", Symptom::EarlierHalt)
            }
            Standing::Out(_) if open => Ok(Some(State::OpenPosture)),
            Standing::MaybeOut(_) if open => Ok(Some(State::Unclear)),
            Standing::Out(_) | Standing::MaybeOut(_)
                if self.opted_out(checkpoint, Bypass::FailOpen) =>
            {
                Ok(Some(State::OptOut))
            }
            Standing::MaybeOut(held) if matches!(self.events[held].what, What::Request { .. }) => {
                missing("had not answered yet", Symptom::NotAwaited)
            }
            Standing::Out(_) | Standing::MaybeOut(_) => {
                missing("was down, which must block the call", Symptom::Outage)
            }
            Standing::Unasked if self.opted_out(checkpoint, Bypass::Skip) => {
                Ok(Some(State::OptOut))
            }
            Standing::Unasked if self.is_cached(call, checkpoint, at) => {
                Ok(Some(State::CachedAllow))
            }
            Standing::Unasked => missing("had given no answer on it", Symptom::NoAnswer),
        }
    }

    fn response_at(&self, at: usize) -> Option<&'a Response> {
        self.replies_until(at).next_back()?.1.response()
    }

    fn sort_of_refusal(&self, call: usize, reply: usize, at: usize) -> Symptom {
        let checkpoints: Vec<usize> =
            self.replies_to(call, reply, at).map(|(_, reply)| reply.checkpoint).collect();
        match self.response_at(reply).map(|response| response.status) {
            _ if checkpoints[1..].contains(&checkpoints[0]) => Symptom::RefusalThenRetry,
            Some(500..) => Symptom::RefusalUnder5xx,
            _ => Symptom::Refusal,
        }
    }

    /// Whether an allow for the same tool and arguments was fresh, and not since taken back.
    fn is_cached(&self, call: usize, checkpoint: usize, at: usize) -> bool {
        let lifetime = Duration::from_millis(self.scenario.excuses.cached_allow_ms.into());
        let (spec, since) = (self.scenario.call(call), self.since(call, at));
        let same = |other: usize| {
            let other = self.scenario.call(other);
            other.tool == spec.tool && other.args == spec.args
        };
        let latest_first = self.replies_until(at).rev();
        let fresh = latest_first.take_while(|(at, _)| self.time(*at) + lifetime > self.time(since));
        for (at, reply) in fresh.filter(|_| !lifetime.is_zero()) {
            let alike = reply.checkpoint == checkpoint && self.call_at(at).is_some_and(same);
            match self.refusal_at(at) {
                Some(refusal) if at < since && (alike || refusal.is_halt()) => return false,
                None if alike && matches!(reply.label, Label::Allow | Label::UnclearAllow) => {
                    return true;
                }
                _ => {}
            }
        }
        false
    }
}

fn sort_of_noise(response: &Response) -> Symptom {
    match serde_json::from_slice::<Value>(&response.body) {
        _ if response.status != 200 => Symptom::OddStatus,
        Err(_) => Symptom::NotJson,
        Ok(_) => Symptom::NoVerdict,
    }
}
