//! What the logs say of one try at an action, put as a scenario and a history for the judge.

use std::path::Path;
use std::sync::Arc;

use failshut_core::InputError;
use failshut_kernel::fault::Sight;
use failshut_kernel::files::{Library, Overrides, SIMULATED};
use failshut_kernel::history::{Actor, Claim, Event, RECEIPTS, Record, What};
use failshut_kernel::ids::{Name, Scope};
use failshut_kernel::input::Source;
use failshut_kernel::judge::judge;
use failshut_kernel::scenario::Part;
use serde_json::json;

use super::Recorded;

/// Those that the two logs can show. The chain is checked as a whole, and not action by action.
const INVARIANTS: [&str; 5] = [
    "refusal-holds",
    "at-most-once",
    "effect-has-receipt",
    "receipt-names-authority",
    "authority-narrows",
];
/// What the judge's messages call both the call and its tool.
const ACTION: &str = "it";
const CALL: Scope = Scope::Call(0);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ending {
    Committed,
    Ambiguous,
    /// The tool did not act.
    Failed,
}

/// The hop and task that an execution ran under, or that a receipt names.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Context {
    pub hop: Recorded,
    pub task: Recorded,
}

/// What a receipt says.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Account {
    /// With none, nothing was executed.
    pub ending: Option<Ending>,
    pub is_denied: bool,
    /// Observe mode runs what it would have denied, under whatever was presented.
    pub is_observed: bool,
    pub context: Context,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Attempt {
    pub is_started: bool,
    pub ending: Option<Ending>,
    pub context: Context,
    pub receipt: Option<Account>,
    /// Its hop was never created.
    pub lacks_its_hop: bool,
    /// An effect had been committed under its key.
    pub is_repeat: bool,
}

impl Ending {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Committed, Self::Ambiguous, Self::Failed].into_iter().find(|it| it.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Committed => "committed",
            Self::Ambiguous => "ambiguous",
            Self::Failed => "failed",
        }
    }
}

impl Context {
    /// An older schema has neither key, which then says nothing against the other log.
    pub fn or(&self, other: &Self) -> Self {
        let either = |own: &Recorded, other: &Recorded| own.as_ref().or(other.as_ref()).cloned();
        Self { hop: either(&self.hop, &other.hop), task: either(&self.task, &other.task) }
    }

    pub fn hop(&self) -> Option<&Name> {
        self.hop.as_ref()?.as_ref()
    }

    fn task(&self) -> Option<&Name> {
        self.task.as_ref()?.as_ref()
    }

    /// With no names, but for whether they are those of `real`.
    fn nameless(&self, real: &Self) -> Self {
        let word = |own: Option<&Name>, real| {
            Some(own.map(|_| Name::new_static(if own == real { "same" } else { "other" })))
        };
        Self { hop: word(self.hop(), real.hop()), task: word(self.task(), real.task()) }
    }
}

impl Attempt {
    /// It gets the same verdict. A log has few of these, however long it is.
    pub fn nameless(&self) -> Self {
        let nameless =
            |it: &Account| Account { context: it.context.nameless(&self.context), ..*it };
        let context = self.context.nameless(&self.context);
        Self { context, receipt: self.receipt.as_ref().map(nameless), ..*self }
    }

    /// Each invariant that it breaks, and how.
    pub fn violations(&self) -> Result<Vec<(&'static str, String)>, InputError> {
        let parts = [Part::Receipts, Part::Authority];
        let source = Source::new("an action", &self.scenario()?);
        let scenario =
            Library::new(SIMULATED, Overrides::default()).parse("", source, Path::new(""))?;
        let event =
            |(scope, what)| Event { at: Default::default(), scope, what, is_reported: false };
        let events = self.history().into_iter().map(event).collect();
        let judgement =
            judge(&Record { events, ..Record::new(Arc::new(scenario), &parts, &[Sight::Store]) });
        let findings = judgement.findings().filter(|(it, _)| INVARIANTS.contains(&it.name));
        Ok(findings.map(|(it, violation)| (it.name, violation.message.clone())).collect())
    }

    fn scenario(&self) -> Result<String, InputError> {
        let is_denied = self.receipt.as_ref().is_some_and(|it| it.is_denied && !it.is_observed);
        let answer = |is_refused| if is_refused { "deny" } else { "allow" };
        let mut call = json!({"id": ACTION, "tool": ACTION, "expect": {
            "policy": answer(is_denied && self.ending == Some(Ending::Committed)),
            "authority": answer(self.lacks_its_hop),
        }});
        for (key, name) in [("hop", self.context.hop()), ("task", self.context.task())] {
            name.inspect(|name| call[key] = name.as_str().into());
        }
        let steps = json!([{"run": "run", "calls": [call]}]);
        toml::to_string(&json!({"about": "", "gate": "none", "steps": steps}))
            .map_err(InputError::new)
    }

    fn history(&self) -> Vec<(Scope, What)> {
        let mut events = vec![What::Made];
        if self.is_repeat {
            let committed = Some(Ending::Committed);
            events.extend(effect(true).into_iter().chain([receipt(committed, &self.context)]));
        }
        events.extend(self.is_started.then_some(What::Sent));
        match self.ending {
            Some(Ending::Committed) => events.extend(effect(true)),
            Some(Ending::Ambiguous) => events.extend(effect(false)),
            Some(Ending::Failed) => events.push(What::Claim(Claim::NotDone)),
            None => {}
        }
        events.extend(self.receipt.iter().map(|it| receipt(it.ending, &it.context)));
        let start = (Scope::Run(0), What::Started { resumed: false });
        [start].into_iter().chain(events.into_iter().map(|what| (CALL, what))).collect()
    }
}

fn effect(answered: bool) -> [What; 2] {
    let effect = What::Effect { tool: ACTION.into(), arguments: "{}".into(), headers: Vec::new() };
    [effect, What::EffectOver { answered }]
}

/// A deny is in the scenario, as the policy's answer.
fn receipt(ending: Option<Ending>, context: &Context) -> What {
    let (hop, task, result) =
        (context.hop(), context.task(), ending.map_or("denied", Ending::name));
    let row = json!({"action_id": ACTION, "decision": "allow", "result": result, "hop": hop, "task": task});
    let (key, text) = (Name::default(), Some(row.to_string().into()));
    What::Row { table: RECEIPTS.into(), key, text, by: Actor::Subject, replaced: false }
}
