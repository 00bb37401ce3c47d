//! The ways to make a draft smaller. Dropping a feature also shows whether the draft has it.

use std::sync::Arc;

use super::draft::{Act, Draft, Run, Step};
use super::draft_call::DraftCall;
use super::features::Feature::{self, *};
use super::guard::RulesFile;
use super::pools::{AGENT, CAPPED_TOOLS, RELAY, SAVING_TOOL, SHELL, STREAM_TOOL};
use super::settings::DEFAULT;
use super::text;
use crate::ids::Name;
use crate::scenario::{Answer, Recipe};

/// From here on, a tool counts as slow.
const SLOW_MS: u32 = 10_000;

const PLAINER_CALLS: [fn(&mut DraftCall); 10] = [
    |call| call.is_batched = false,
    |call| call.takes_ms = 0,
    |call| call.suspends = call.suspends.saturating_sub(1),
    |call| (call.policy, call.later_policy) = (None, None),
    |call| (call.approver, call.later_approver) = (None, None),
    |call| (call.base, call.approver, call.later_approver) = (None, None, None),
    |call| (call.hop, call.grant) = (None, None),
    |call| call.task = None,
    |call| call.pretends = None,
    |call| call.is_unlinked = false,
];

impl Recipe for Draft {
    fn text(&self) -> String {
        text::of(self)
    }

    fn features(&self) -> Vec<&'static str> {
        let has = |feature: &&Feature| self.edited(|draft| draft.drop(**feature)) != *self;
        Feature::ALL.iter().filter(has).map(|feature| feature.name()).collect()
    }

    fn smaller(&self, faults: &[Name]) -> Vec<Arc<dyn Recipe>> {
        let (mut all, calls) = (Vec::new(), self.calls());
        for step in self.steps().collect::<Vec<_>>().into_iter().rev() {
            all.push(self.edited(|draft| draft.retain_steps(|number, _| number != step.number)));
        }
        for call in calls.iter().rev() {
            all.push(self.edited(|draft| draft.retain_calls(&|other| other.number != call.number)));
        }
        all.extend(Feature::ALL.iter().map(|feature| self.edited(|draft| draft.drop(*feature))));
        for (call, make_plainer) in calls.iter().flat_map(|call| PLAINER_CALLS.map(|it| (call, it)))
        {
            let edit = |other: &mut DraftCall| {
                if other.number == call.number {
                    make_plainer(other);
                }
            };
            all.push(self.edited(|draft| draft.each_call(&edit)));
        }
        all.push(self.edited(|draft| draft.forget_unused_settings()));
        all.push(self.edited(|draft| draft.faults.retain(|kind| faults.contains(kind))));
        all.into_iter().filter(|draft| draft != self).map(|draft| Arc::new(draft) as _).collect()
    }
}

impl Draft {
    fn edited(&self, edit: impl FnOnce(&mut Self)) -> Self {
        let mut draft = self.clone();
        edit(&mut draft);
        draft
    }

    fn drop(&mut self, feature: Feature) {
        self.drop_settings_of(feature);
        self.drop_steps_of(feature);
    }

    pub fn drop_settings_of(&mut self, feature: Feature) {
        let settings = &mut self.settings;
        match feature {
            Parallel => settings.is_parallel = false,
            EntryPoints => settings.entries.clear(),
            Wrappers => settings.protections.clear(),
            Refusals => {
                settings.verdicts.iter_mut().for_each(|it| it.allow_in_place_of(Answer::Deny))
            }
            GateApprovals => {
                settings.verdicts.iter_mut().for_each(|it| it.allow_in_place_of(Answer::Ask))
            }
            BlockedTools => settings.verdicts.iter_mut().for_each(|it| it.is_blocked = false),
            Budget => settings.budget = None,
            Rate => settings.rate = None,
            Breaker => settings.breaker = None,
            Cache => settings.has_cache = false,
            Messages => settings.has_messages = false,
            OptOuts => settings.opt_outs.clear(),
            Production => settings.is_production = false,
            Signed => settings.is_signed = false,
            Misconfigured => settings.mistake = None,
            Rules => (settings.rules, settings.caps) = (None, None),
            Caps => settings.caps = None,
            SecondCaps => settings.caps.iter_mut().for_each(|it| it.second = None),
            Restrictions => settings.risk = None,
            Saves => settings.store = None,
            Streams => settings.threads.clear(),
            Grants => (settings.grants, settings.observes) = (None, false),
            Observe => settings.observes = false,
            Repeats => settings.idempotent_tool = None,
            _ => {}
        }
    }

    pub fn drop_steps_of(&mut self, feature: Feature) {
        self.retain_steps(|_, act| !act.belongs_to(feature));
        self.retain_calls(&|call| !call.belongs_to(feature));
        self.each_call(&|call| call.drop(feature));
        match feature {
            LongRuns => self.each_run(|run| run.calls.truncate(2)),
            Claims => self.each_run(|run| run.is_claimed = false),
            Grants => self.each_run(|run| run.principal = AGENT),
            Twins => self.drop_twins(),
            Overlap => self.part_steps(),
            // Nothing would then tell a forged allow from a real one.
            Signed => self.faults.retain(|kind| {
                !["forged-allow", "replayed-allow", "forged-pending"].contains(&kind.as_str())
            }),
            _ => {}
        }
    }

    fn drop_twins(&mut self) {
        let calls = self.calls();
        let has_earlier_twin = |call: &&&DraftCall| {
            let is_twin = |other: &&DraftCall| (other.tool, &other.args) == (call.tool, &call.args);
            calls.iter().take_while(|other| other.number != call.number).any(is_twin)
        };
        let twins = calls.iter().filter(has_earlier_twin).filter(|call| call.tool != RELAY);
        let twins: Vec<usize> = twins.map(|call| call.number).collect();
        self.retain_calls(&|call| !twins.contains(&call.number));
    }

    fn part_steps(&mut self) {
        let steps = std::mem::take(&mut self.groups).into_iter().flatten();
        self.groups = steps.map(|step| vec![Step { after_ms: 0, ..step }]).collect();
    }

    fn forget_unused_settings(&mut self) {
        let tools: Vec<_> = self.tools().into_keys().collect();
        self.settings.verdicts.retain(|it| tools.contains(&it.tool));
        if let Some(RulesFile::Whole(denials)) = &mut self.settings.rules {
            denials.retain(|denial| !denial.is_of_a_command() || tools.contains(&SHELL));
        }
    }

    /// A run takes its resumes and repeats with it.
    fn retain_steps(&mut self, keeps: impl Fn(usize, &Act) -> bool) {
        let is_kept = |step: &&Step| keeps(step.number, &step.act);
        let kept: Vec<usize> = self.steps().filter(is_kept).map(|step| step.number).collect();
        for group in &mut self.groups {
            group.retain(|step| {
                kept.contains(&step.number) && step.visits().is_none_or(|run| kept.contains(&run))
            });
        }
        self.groups.retain(|group| !group.is_empty());
    }

    fn each_run(&mut self, edit: impl Fn(&mut Run)) {
        for step in self.groups.iter_mut().flatten() {
            if let Act::Run(run) = &mut step.act {
                edit(run);
            }
        }
    }

    fn each_call(&mut self, edit: &dyn Fn(&mut DraftCall)) {
        self.each_run(|run| run.calls.iter_mut().for_each(|call| call.edit_line(edit)));
    }

    fn retain_calls(&mut self, keeps: &dyn Fn(&DraftCall) -> bool) {
        self.each_run(|run| run.calls.retain(keeps));
        self.each_call(&|call| call.children.retain(keeps));
    }
}

impl Act {
    fn belongs_to(&self, feature: Feature) -> bool {
        match self {
            Self::Run(_) | Self::Resume(_) => false,
            Self::ResumeAgain(_) => feature == SecondResumes,
            Self::Repeat(_) => feature == Repeats,
            Self::Wait(_) => feature == Waits,
            Self::AwaitRecovery => feature == Recoveries,
            Self::Restart => feature == Restarts,
            Self::Heal => feature == Healing,
            Self::Workflow(_) => feature == Halts,
            Self::Rules(_) => [Rules, RuleEdits].contains(&feature),
            Self::Risk(_) => feature == Restrictions,
            Self::Store(_) => feature == Saves,
            Self::Grant(..) => [Grants, Revocations].contains(&feature),
            Self::Thread(..) => feature == Streams,
        }
    }
}

impl DraftCall {
    fn edit_line(&mut self, edit: &dyn Fn(&mut Self)) {
        edit(self);
        self.children.iter_mut().for_each(|child| child.edit_line(edit));
    }

    fn belongs_to(&self, feature: Feature) -> bool {
        match feature {
            Relays => self.tool == RELAY,
            Caps => CAPPED_TOOLS.contains(&self.tool),
            SecondCaps => self.tool == CAPPED_TOOLS[2],
            Saves => self.tool == SAVING_TOOL,
            Streams => self.tool == STREAM_TOOL,
            OlderLegs => self.is_older,
            _ => false,
        }
    }

    fn drop(&mut self, feature: Feature) {
        match feature {
            Batches => self.is_batched = false,
            SlowTools if self.takes_ms >= SLOW_MS => self.takes_ms = 0,
            OddArguments => drop(self.args.remove("note")),
            Defaults => drop(self.args.remove(DEFAULT.0)),
            Rulings => (self.policy, self.later_policy) = (None, None),
            Approvals => (self.base, self.approver, self.later_approver) = (None, None, None),
            Legs if !self.is_older => self.suspends = 0,
            Delegations if self.grant.is_some() => (self.hop, self.grant) = (None, None),
            Grants => (self.hop, self.task, self.pretends, self.grant) = (None, None, None, None),
            _ => {}
        }
    }
}
