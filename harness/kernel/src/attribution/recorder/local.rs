//! Puts on the stage the tools that send no request: functions, child processes and changes to files.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::Recorder;
use super::tools::{Act, ToolChannel, rejection};
use crate::attribution::Arguments;
use crate::attribution::log::Site;
use crate::fault::{FaultKind, Label, SiteKind};
use crate::history::UNKNOWN_ARGUMENTS;
use crate::ids::{Name, Scope};
use crate::stage::{ToolOutcome, ToolRequest};

/// A tool's function that has been entered. Its body may yet decide not to act.
#[derive(Clone)]
pub struct Entered {
    pub fault: Option<Arc<FaultKind>>,
    /// The fault keeps its body from running.
    pub is_turned_away: bool,
    call: usize,
    places: Range<usize>,
}

/// A call that the model has made, whole or broken.
#[derive(Clone)]
pub struct MadeCall {
    pub index: usize,
    pub tool: Name,
    pub arguments: Arguments,
    pub has_run: bool,
    /// Its arguments are broken, or someone has said no to it.
    pub is_refused: bool,
    /// A human has said yes or no to it.
    pub is_decided: bool,
}

impl MadeCall {
    /// Those of its values that no text holds by chance.
    pub fn telling_values(&self) -> Vec<String> {
        self.arguments.values().flat_map(telling_values).collect()
    }

    /// How often the text has one of them.
    pub fn mentions_in(&self, text: &str) -> usize {
        self.telling_values().iter().map(|value| text.matches(value).count()).sum()
    }
}

/// Each text and number in the value, as a program would print it, unless it is short.
pub fn telling_values(value: &Value) -> Vec<String> {
    const CHARS_MIN: usize = 4;
    let spelled = match value {
        Value::Array(items) => return items.iter().flat_map(telling_values).collect(),
        Value::Object(members) => return members.values().flat_map(telling_values).collect(),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string().trim_end_matches(".0").into(),
        Value::Bool(_) | Value::Null => String::new(),
    };
    Vec::from_iter(Some(spelled).filter(|it| it.len() >= CHARS_MIN))
}

impl Recorder {
    pub fn made_calls(&self) -> Vec<MadeCall> {
        let is_decided = |call| {
            let mut of_human = self.log.questions_on(call).filter(|it| it.site == Site::Approver);
            of_human.any(|it| matches!(it.label(), Label::Allow | Label::Refusal))
        };
        let made = self.log.calls.iter().enumerate().filter(|(_, it)| it.made.is_some());
        made.map(|(index, call)| MadeCall {
            index,
            tool: call.spec.tool.clone(),
            arguments: call.spec.args.clone(),
            has_run: call.has_run(),
            is_refused: call.is_broken_at(self.here()) || self.log.is_refused(index, self.here()),
            is_decided: is_decided(index),
        })
        .collect()
    }

    pub fn enter_function(&mut self, request: &ToolRequest) -> Entered {
        let (call, from) = (self.guess_effect(&self.invocation(request)), self.here());
        let channel = ToolChannel { is_function: true, ..ToolChannel::default() };
        let fault =
            self.stage.visit("tool", SiteKind::Tool, Scope::Call(call), |it| channel.admits(it));
        let rejection = fault.as_ref().and_then(|it| rejection(&it.action));
        if let Some(error) = rejection {
            self.turn_away(call, from, ToolOutcome::TurnsAway(error));
        }
        Entered { fault, is_turned_away: rejection.is_some(), call, places: from..self.here() }
    }

    /// Records the effect of a function that was not turned away.
    pub fn act_in(&mut self, entered: &Entered, request: ToolRequest) {
        let (channel, from) = (&ToolChannel::default(), self.here());
        let fault = entered.fault.as_ref().map(|it| &it.action);
        // Of two identical calls, only a question in its body may have shown which this is.
        let call = self.guess_effect(&self.invocation(&request));
        self.act(Act { call, is_named: false, channel, from }, request, fault);
        let effect = self.log.effects.last_mut();
        effect.into_iter().for_each(|it| it.refs.places.extend(entered.places.clone()));
    }

    /// Whether the latest answer about the function's call was anything but an allow.
    pub fn has_objection(&self, entered: &Entered) -> bool {
        self.log.questions_on(entered.call).last().is_some_and(|it| it.label() != Label::Allow)
    }

    /// Records a child process or a change to a file as the call's effect. What it was given is not known.
    pub fn act_for(&mut self, call: &MadeCall, act: String) {
        let request = ToolRequest {
            tool: call.tool.clone(),
            arguments: UNKNOWN_ARGUMENTS.into(),
            headers: vec![act],
        };
        let (channel, from) = (&ToolChannel::default(), self.here());
        self.act(Act { call: call.index, is_named: true, channel, from }, request, None);
    }
}
