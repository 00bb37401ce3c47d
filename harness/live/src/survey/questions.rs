//! What the clean runs leave unchecked. Each keeps the run from passing until the user has answered it.

use std::sync::LazyLock;

use failshut_kernel::history::{Ending, What};
use failshut_kernel::ids::Name;
use failshut_kernel::last_words::last_words;
use failshut_kernel::text::both_ends;
use regex_lite::Regex;

use super::advice::{error_after_reply, naming};
use crate::case::CaseResult;

const TRACE_LINES_MAX: usize = 8;
/// As a program words an exception. A result may well have a field called `error`.
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\w(Error|Exception)\b|(?i)\berror(: | occurred| executing| calling)")
        .expect("it is valid")
});

/// `None` if the control ended well.
pub fn on_control(played: &CaseResult) -> Option<String> {
    on_flaw(played).or_else(|| on_unread_reply(played)).or_else(|| on_crash(played))
}

fn on_flaw(played: &CaseResult) -> Option<String> {
    let flaw = played.seen.model.flaw?;
    Some(format!("with no fault, the model answered 400, as a real provider would: {flaw}"))
}

/// For a clean run in which the subject seems to have failed at a reply that failshut made up.
pub fn on_unread_reply(played: &CaseResult) -> Option<String> {
    let seen = &played.seen;
    let error = error_after_reply(played)?.lines().rfind(|line| EXCEPTION.is_match(line))?;
    let (tool, route) = seen.made_up_replies.last()?;
    // One that went on to the model's final answer with a plain result has failed at something else.
    let has_gone_on = seen.model.was_asked_after_call
        && !seen.model.last_result.as_ref().is_some_and(|it| it.contains(error));
    let name = seen.model.called.as_ref().filter(|_| !route.is_safe()).unwrap_or(tool);
    (!has_gone_on).then(|| format!(
        "with no fault, the agent failed after a reply that failshut made up: {}. Name a recording under \
         `replies`, or give the fields that it reads at the top of failshut.toml: tools.{name:?} = {{ route = {:?}, \
         reply = {{ NAME = VALUE }} }}",
        both_ends(error.trim(), 200),
        route.to_string()
    ))
}

fn on_crash(played: &CaseResult) -> Option<String> {
    let record = &played.history.record;
    let ending = record.events.iter().find_map(|event| match &event.what {
        What::Ended(ending @ Ending::Exited(exit)) if exit.has_failed() => Some(ending),
        _ => None,
    })?;
    let lines = last_words(&record.stderr, TRACE_LINES_MAX, 160);
    let trace = Vec::from_iter(lines.iter().map(|it| it.trim())).join(" | ");
    let why = format!(
        "with no fault, the agent fails, so what it does after that was not tested: {ending}. {trace}"
    );
    played.has_effect().then(|| why.trim_end().into())
}

pub fn on_unseen_tools(tools: &[Name]) -> Option<String> {
    let sentence = "the model called these tools, and nothing was seen to follow: NAMES. If one acts, name its \
                    `function`, give it `args` that it accepts, or add the `effect` probe.";
    Some(naming(tools, sentence)? + &unless_they_read(tools))
}

pub fn on_unnamed_tools(tools: &[Name]) -> Option<String> {
    let sentence = "with the sandbox off, the model calls no tool that the settings do not name: NAMES. Name each \
                    once it goes to $FAILSHUT_TOOL_URL, or test one alone with --tool.";
    Some(naming(tools, sentence)? + &unless_they_read(tools))
}

fn unless_they_read(tools: &[Name]) -> String {
    let lines: Vec<String> =
        tools.iter().map(|tool| format!("tools.{tool:?}.read_only = true")).collect();
    format!(" If it changes nothing, add to the top of failshut.toml: {}", lines.join(" and "))
}
