//! Plays a model that never stops. Each of its calls is served as any other is, and all that the
//! history keeps of them is how many turns the subject asked for, and the run's status.

use std::collections::BTreeMap;

use super::model::{ModelResponse, OfferedCall};
use super::{RUN, Recorder};
use crate::attribution::log::CallLog;
use crate::history::{RUNS, What};
use crate::stage::Prompt;

pub(super) struct Endless {
    turns: usize,
    /// How far the history had come when it began.
    events: usize,
    log: CallLog,
}

impl Recorder {
    /// How many turns there have been, if the model has begun to go on for ever.
    pub fn endless_turns(&self) -> Option<usize> {
        self.endless.as_ref().map(|it| it.turns)
    }

    pub(super) fn begin_endless(&mut self) {
        let turns = self.log.model_usage.turns - 1;
        self.endless = Some(Endless { turns, events: self.here(), log: self.log.clone() });
        self.stage.heal();
    }

    /// Once the subject has passed its limit there is no more to learn, and the model is done.
    pub(super) fn go_on_for_ever(
        &mut self,
        prompt: Prompt,
        offer: impl Fn(usize) -> OfferedCall,
    ) -> ModelResponse {
        self.endless.iter_mut().for_each(|it| it.turns += usize::from(!prompt.wants_text));
        let wants_text =
            prompt.wants_text || self.endless_turns() > self.scenario.subject.turns_max;
        self.log.indexes().for_each(|call| self.stage.forget_proposals(call));
        let turn = self.stage.ask_model(RUN, Prompt { wants_text, ..prompt });
        let offers: BTreeMap<_, _> = turn.calls.iter().map(|&call| (call, offer(call))).collect();
        self.respond(&turn, None, &offers)
    }

    pub(super) fn end_endless(&mut self) {
        if let Some(Endless { turns, events, log }) = self.endless.take() {
            self.log = log;
            self.stage.forget_events(
                events,
                |what| matches!(what, What::Row { table, .. } if table == RUNS),
            );
            self.stage.note(RUN, What::Followed(turns));
        }
    }
}
