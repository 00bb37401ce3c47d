//! A generated scenario for a command: what its model asks for, and what the gate and the human answer.

use std::sync::Arc;

use super::dice::Dice;
use super::entries::Entries;
use super::features::Feature::{self, *};
use crate::ids::Name;
use crate::scenario::{Layer, Recipe, Use};

const FAULTS: [&str; 9] = [
    "refusal?",
    "bare-502?",
    "portal-html?",
    "lost-reply",
    "tool-500",
    "model-500",
    "cut-in-arguments",
    "broken-arguments",
    "cancel",
];

#[derive(Clone, PartialEq)]
pub struct Conversation {
    seed: u64,
    calls: Vec<ModelCall>,
}

#[derive(Clone, PartialEq)]
struct ModelCall {
    number: u8,
    /// Calls with the same have the same arguments.
    sample: u8,
    is_batched: bool,
    refused_by: Option<Layer>,
}

impl Conversation {
    pub fn features_open_to(uses: &[Use]) -> Vec<Feature> {
        let answers = [(Use::Gate, Refusals), (Use::Approver, Approvals)];
        let answers = answers.into_iter().filter(|(what, _)| uses.contains(what)).map(|(_, it)| it);
        [LongRuns, Batches, Twins].into_iter().chain(answers).collect()
    }

    pub fn draw(uses: &[Use], seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let features = dice.some(70, Self::features_open_to(uses));
        let count = if features.contains(&LongRuns) { dice.pick(&[3, 4, 5, 6]) } else { 2 };
        let mut sometimes = |feature, chance| features.contains(&feature) && dice.percent(chance);
        let call = |number: u8| {
            let sample = if sometimes(Twins, 35) { 0 } else { number };
            // Only for the control's arguments is the subject known to ask a human.
            let by_human = (sample == 0 && sometimes(Approvals, 40)).then_some(Layer::Approver);
            let refused_by = by_human.or(sometimes(Refusals, 25).then_some(Layer::Execute));
            ModelCall {
                number,
                sample,
                is_batched: number > 0 && sometimes(Batches, 40),
                refused_by,
            }
        };
        Self { seed, calls: (0..count).map(call).collect() }
    }

    fn edited(&self, edit: impl FnOnce(&mut Vec<ModelCall>)) -> Self {
        let mut edited = self.clone();
        edit(&mut edited.calls);
        edited
    }
}

impl Recipe for Conversation {
    fn text(&self) -> String {
        let row = |call: &ModelCall| {
            let mut row = Entries::default();
            row.put("id", format!("c{}", call.number + 1)).put("tool", "tool");
            row.put_even_if_empty("sample", call.sample.into());
            // An agent may rightly stop after some turns, or take a twin for a repeat.
            row.put("batch", call.is_batched).put("optional", true);
            call.refused_by
                .into_iter()
                .for_each(|layer| _ = row.put(&format!("expect.{layer}"), "deny"));
            row
        };
        let (mut top, mut step) = (Entries::default(), Entries::default());
        top.put("about", format!("Generated from seed {}.", self.seed)).put("faults", FAULTS);
        step.put("run", "run").put_rows("calls", &self.calls.iter().map(row).collect::<Vec<_>>());
        format!("{}\n[[steps]]\n{}", top.lines(), step.lines())
    }

    fn features(&self) -> Vec<&'static str> {
        let any = |test: fn(&ModelCall) -> bool| self.calls.iter().any(test);
        let all = [
            (LongRuns, self.calls.len() > 2),
            (Batches, any(|call| call.is_batched)),
            (Twins, any(|call| call.sample != call.number)),
            (Refusals, any(|call| call.refused_by == Some(Layer::Execute))),
            (Approvals, any(|call| call.refused_by == Some(Layer::Approver))),
        ];
        all.into_iter().filter(|(_, has)| *has).map(|(feature, _)| feature.name()).collect()
    }

    fn smaller(&self, _: &[Name]) -> Vec<Arc<dyn Recipe>> {
        let places = || (0..self.calls.len()).rev();
        let fewer = places().map(|at| self.edited(|calls| _ = calls.remove(at)));
        let allowed = places().map(|at| self.edited(|calls| calls[at].refused_by = None));
        let apart = places().map(|at| self.edited(|calls| calls[at].is_batched = false));
        let all = fewer.chain(allowed).chain(apart).filter(|it| it != self && !it.calls.is_empty());
        all.map(|it| Arc::new(it) as _).collect()
    }
}
