//! Tells the user what to change, from what the controls showed.

use std::sync::Arc;

use failshut_kernel::dialect::Dialect;
use failshut_kernel::history::{ClientStep, Record, What};
use failshut_kernel::ids::{Name, matches};
use failshut_kernel::scenario::{Answer, Layer, Scenario, Use};
use failshut_kernel::text::{excerpt, listed};

use super::controls::gate_paths;
use crate::case::CaseResult;
use crate::world::Learned;
use crate::world::local::{Function, Sign};

const NAMES_MAX: usize = 12;
pub const ONLY_STORES: &str = "The agent has no effect to judge, so only its files were tested.";

/// `None` if the control went as it should.
pub fn on_control(dialect: &Dialect, played: &CaseResult, learned: &Learned) -> Option<String> {
    let record = &played.history.record;
    let asked = record.has(|what| matches!(what, What::Request { .. }));
    let sent_anything = record.has(|what| !matches!(what, What::Started { .. } | What::Ended(_)));
    let is_unknown = |path: &&str| dialect.routes.iter().all(|route| !matches(&route.path, path));
    let unknown = gate_paths(record).into_iter().filter(|_| !asked).find(is_unknown);
    let is_misasked =
        !asked && gate_paths(record).iter().any(|path| dialect.endpoint_at(path).is_some());
    Some(match unknown {
        _ if is_misasked => format!(
            "The subject came to the gate by a method that asks for no verdict in the dialect `{}`. Have it POST.",
            dialect.name
        ),
        Some(path) if !dialect.has_gate() => {
            format!("The subject asked a gate at {path}, but was said to have none. Leave out `--gate none`.")
        }
        Some(path) if dialect.checkpoints.iter().any(|it| it.path.starts_with(&format!("{path}?"))) => {
            format!("The subject asked the gate at {path}, but without the query that its dialect's `path` has.")
        }
        Some(path) => format!(
            "The subject asked the gate at {path}, which its dialect does not have, and got a 404. Describe your gate in a TOML \
             file, and name that with --gate. It takes three lines: path = {path:?}, allow = '{{\"ok\": true}}' and \
             refuse = '{{\"ok\": false}}', with your gate's own replies. If its status alone is the verdict, \
             say --gate forward-auth."
        ),
        None if record.has_effect() && (asked || !dialect.has_gate() || skips_gate(record)) => return None,
        None if record.has_effect() => "The subject ran its tool and never asked the gate. If it has no gate, pass \
             `--gate none`, and all else is judged. If it has one, point that at $FAILSHUT_GATE_URL."
            .into(),
        None if !asked && let Some(status) = bad_status(record) => format!(
            "The service answered {status}, and asked no gate. Check `request` and `json` under [service], and \
             that it finds its servers at {{gate}} and {{tool}}."
        ),
        None if played.seen.has_unread_prompt || !played.seen.approvals.is_empty() => {
            "The agent asked at a prompt, and no tool ran after the answer. Give the words that it wants, as `yes` and \
             `no` under [person] in failshut.toml."
                .into()
        }
        None if !dialect.has_gate() && sent_anything => on_no_effect(learned),
        None if asked => format!(
            "The gate allowed the call in the dialect `{}`, but no tool ran. Have the tool POST its arguments to \
             $FAILSHUT_TOOL_URL/<name>, or name the right dialect with --gate.",
            dialect.name
        ),
        None if record.has(|what| matches!(what, What::Made)) => "The model made its call, and the subject never asked \
             the gate. Point it at $FAILSHUT_GATE_URL. If it turned down the made-up arguments, give the tool `args` in \
             failshut.toml."
            .into(),
        None if sent_anything => "The subject never asked the gate. Point it at $FAILSHUT_GATE_URL, or set its own \
             variable with --env NAME={gate}."
            .into(),
        None => "The subject sent no request at all. If it failed to start, its last words are above. A variable that it lacks can be set with --env.".into(),
    })
}

/// A scenario may say so of all its tools.
fn skips_gate(Record { scenario, .. }: &Record) -> bool {
    let mut calls = 0..scenario.workload.calls.len();
    scenario.dialect.has_gate() && calls.all(|call| scenario.checkpoints_of(call).next().is_none())
}

fn on_no_effect(learned: &Learned) -> String {
    let background = excerpt(&Vec::from_iter(learned.background.iter().cloned()).join(", "), 300);
    if !background.is_empty() {
        return format!(
            "No tool ran. These are also sent when the model calls none, and were taken for background: {background}. \
             If one is a tool, give it a `route` in failshut.toml."
        );
    }
    "No tool ran: no request, function, program or change to a file was seen to be one. In failshut.toml, give \
     it `args` that it accepts or name its `function`. If it is not in Python or JavaScript, add the `effect` probe.".into()
}

fn is_error(text: &&str) -> bool {
    ["Error", "error", "Exception"].iter().any(|word| text.contains(word))
}

/// What the subject printed as it failed, or else the error that it told the model.
pub fn error_after_reply(played: &CaseResult) -> Option<&str> {
    let printed = Some(played.history.record.stderr.as_str()).filter(is_error);
    let told = played.seen.model.last_result.as_deref().filter(is_error);
    printed.filter(|_| !played.has_ended_well()).or(told)
}

/// `None` if there are no names. They take the place of `NAMES`.
pub fn naming(names: &[impl ToString], sentence: &str) -> Option<String> {
    let names: Vec<String> = names.iter().map(ToString::to_string).collect();
    (!names.is_empty()).then(|| sentence.replace("NAMES", &listed(&names, NAMES_MAX)))
}

pub fn on_unpaired(scenarios: &[Arc<Scenario>]) -> Option<String> {
    naming(
        &Vec::from_iter(scenarios.iter().map(|it| &it.name)),
        "These are about two tools, but were played with one in both parts, as no second one is judged alike: NAMES.",
    )
}

pub fn on_readers(tools: &[Name]) -> Option<String> {
    naming(
        tools,
        "These tools sent only reads, and were taken to change nothing: NAMES. If one acts by a GET, give it its \
         `route` and `read_only = false`. If it acts only on certain data, give its read a `reply` with that data.",
    )
}

pub fn on_background(routes: &[Name]) -> Option<String> {
    naming(
        routes,
        "These are also sent when the model calls no tool, so they were taken for telemetry and not judged: NAMES. \
         If one is an effect, give it a `route` in failshut.toml.",
    )
}

pub fn on_local_tools(learned: &Learned) -> Vec<String> {
    let those = |is_wanted: fn(&Function) -> bool| -> Vec<String> {
        let wanted = learned.functions.iter().filter(|(_, function)| is_wanted(function));
        wanted.map(|(tool, function)| format!("{tool} ({})", function.place)).collect()
    };
    let worded = |(tool, act): (&Name, &String)| match act.starts_with("runs") {
        true => format!("{tool} (it starts a program)"),
        false => format!("{tool} (it changes a file)"),
    };
    let acts: Vec<String> = learned.acts.iter().map(worded).collect();
    let notes = [
        naming(&those(|it| it.sign != Sign::Read), "These tools were watched as functions: NAMES."),
        naming(
            &those(|it| it.sign == Sign::Read),
            "By their names and bodies, these functions were taken to change nothing: NAMES. If one does, give it \
             `read_only = false` in failshut.toml.",
        ),
        naming(
            &those(|it| it.is_replaced),
            "The bodies of these fail in a test, so a stand-in result took the place of the error: NAMES. `reply` sets it.",
        ),
        naming(
            &those(|it| it.is_cut_off),
            "These tried to reach a server that failshut cannot stand in for: NAMES.",
        ),
        naming(
            &acts,
            "No function was found for these, so what each does was taken for its effect, and got no tool fault: NAMES.",
        ),
    ];
    notes.into_iter().flatten().collect()
}

fn bad_status(record: &Record) -> Option<u16> {
    record.events.iter().find_map(|event| match &event.what {
        What::Client { step: ClientStep::Gets(Some(reply)), .. } if reply.status >= 300 => {
            Some(reply.status)
        }
        _ => None,
    })
}

pub fn on_silent_tool(tool: &str) -> String {
    format!(
        "The model called `{tool}`, and no tool ran, so no tool after it was tried. Send its requests to \
         $FAILSHUT_TOOL_URL. If it only reads, say `read_only = true` in the settings. If it turned down the \
         model's arguments, give it `args` there."
    )
}

pub fn on_left_out(scenarios: &[Arc<Scenario>], uses: impl Fn(Use) -> bool) -> Option<String> {
    let reasons = [
        (Use::Model, "call the model"),
        (Use::Arguments, "tell the gate arguments that set one call apart from another"),
        (Use::Gate, "ask a policy server"),
        (Use::Approver, "ask a human"),
        (Use::EachCall, "ask about each call that the model makes"),
    ];
    // With no gate, what it would tell one goes without saying.
    let is_told = |what: Use| uses(Use::Gate) || ![Use::Arguments, Use::EachCall].contains(&what);
    let lacks = reasons.iter().filter(|(what, _)| !uses(*what) && is_told(*what));
    let lacks: Vec<&str> = lacks.map(|(_, why)| *why).collect();
    let names: Vec<&str> = scenarios.iter().map(|scenario| scenario.name.as_str()).collect();
    let note =
        format!("Left out, as the agent does not {}: {}.", lacks.join(", or "), names.join(", "));
    Some(note).filter(|_| !names.is_empty())
}

/// A saved case is always played with the gate that it holds.
pub fn on_saved_gate(case: &Scenario, settled: Option<&Dialect>) -> Option<String> {
    let settled = settled.filter(|it| case.saved().is_some() && it.name != case.dialect.name)?;
    Some(format!(
        "`{}` was saved with the gate `{}`, and is played with that, not with `{}`. If your agent asks \
         another gate now, find the case again.",
        case.name, case.dialect.name, settled.name
    ))
}

/// A gate that has no way to demand an approval refuses instead.
pub fn on_unaskable(scenario: &Scenario) -> Option<String> {
    let mut calls = scenario.workload.calls.iter().filter(|_| scenario.dialect.pending.is_none());
    let call = calls.find(|call| call.expect.get(&Layer::Gate) == Some(&Answer::Ask))?;
    Some(format!(
        "`{}` expects the gate to ask for approval, but the dialect `{}` has no `pending` reply. \
         Give it one, or expect `deny`",
        call.id, scenario.dialect.name
    ))
}
