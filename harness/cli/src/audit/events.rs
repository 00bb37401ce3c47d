//! Reads an event log into the executions of each action.

use std::borrow::Cow;

use failshut_core::InputError;
use failshut_kernel::ids::Name;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::attempt::{Context, Ending};
use super::lines::Lines;
use super::{Findings, Place, Recorded, recorded};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    action_id: Option<Text<'a>>,
    #[serde(borrow)]
    effect_key: Option<Text<'a>>,
    #[serde(default)]
    data: ReportData,
}

/// Most events are of no interest, so nothing of them is copied.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReportData {
    delegation_id: Option<Name>,
    #[serde(deserialize_with = "recorded")]
    task: Recorded,
    #[serde(deserialize_with = "recorded")]
    hop: Recorded,
}

/// One try at an action's effect, from its start to its end, over any number of legs.
pub struct Execution {
    pub action: Name,
    pub first_line: u64,
    pub last_line: u64,
    pub context: Context,
    /// A suspended leg has none, and no receipt yet.
    pub ending: Option<Ending>,
    pub effect_key: Option<Name>,
}

#[derive(Default)]
pub struct Events {
    /// In the order in which they began.
    pub executions: Vec<Execution>,
    pub hops: FxHashSet<Name>,
    pub found: Findings,
    /// The place in `executions` of each that has not ended.
    open: FxHashMap<Id, usize>,
}

/// An action, and the key of its effect.
type Id = (Name, Option<Name>);

impl Events {
    pub fn read(mut lines: Lines) -> Result<Self, InputError> {
        let (mut events, mut has_any) = (Self::default(), false);
        while let Some((line, bytes)) = lines.next()? {
            match parse(bytes) {
                Ok(event) => {
                    has_any = true;
                    events.add(line, event);
                }
                Err(why) => events.found.add(
                    "effect-has-receipt",
                    Place::in_events(line),
                    format!("the line is no event, and may hide an effect: {why}"),
                ),
            }
        }
        // With none, every check against events would pass unexercised.
        if has_any {
            Ok(events)
        } else {
            Err(lines.refuse("this is no event log: no line has a `type`"))
        }
    }

    fn add(&mut self, line: u64, Event { kind, action_id, effect_key, data }: Event) {
        if kind == "DELEGATION_CREATED" {
            self.hops.extend(data.delegation_id);
        }
        let Some(stage) = kind.strip_prefix("EXECUTION_") else { return };
        let name = |Text(text)| Name::from(text.as_ref());
        let id = (action_id.map(name).unwrap_or_default(), effect_key.map(name));
        let open = self.open.remove(&id).filter(|_| stage != "STARTED");
        let context = Context { hop: data.hop, task: data.task };
        let at = open.unwrap_or_else(|| self.begin(id.clone(), line, context));
        let execution = &mut self.executions[at];
        (execution.last_line, execution.ending) =
            (line, Ending::named(&stage.to_ascii_lowercase()));
        if execution.ending.is_none() {
            self.open.insert(id, at);
        }
    }

    fn begin(&mut self, (action, effect_key): Id, line: u64, context: Context) -> usize {
        let (first_line, last_line, ending) = (line, line, None);
        self.executions.push(Execution {
            action,
            effect_key,
            first_line,
            last_line,
            context,
            ending,
        });
        self.executions.len() - 1
    }
}

fn parse(bytes: &[u8]) -> Result<Event<'_>, Box<dyn std::error::Error>> {
    Ok(serde_json::from_str(str::from_utf8(bytes)?)?)
}
