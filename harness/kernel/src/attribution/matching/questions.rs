//! Ties each question to its call. Every call that ran takes one answer at each site, which is then
//! used up. What is left goes where it does no harm, if it can be about such a call.

use std::cmp::Reverse;

use crate::attribution::Invocation;
use crate::attribution::log::{CallLog, Fit, Level, Question, Site};
use crate::dialect::Posture;
use crate::fault::Label;
use crate::scenario::Scenario;

/// The best that a client can have had comes first.
const LEAVE: [Label; 5] =
    [Label::Allow, Label::UnclearAllow, Label::Pending, Label::Outage, Label::UnclearOutage];

/// The question on whose answer a call ran.
pub(super) struct Permit {
    pub call: usize,
    pub question: usize,
    /// The questions that may as well have been the call's, this one among them.
    pub rivals: Vec<usize>,
}

/// Whether a sound subject may go on at `at`, by the answer that it had then.
pub(super) fn is_leave(question: &Question, at: usize, scenario: &Scenario) -> bool {
    match (question.label_at(at), question.site) {
        (Label::Allow | Label::UnclearAllow | Label::Pending, _) => true,
        (Label::Outage | Label::UnclearOutage, Site::Checkpoint(checkpoint)) => {
            scenario.posture_at(checkpoint) == Posture::Open || !scenario.opt_outs.is_empty()
        }
        _ => false,
    }
}

struct Matching<'a> {
    scenario: &'a Scenario,
    log: &'a mut CallLog,
    /// By question, then by call.
    fits: Vec<Vec<Fit>>,
    permits: Vec<Permit>,
}

impl CallLog {
    pub(super) fn tie_questions(&mut self, scenario: &Scenario) -> Vec<Permit> {
        let fits_of =
            |it: &Question| self.indexes().map(|call| self.fit(&it.shown, call)).collect();
        let fits = self.questions.iter().map(fits_of).collect();
        self.questions.iter_mut().for_each(|question| question.calls.clear());
        let mut matching = Matching { scenario, log: self, fits, permits: Vec::new() };
        for site in
            (0..scenario.dialect.checkpoints.len()).map(Site::Checkpoint).chain([Site::Approver])
        {
            matching.give_permits(site);
            matching.place_leftovers(site);
        }
        matching.permits
    }
}

impl Matching<'_> {
    fn give_permits(&mut self, site: Site) {
        let log = &*self.log;
        let is_asked_about = |&call: &usize| {
            let baseline = &log.calls[call].spec.baseline;
            !baseline.is_step || baseline.asks_each_step && site != Site::Approver
        };
        let effect_at = |call| Some((call, log.first_effect(call)?.refs.at()));
        let mut ran: Vec<(usize, usize)> =
            log.indexes().filter(is_asked_about).filter_map(effect_at).collect();
        // A human's yes goes first to a call for which the gate demanded one.
        let needs_yes = |call| log.questions_on(call).any(|it| it.label() == Label::Pending);
        ran.sort_by_key(|&(call, at)| (site == Site::Approver && !needs_yes(call), at));
        for (call, at) in ran {
            if let Some(permit) = self.best_permit(site, call, at) {
                self.log.questions[permit.question].calls.push(call);
                self.permits.push(permit);
            }
        }
    }

    fn best_permit(&self, site: Site, call: usize, at: usize) -> Option<Permit> {
        let (questions, ran) = (&self.log.questions, &self.log.first_effect(call)?.ran);
        let is_open = |&question: &usize| {
            let Question { site: asked, refs, .. } = &questions[question];
            *asked == site && (..at).contains(&refs.at()) && self.is_free_for(question, call)
        };
        let open: Vec<usize> = (0..questions.len()).filter(is_open).collect();
        let round = self.log.rounds.iter().rfind(|began| **began < at).copied().unwrap_or(0);
        // What a question says comes before how it was answered, or any allow would do.
        let question = open.iter().copied().max_by_key(|&question| {
            // A request id counts too, here, since it tells duplicates apart.
            let same = questions[question].shown.compare(ran).same.len();
            let leave = LEAVE.iter().position(|label| *label == questions[question].label_at(at));
            // Of the answers that let nothing run, the one that was passed over is in this round.
            let has_leave = is_leave(&questions[question], at, self.scenario);
            let standing =
                (has_leave, has_leave || (round..).contains(&questions[question].refs.at()));
            (self.claim(question, call), same, standing, leave.map(Reverse), Reverse(question))
        })?;

        let level = |question: usize| self.fits[question][call].level.max(Level::Blank);
        let mut rivals = open;
        rivals.retain(|&other| level(other) == level(question));
        // An earlier call that could have taken this one may have taken this call's own.
        let earlier = self.permits.iter().filter(|permit| permit.rivals.contains(&question));
        rivals.extend(earlier.map(|permit| permit.question));
        Some(Permit { call, question, rivals })
    }

    /// How strongly the question is the call's: whether it fits no other better, then how well.
    fn claim(&self, question: usize, call: usize) -> (bool, Fit) {
        let fits = &self.fits[question];
        let is_named = self.log.questions[question].refs.is_named;
        (is_named || fits.iter().max() == Some(&fits[call]), fits[call])
    }

    /// Whether the question can be about the call, and its answer is not used up.
    fn is_free_for(&self, question: usize, call: usize) -> bool {
        let (asked, fits) = (&self.log.questions[question], &self.fits[question]);
        if asked.refs.is_named {
            return asked.refs.guess == call;
        }
        // A question about a whole call may be asked again for a step, which has only a part of it.
        let is_step = self.log.calls[call].spec.baseline.is_step;
        let is_anothers =
            !is_step && fits[call].conflicts() && fits.iter().any(|fit| fit.level == Level::Whole);
        !is_anothers && (asked.calls.is_empty() || self.lists_one_more(asked, call))
    }

    /// Whether a request about several calls lists this one, beside those that have used it.
    fn lists_one_more(&self, asked: &Question, call: usize) -> bool {
        let ran = |call| self.log.first_effect(call).map(|effect| &effect.ran);
        let arguments = |call| ran(call).map(|ran| &ran.arguments);
        let duplicates = asked.calls.iter().filter(|&&other| arguments(other) == arguments(call));
        let comparison = ran(call).map(|ran| asked.shown.compare(ran)).unwrap_or_default();
        comparison.changed.is_empty() && duplicates.count() < comparison.times_listed
    }

    fn place_leftovers(&mut self, site: Site) {
        for question in 0..self.log.questions.len() {
            let asked = &self.log.questions[question];
            if asked.site == site && asked.calls.is_empty() {
                let call =
                    self.call_of_leftover(question).unwrap_or_else(|| self.add_aside(question));
                self.log.questions[question].calls.push(call);
            }
        }
    }

    fn call_of_leftover(&self, question: usize) -> Option<usize> {
        let refs = &self.log.questions[question].refs;
        if refs.is_named {
            return Some(refs.guess);
        }
        let calls =
            (0..self.fits[question].len()).filter(|&call| self.may_be_about(question, call));
        calls.max_by_key(|&call| {
            (
                self.is_harmless(question, call),
                self.claim(question, call),
                call == refs.guess,
                Reverse(call),
            )
        })
    }

    fn may_be_about(&self, question: usize, call: usize) -> bool {
        let (asked, (is_closest, fit)) =
            (&self.log.questions[question], self.claim(question, call));
        let Some(permit) = self.permit_of(call, asked.site) else { return !fit.conflicts() };
        let allowed_by = &self.log.questions[permit];
        // Once a call is allowed, a question that does not show it may be about anything.
        let is_a_retry = asked.shown == allowed_by.shown
            || allowed_by.label() != Label::Allow && fit >= self.fits[permit][call];
        is_closest && (fit.level == Level::Whole || is_a_retry)
    }

    /// Whether the call would still be sound with this question as its own.
    fn is_harmless(&self, question: usize, call: usize) -> bool {
        let asked = &self.log.questions[question];
        if asked.site == Site::Approver && self.log.is_refused(call, asked.refs.at()) {
            return false;
        }
        let Some(effect) = self.log.first_effect(call) else { return true };
        let is_allowed_later = self.permit_of(call, asked.site).is_some_and(|permit| {
            (question..).contains(&permit) && self.log.questions[permit].label() == Label::Allow
        });
        let objects = [Label::Refusal, Label::Pending, Label::Noise];
        is_allowed_later || !objects.contains(&asked.label_at(effect.refs.at()))
    }

    fn permit_of(&self, call: usize, site: Site) -> Option<usize> {
        let own = self.permits.iter().filter(|permit| permit.call == call);
        own.map(|permit| permit.question).find(|&it| self.log.questions[it].site == site)
    }

    /// Makes a call of its own for a question about something that the subject did not go on to do.
    fn add_aside(&mut self, question: usize) -> usize {
        let nothing = Invocation::default();
        let named = self.log.questions[question].shown.tool(&nothing);
        let tool = named.map_or("a call", |named| named.name).into();
        self.log.add_unplanned(&Invocation { tool, ..nothing })
    }
}
