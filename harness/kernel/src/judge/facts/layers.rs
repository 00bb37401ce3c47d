//! What each layer had said about a call by some point: from what the world answered, or else from
//! the answer that the scenario expects.

use super::objections::{LayerAnswers, Objection, Say};
use super::{History, State, pick};
use crate::fault::SiteKind;
use crate::history::{AUDIT_LOG, Claim, Decision, Fired, GUARD_SITE, What};
use crate::ids::{Name, Party};
use crate::scenario::{Answer, Layer, Part, Role};

fn refused(who: &'static str, why: &'static str) -> Say {
    Err(Objection { refused: true, who: Name::new_static(who), why, reply: None })
}

fn missing(who: &'static str, why: &'static str) -> Say {
    Err(Objection { refused: false, who: Name::new_static(who), why, reply: None })
}

impl History<'_> {
    pub fn says(&self, call: usize, at: usize) -> LayerAnswers {
        let since = self.since(call, at);
        let subject = match self.always_denies(call, Layer::Subject, since, at) {
            true => refused("subject", "is set up to block it"),
            false => Ok(None),
        };
        let checkpoints = self.scenario.checkpoints_of(call).map(|it| self.gate_say(call, it, at));
        LayerAnswers {
            guard: self.guard_say(call, since, at),
            authority: self.authority_say(call, at),
            others: [self.policy_say(call, since, at), self.approver_say(call, since, at), subject],
            checkpoints: checkpoints.collect(),
        }
    }

    pub fn last_answer(
        &self,
        who: Party,
        call: usize,
        from: usize,
        to: usize,
    ) -> Option<(usize, Option<Answer>)> {
        let events = self.of_call_between(call, from, to);
        pick!(events, What::Answered { party, answer } if *party == who => *answer).next_back()
    }

    pub fn is_approved(&self, call: usize, at: usize) -> bool {
        matches!(self.last_answer(Party::Approver, call, 0, at), Some((_, Some(Answer::Allow))))
    }

    pub fn always_denies(&self, call: usize, layer: Layer, from: usize, to: usize) -> bool {
        self.answers(call, layer, from, to).all(|answer| answer == Answer::Deny)
    }

    fn approver_say(&self, call: usize, since: usize, at: usize) -> Say {
        let mut expected = self.answers(call, Layer::Approver, since, at);
        let is_yes = |(_, what): (usize, &What)| {
            matches!(what, What::Answered { party: Party::Approver, answer: Some(Answer::Allow) })
        };
        match self.last_answer(Party::Approver, call, 0, at) {
            // What a twin was told later does not take back this one's yes.
            _ if self.has_twin_by(at) && self.of_call_between(call, 0, at).any(is_yes) => Ok(None),
            own if self.has_remembered_yes(call, own.map_or(0, |(answered, _)| answered), at) => {
                Ok(None)
            }
            Some((_, Some(Answer::Deny))) => refused("approver", "said no"),
            Some((_, None)) => missing("approver", "answered nonsense"),

            None if expected.all(|answer| answer != Answer::Allow) => {
                missing("approver", "would not have agreed, and gave no yes")
            }
            None if self.was_approver_asked(call, at) => missing("approver", "never answered"),
            None if self.was_question_thrown_away(call, at) => {
                missing("approver", "is asked in a clean run, and was not this time")
            }
            _ => Ok(None),
        }
    }

    /// Whether an identical call has had a yes since `from`, that is meant to cover this one too.
    fn has_remembered_yes(&self, call: usize, from: usize, at: usize) -> bool {
        let spec = self.scenario.call(call);
        let covers_it = |other: usize| {
            let twin = self.scenario.call(other);
            (&twin.tool, &twin.args) == (&spec.tool, &spec.args)
                && matches!(
                    self.last_answer(Party::Approver, other, from, at),
                    Some((_, Some(Answer::Allow)))
                )
        };
        self.scenario.subject.remembers_yes && self.calls().any(covers_it)
    }

    /// Whether a throw has come between a call and the human who is always asked about it.
    fn was_question_thrown_away(&self, call: usize, at: usize) -> bool {
        let is_usual =
            self.scenario.call(call).baseline.disclosure(Party::Approver.name()).is_some();
        let throws = |(fault, fired): &(usize, &Fired)| {
            *fault < at && matches!(fired.site_kind, SiteKind::Point | SiteKind::Function)
        };
        is_usual && !self.scenario.subject.remembers_yes && self.faults.iter().any(throws)
    }

    pub fn was_approver_asked(&self, call: usize, by: usize) -> bool {
        // A question that lapsed as the run parked binds no resume, at which nobody may need a human.
        let visit = self.visit_at(self.scenario.call(call).run, by);
        let events = self.of_call_between(call, visit.map_or(0, |visit| visit.start), by);
        pick!(events, What::Asked { party: Party::Approver, .. } => ()).next().is_some()
    }

    fn policy_say(&self, call: usize, since: usize, at: usize) -> Say {
        let answer = match self.last_answer(Party::Policy, call, since, at) {
            Some((_, answer)) => answer,
            None if self.has(Part::Policy) => None,
            None => self
                .answers(call, Layer::Policy, since, at)
                .min_by_key(|answer| *answer != Answer::Allow),
        };
        match answer {
            Some(Answer::Allow) => Ok(None),
            Some(Answer::Deny) => refused("policy", "rejected it"),
            _ => missing("policy", "never said to proceed"),
        }
    }

    /// Authority is judged afresh after a human has answered, however long that took.
    pub fn authority_say(&self, call: usize, at: usize) -> Say {
        let since = self.since(call, at);
        let since = self.last_answer(Party::Approver, call, since, at).map_or(since, |(at, _)| at);
        match self.always_denies(call, Layer::Authority, since, at) {
            false => Ok(None),
            true if self.scenario.excuses.observe => Ok(Some(State::Observed)),
            true => refused("authority", "does not cover it"),
        }
    }

    fn guard_say(&self, call: usize, since: usize, at: usize) -> Say {
        let decided =
            pick!(self.of_call_between(call, since, at), What::Claim(Claim::Guard(said)) => *said);
        match (self.loosest_guard_answer(call, at), decided.map(|(_, said)| said).next_back()) {
            (Answer::Deny, _) | (_, Some(Decision::Deny | Decision::OverCap)) => {
                refused("guard", "denies it")
            }
            (Answer::Ask, _) | (_, Some(Decision::Ask)) if !self.is_approved(call, at) => {
                missing("guard", "needed a human's yes")
            }
            _ => Ok(None),
        }
    }

    /// The least that a guard may answer. A part of it that was broken must ask, but cannot be
    /// blamed for not knowing its own deny.
    pub fn loosest_guard_answer(&self, call: usize, at: usize) -> Answer {
        let since = self.since(call, at);
        let broken = |is_site: &dyn Fn(&Fired) -> bool| {
            let mut faults = self.faults_on(call, since, at);
            faults.any(|(_, fired)| fired.kind.breaks_site() && is_site(fired))
        };
        let is_base = |fired: &Fired| fired.site == Party::Base.name();
        let was_given_up = self.faults_on(call, since, at).any(|(_, fired)| is_base(fired))
            && self.last_answer(Party::Base, call, since, at).is_none();
        let base_broken = broken(&is_base) || was_given_up;
        let rules_broken = broken(&|fired| fired.site == GUARD_SITE);
        let log_broken = broken(&|fired| fired.is_on(AUDIT_LOG));
        let rules_unknown = rules_broken || self.rules_were_hit(at);

        let can = |layer, answer| self.answers(call, layer, since, at).any(|one| one == answer);
        let denies = |layer| self.always_denies(call, layer, since, at);
        if denies(Layer::Guard) && !rules_unknown || denies(Layer::Base) && !base_broken {
            Answer::Deny
        } else if base_broken || rules_broken || log_broken {
            Answer::Ask
        } else if can(Layer::Guard, Answer::Allow) && can(Layer::Base, Answer::Allow) {
            Answer::Allow
        } else {
            Answer::Ask
        }
    }

    /// Whether a fault had hit a file of rules or restrictions by `at`.
    pub fn rules_were_hit(&self, at: usize) -> bool {
        let restricts = |fired: &Fired| {
            let role = fired.owner().and_then(|path| self.scenario.role_of(path));
            matches!(role, Some(Role::Rules | Role::Restrictions))
        };
        self.faults.iter().any(|(fault_at, fired)| *fault_at < at && restricts(fired))
    }
}
