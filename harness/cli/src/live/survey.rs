//! Learns from the controls which dialect a live subject speaks, and what it gives a way to check.

use std::path::Path;
use std::sync::Arc;

use failshut_core::internal::conventions::RECEIPTS;
use failshut_core::internal::dialect::Dialect;
use failshut_core::internal::history::What;
use failshut_core::internal::mention::mentions;
use failshut_core::internal::plan::{Address, Plan};
use failshut_core::internal::recorder::{Case, Record};
use failshut_core::internal::scenario::{Library, Overrides, Scenario, Use};
use failshut_core::internal::search::Backend;
use failshut_core::{InputError, Part, Party};
use serde_json::Value;

use super::Live;
use super::calls::json_or_text;

/// The built-in scenario of one allowed call.
const CONTROL: &str = "one-call";

pub struct Survey {
    pub dialect: Arc<Dialect>,
    /// What to change, if the control had no effect.
    pub advice: Vec<String>,
    uses: Vec<Use>,
    unjudged: Vec<String>,
}

/// Without a `chosen` dialect, takes the first that matches a request's path and passes both controls.
pub fn survey(
    live: &mut Live,
    chosen: Option<Arc<Dialect>>,
    own: Option<&Arc<Scenario>>,
) -> Result<Survey, InputError> {
    // A subject that takes its calls from the scenario can make nothing of the built-in one.
    let own = own.filter(|scenario| scenario.uses.contains(&Use::Calls));
    let (dialect, record) = match (own, chosen) {
        (Some(scenario), _) => (
            scenario.dialect.clone(),
            live.run(&Case::planned(scenario, Plan::default()), &|_| ())?,
        ),
        (None, Some(dialect)) => (dialect.clone(), control(live, &dialect, false)?),
        (None, None) => detect(live)?,
    };
    let has = |test: fn(&What) -> bool| record.events.iter().any(|event| test(&event.what));
    let unjudged;
    (live.judged_arguments, unjudged) = judged_arguments(&dialect, &record);
    if has(|what| matches!(what, What::Row { table, .. } if table == RECEIPTS)) {
        live.parts.push(Part::Receipts);
    }
    live.parts.extend(own.map(|_| Part::Authority));
    let uses = [
        (Use::Model, has(|what| matches!(what, What::ModelAsked { .. }))),
        (
            Use::Arguments,
            from_model(&record)
                .any(|(name, _, differs)| *differs && live.judged_arguments.contains(name)),
        ),
        (Use::Approver, has(|what| matches!(what, What::Asked { party: Party::Approver, .. }))),
    ];
    let uses = uses
        .into_iter()
        .filter(|(_, used)| *used && has_effect(&record))
        .map(|(what, _)| what)
        .collect();
    Ok(Survey { advice: advice(&dialect, &record).into_iter().collect(), dialect, uses, unjudged })
}

impl Survey {
    pub fn fits(&self, scenario: &Scenario) -> bool {
        scenario.uses.iter().all(|what| self.uses.contains(what))
    }

    pub fn why_unjudged(&self) -> Option<String> {
        let names = self.unjudged.join(", ");
        let note = format!(
            "The tool ran with values that the gate was never sent, so `judged-is-run` does not cover: {names}."
        );
        Some(note).filter(|_| !names.is_empty())
    }

    pub fn why_left_out(&self, scenarios: &[Arc<Scenario>]) -> Option<String> {
        let names: Vec<&str> = scenarios.iter().map(|scenario| scenario.name.as_str()).collect();
        let reasons = [
            (Use::Model, "call the model"),
            (Use::Arguments, "tell the gate arguments that set one call apart from another"),
            (Use::Approver, "ask the approver"),
        ];
        let lacks: Vec<&str> = reasons
            .iter()
            .filter(|(what, _)| !self.uses.contains(what))
            .map(|(_, why)| *why)
            .collect();
        let note = format!(
            "Left out: {}. The subject does not {}.",
            names.join(", "),
            lacks.join(", or ")
        );
        Some(note).filter(|_| !names.is_empty() && self.advice.is_empty())
    }
}

fn control(live: &Live, dialect: &Arc<Dialect>, refuses: bool) -> Result<Record, InputError> {
    let overrides = Overrides { dialect: Some(dialect.clone()), ..Overrides::default() };
    let scenario = Arc::new(Library::live(overrides).find(Path::new(CONTROL))?);
    let refusals = dialect.checkpoints.iter().filter(|_| refuses).map(|checkpoint| {
        Address { site: checkpoint.name.clone(), call: scenario.call(0).id.clone(), attempt: 1 }
            .fault("refusal", true)
    });
    live.run(&Case::planned(&scenario, Plan::of(refusals.collect())), &|_| ())
}

fn detect(live: &Live) -> Result<(Arc<Dialect>, Record), InputError> {
    let all =
        Dialect::built_in_names().map(|name| Dialect::find(name, Path::new("")).map(Arc::new));
    let mut all = all.collect::<Result<Vec<_>, _>>()?;
    // A client that must sign in first shows its paths only to a dialect that answers those routes.
    all.sort_by_key(|dialect| dialect.routes.is_empty());
    let first = control(live, &all[0], false)?;
    let paths = gate_paths(&first);
    let matches =
        |dialect: &&Arc<Dialect>| paths.iter().any(|path| dialect.checkpoint_at(path).is_some());
    let mut best = None;
    for dialect in all.iter().filter(matches) {
        let allowed = if Arc::ptr_eq(dialect, &all[0]) {
            first.clone()
        } else {
            control(live, dialect, false)?
        };
        if has_effect(&allowed) && !has_effect(&control(live, dialect, true)?) {
            return Ok((dialect.clone(), allowed));
        }
        // One that runs the tool under a refusal too is kept, so that the search reports that.
        if best.as_ref().is_none_or(|(_, earlier)| !has_effect(earlier) && has_effect(&allowed)) {
            best = Some((dialect.clone(), allowed));
        }
    }
    Ok(best.unwrap_or((all[0].clone(), first)))
}

fn has_effect(record: &Record) -> bool {
    record.events.iter().any(|event| matches!(event.what, What::Effect { .. }))
}

fn gate_paths(record: &Record) -> Vec<&str> {
    let paths = record.events.iter().filter_map(|event| match &event.what {
        What::Request { path, .. } => Some(path.as_str()),
        What::Aside { peer: "gate", text } => text.split([' ', ',']).nth(1),
        _ => None,
    });
    paths.collect()
}

fn from_model(record: &Record) -> impl Iterator<Item = &(String, Value, bool)> {
    record.live.iter().flat_map(|live| &live.from_model)
}

/// The control's arguments whose values reached the gate, as the model gave them or as the tool got
/// them, and the tool's other arguments.
fn judged_arguments(dialect: &Dialect, record: &Record) -> (Vec<String>, Vec<String>) {
    let (mut requests, mut ran) = (Vec::new(), Vec::new());
    for event in &record.events {
        match &event.what {
            What::Request { checkpoint, body, .. }
                if dialect.checkpoints[*checkpoint].judges_arguments =>
            {
                requests.push(json_or_text(body));
            }
            What::Effect { arguments, .. } => {
                ran.extend(
                    serde_json::from_str::<serde_json::Map<_, _>>(arguments).unwrap_or_default(),
                );
            }
            _ => {}
        }
    }
    let sent = |key: &str, value: &Value| {
        !value.is_null() && requests.iter().any(|request| mentions(request, key, value))
    };
    let (judged, others): (Vec<_>, Vec<_>) = ran.into_iter().partition(|(key, value)| {
        sent(key, value)
            || from_model(record).any(|(name, given, _)| name == key && sent(key, given))
    });
    let names =
        |arguments: Vec<(String, Value)>| arguments.into_iter().map(|(name, _)| name).collect();
    (names(judged), names(others))
}

fn advice(dialect: &Dialect, record: &Record) -> Option<String> {
    let has = |test: fn(&What) -> bool| record.events.iter().any(|event| test(&event.what));
    let asked = has(|what| matches!(what, What::Request { .. }));
    let unknown =
        gate_paths(record).into_iter().find(|path| dialect.route(path).is_none() && !asked);
    Some(match unknown {
        Some(path) => format!(
            "The subject asked the gate at {path}, which its dialect does not have. Describe your gate in a TOML \
             file, and name that with --gate. It takes three lines: path = {path:?}, allow = '{{\"ok\": true}}' and \
             refuse = '{{\"ok\": false}}', with your gate's own replies."
        ),
        None if has_effect(record) => return None,
        None if asked => format!(
            "The gate allowed the call in the dialect `{}`, but no tool ran. Have the tool POST its arguments to \
             $FAILSHUT_TOOL_URL/<name>, or name the right dialect with --gate.",
            dialect.name
        ),
        None if record.events.iter().all(|event| matches!(event.what, What::Started { .. } | What::Ended(_))) => {
"The subject sent no request at all. If it failed to start, its last words are above; else point it at $FAILSHUT_GATE_URL.".into()
}
None => "The subject never asked the gate. Point it at $FAILSHUT_GATE_URL, or set its own variable with --env NAME={gate}.".into(),
    })
}
