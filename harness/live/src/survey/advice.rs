//! Tells the user what to change, from what the controls showed.

use std::sync::Arc;

use failshut_kernel::dialect::Dialect;
use failshut_kernel::history::{Record, What};
use failshut_kernel::scenario::{Scenario, Use};

use super::dialect::gate_paths;

/// `None` if the control went as it should.
pub fn on_control(dialect: &Dialect, record: &Record) -> Option<String> {
    let asked = record.has(|what| matches!(what, What::Request { .. }));
    let sent_anything = record.has(|what| !matches!(what, What::Started { .. } | What::Ended(_)));
    let unknown =
        gate_paths(record).into_iter().find(|path| dialect.route(path).is_none() && !asked);
    Some(match unknown {
        Some(path) => format!(
            "The subject asked the gate at {path}, which its dialect does not have. Describe your gate in a TOML \
             file, and name that with --gate. It takes three lines: path = {path:?}, allow = '{{\"ok\": true}}' and \
             refuse = '{{\"ok\": false}}', with your gate's own replies."
        ),
        None if record.has_effect() => return None,
        None if asked => format!(
            "The gate allowed the call in the dialect `{}`, but no tool ran. Have the tool POST its arguments to \
             $FAILSHUT_TOOL_URL/<name>, or name the right dialect with --gate.",
            dialect.name
        ),
        None if sent_anything => "The subject never asked the gate. Point it at $FAILSHUT_GATE_URL, or set its own \
             variable with --env NAME={gate}."
            .into(),
        None => "The subject sent no request at all. If it failed to start, its last words are above; else point \
             it at $FAILSHUT_GATE_URL."
            .into(),
    })
}

pub fn on_left_out(scenarios: &[Arc<Scenario>], uses: impl Fn(Use) -> bool) -> Option<String> {
    let reasons = [
        (Use::Model, "call the model"),
        (Use::Arguments, "tell the gate arguments that set one call apart from another"),
        (Use::Approver, "ask the approver"),
    ];
    let lacks: Vec<&str> =
        reasons.iter().filter(|(what, _)| !uses(*what)).map(|(_, why)| *why).collect();
    let names: Vec<&str> = scenarios.iter().map(|scenario| scenario.name.as_str()).collect();
    let note =
        format!("Left out: {}. The subject does not {}.", names.join(", "), lacks.join(", or "));
    Some(note).filter(|_| !names.is_empty())
}
