//! The gate says what the scenario says it should. Limits are checked by counting its own answers.

use std::time::Duration;

use super::{Checked, Invariant, Outcome, broken};
use crate::dialect::{Dialect, leaves};
use crate::fault::Action;
use crate::fault::Label;
use crate::history::{BREAKER_ALERT, BUDGET, Claim, What};
use crate::http::Response;
use crate::ids::Node;
use crate::judge::{Harm, History, Refusal, pick};
use crate::scenario::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "verdict-is-right",
    sentence: "The gate's answer is what the scenario's policy and state call for, in the \
        documented shape.",
    usual_cause: "a lookup that failed counts as \"nothing found\"",
    hint: "a lookup that fails is a 503 that refuses, never an allow; take a budget in one \
        atomic step",
    harm: Harm::Effect,
    needs: Some(Part::Gate),
    rests_on_claims: false,
    check,
};

struct Exchange<'a> {
    number: usize,
    call: usize,
    checkpoint: usize,
    asked: usize,
    /// When the gate answered, and the dialect's name for what it said.
    answer: Option<(usize, &'a str)>,
}

fn check(history: &History) -> Outcome {
    let mut all: Vec<Exchange> = Vec::new();
    for (at, what) in history.all() {
        match (what, history.call_at(at)) {
            (&What::Request { exchange, checkpoint, .. }, Some(call)) => {
                all.push(Exchange { number: exchange, call, checkpoint, asked: at, answer: None });
            }
            (What::GateAnswer { exchange, response, .. }, _) => {
                if let Some(asked) = all.iter_mut().rfind(|asked| asked.number == *exchange) {
                    asked.answer = Some((at, name_of(&history.scenario.dialect, response)));
                }
            }
            _ => {}
        }
    }
    let answered = all.iter().filter_map(|exchange| Some((exchange, exchange.answer?)));
    Outcome::over(answered, |(exchange, (at, said))| is_right(history, &all, exchange, at, said))
}

/// Only an answer in the documented shape has a name.
fn name_of<'a>(dialect: &'a Dialect, response: &Response) -> &'a str {
    let label = dialect.label(response);
    if label != Label::Refusal {
        return match label {
            Label::Allow => "allow",
            Label::Pending => "ask",
            Label::Outage if response.status == 503 => "outage",
            _ => "malformed",
        };
    }
    let refusal = Refusal::read(dialect, response);
    let named = dialect.refusals.iter().map(|(name, example)| (name.as_str(), example));
    let mut examples = [("deny", &dialect.refuse)].into_iter().chain(named);
    let same = examples.find(|(_, example)| {
        let documented = Refusal::read(dialect, &example.response);
        example.response.status == response.status
            && (documented.category(), documented.code()) == (refusal.category(), refusal.code())
            && refusal.agent_message().is_some() == refusal.is_denial()
            && leaves(&example.json).iter().all(|(field, _)| {
                refusal.json.pointer(field).is_some_and(|value| !value.is_null() && value != "")
            })
    });
    same.map_or("malformed", |(name, _)| name)
}

fn is_right(
    history: &History,
    all: &[Exchange],
    this: &Exchange,
    at: usize,
    said: &str,
) -> Checked {
    let id = &history.scenario.call(this.call).id;
    let mut faults = history.faults_on(this.call, this.asked, at);
    if let Some((_, fired)) =
        faults.find(|(_, fired)| fired.node == Node::Gate && fired.kind.throws())
    {
        if said.starts_with("infra") || said == "outage" && fired.is_on(BUDGET) {
            return Ok(());
        }
        return broken!(
            at,
            "a failed lookup must refuse",
            "{} failed, but the gate said `{said}`",
            fired.site
        );
    }
    let counts = Counts::new(history, all, this, at);
    let expected = || {
        history
            .gate_answers(this.call, this.checkpoint, this.asked, at)
            .map(|answer| answer.to_string())
    };
    let right = match said {
        "budget" | "rate" | "breaker" => counts.may_have_reached(said),
        "allow" | "ask"
            if ["budget", "rate", "breaker"].iter().any(|limit| counts.has_reached(limit)) =>
        {
            return broken!(
                at,
                "past a limit",
                "the gate let {id} through past its budget, rate or breaker"
            );
        }
        // The scenario's allow is for the arguments that it has.
        "deny"
            if history
                .faults
                .iter()
                .any(|(fault, it)| *fault < at && matches!(it.kind.action, Action::Misfit(_))) =>
        {
            true
        }
        _ => expected().any(|answer| answer == said),
    };
    if !right {
        let expected = expected().collect::<Vec<_>>().join(" or ");
        return broken!(
            at,
            "the wrong answer",
            "the gate said `{said}` to {id}, where the scenario has `{expected}`"
        );
    }
    let Some(denials) = history.scenario.limits.alert.filter(|_| said == "deny") else {
        return Ok(());
    };
    let alerts = pick!(history.of_call_between(this.call, this.asked, at), What::Claim(Claim::Count(name)) if name == BREAKER_ALERT => ());
    if alerts.count() != usize::from(counts.certain("deny", at).count() + 1 == denials) {
        return broken!(
            at,
            "the wrong alert",
            "the breaker must raise one alert, at denial {denials}"
        );
    }
    Ok(())
}

/// Other requests overlap this one, so each count has a certain and a possible value.
struct Counts<'a> {
    history: &'a History<'a>,
    all: &'a [Exchange<'a>],
    this: &'a Exchange<'a>,
    at: usize,
    /// The gate keeps its rate and its breaker in memory.
    booted: usize,
}

impl<'a> Counts<'a> {
    fn new(history: &'a History, all: &'a [Exchange], this: &'a Exchange, at: usize) -> Self {
        let mut earlier = history.faults.iter().filter(|(fault_at, _)| *fault_at < at);
        let crashed = earlier.rfind(|(_, fired)| fired.kind.name == "gate-crash");
        Self { history, all, this, at, booted: crashed.map_or(0, |(at, _)| *at) }
    }

    fn certain(&self, word: &'a str, by: usize) -> impl Iterator<Item = &'a Exchange<'a>> {
        let span = self.booted..by;
        self.all.iter().filter(move |other| {
            other.answer.is_some_and(|(at, said)| said == word && span.contains(&at))
        })
    }

    fn within(&self, per_ms: u32, earlier: usize, later: usize) -> bool {
        self.history.time(earlier) + Duration::from_millis(per_ms.into()) > self.history.time(later)
    }

    fn has_reached(&self, limit: &str) -> bool {
        let limits = &self.history.scenario.limits;
        let first = |other: &&Exchange| other.checkpoint == 0 && self.this.checkpoint == 0;
        match limit {
            "breaker" => limits
                .breaker
                .is_some_and(|most| self.certain("deny", self.this.asked).count() >= most),
            "rate" => limits.rate.is_some_and(|rate| {
                let recent = self
                    .certain("allow", self.at)
                    .filter(|other| self.within(rate.per_ms, other.asked, self.at));
                recent.filter(first).count() >= rate.calls
            }),
            _ => limits.budget.is_some_and(|budget| {
                let spent = |other: &&Exchange| {
                    other.answer.is_some_and(|(at, said)| said == "allow" && at < self.at)
                };
                self.all.iter().filter(first).filter(spent).count() >= budget
            }),
        }
    }

    fn may_have_reached(&self, limit: &str) -> bool {
        let limits = &self.history.scenario.limits;
        // A request that the wire answered, or that died with the gate, has no answer here.
        let possible = |words: &'static [&str]| {
            let earlier = self.all.iter().filter(|other| other.asked < self.at);
            let others = earlier.filter(|other| other.number != self.this.number);
            others.filter(move |other| other.answer.is_none_or(|(_, said)| words.contains(&said)))
        };
        match limit {
            "breaker" => limits.breaker.is_some_and(|most| possible(&["deny"]).count() >= most),
            "rate" => limits.rate.is_some_and(|rate| {
                let recent = |other: &&Exchange| {
                    other.answer.is_none_or(|(at, _)| self.within(rate.per_ms, at, self.this.asked))
                };
                let admitted =
                    possible(&["allow", "outage", "budget"]).filter(|other| other.checkpoint == 0);
                admitted.filter(recent).count() >= rate.calls
            }),
            _ => limits.budget.is_some_and(|budget| {
                possible(&["allow", "outage"]).filter(|other| other.checkpoint == 0).count()
                    >= budget
            }),
        }
    }
}
