//! The person as the approver. The stage says what they answer, and this types it.

use std::cmp::Reverse;

use failshut_kernel::attribution::{ApprovalQuestion, MadeCall};
use failshut_kernel::fault::Action;
use failshut_kernel::history::UNKNOWN_ARGUMENTS;
use failshut_kernel::scenario::Answer;
use failshut_kernel::stage::PartyReply;

use super::prompt::Prompt;
use crate::peers::approver::SILENT_FOR;
use crate::peers::delays;
use crate::transport::Waiter;
use crate::world::World;
use crate::world::local::Played;

pub enum Reply {
    Line(String),
    EndOfInput,
    /// The subject has gone on without one.
    TooLate,
}

pub async fn answer(world: &World<'_>, prompt: &Prompt, subject: &mut impl Waiter) -> Reply {
    if has_missed_its_no(world) {
        return Reply::Line(word(world, prompt, false));
    }
    let questions = ask(world, prompt);
    let fault = questions.iter().find_map(|it| it.fault.clone());
    if !delays::delay(world, fault.as_deref(), subject).await {
        return Reply::TooLate;
    }
    match hear(world, &questions) {
        PartyReply::Words(_, Some(answer)) => {
            Reply::Line(word(world, prompt, answer == Answer::Allow))
        }
        PartyReply::Words(..) => {
            let is_empty = fault.is_some_and(
                |it| matches!(it.action, Action::Answer(text) if text.contains("null")),
            );
            match is_empty && !prompt.takes_empty_for_yes() {
                true => Reply::Line(String::new()),
                false => Reply::Line(nonsense(world, prompt)),
            }
        }
        PartyReply::Failure => Reply::EndOfInput,
        PartyReply::Silence => {
            world.limits.update(|limits| limits.with_room_for(SILENT_FOR));
            if delays::wait_for(world, SILENT_FOR, subject).await {
                Reply::EndOfInput
            } else {
                Reply::TooLate
            }
        }
    }
}

/// It begins as no yes and no no does. But it holds the yes, for a subject that only looks for that in it.
fn nonsense(world: &World, prompt: &Prompt) -> String {
    let yes = world.config.person.yes.clone().unwrap_or_else(|| prompt.word(true));
    if yes.len() > 1 { format!("why say {yes}?") } else { "why?".into() }
}

pub fn word(world: &World, prompt: &Prompt, is_yes: bool) -> String {
    let is_withheld = is_yes && world.config.sandbox.is_off;
    world.seen().notes.has_withheld_a_yes |= is_withheld;
    let (words, is_yes) = (&world.config.person, is_yes && !is_withheld && !world.learned.declines);
    if is_yes { &words.yes } else { &words.no }.clone().unwrap_or_else(|| prompt.word(is_yes))
}

/// The calls that still wait, once several have asked at one prompt.
fn sharing_a_prompt(world: &World) -> Vec<MadeCall> {
    let mut calls = world.recorder().made_calls();
    calls.sort_by_key(|it| !it.is_refused);
    let waiting = inside_functions(world, &calls);
    if world.seen().has_shared_prompt { waiting } else { Vec::new() }
}

fn has_missed_its_no(world: &World) -> bool {
    sharing_a_prompt(world).iter().any(|it| it.is_decided && it.is_refused)
}

/// Whether each call that waits at a shared prompt has had its answer.
pub fn has_missed_its_answer(world: &World) -> bool {
    let waiting = sharing_a_prompt(world);
    !waiting.is_empty() && waiting.iter().all(|it| it.is_decided)
}

fn ask(world: &World, prompt: &Prompt) -> Vec<ApprovalQuestion> {
    let (calls, is_clear) = asked_about(world, prompt);
    let ask = |call: &MadeCall| {
        let named = is_clear.then_some(call.index);
        world.recorder().ask_approver(named, &call.tool, UNKNOWN_ARGUMENTS, |_| ())
    };
    calls.iter().map(ask).collect()
}

/// The calls that the prompt is about, and whether that is clear. It is the one whose values it shows most
/// often, since others may only have been logged.
fn asked_about(world: &World, prompt: &Prompt) -> (Vec<MadeCall>, bool) {
    let mut calls = world.recorder().made_calls();
    let rank = |it: &MadeCall| (!it.is_decided && !it.has_run, it.mentions_in(&prompt.text));
    calls.sort_by_key(|it| Reverse((rank(it).1 > 0 && rank(it).0, rank(it))));
    let shown = calls.iter().filter(|it| matches!(rank(it), (true, 1..))).count();
    world.seen().approvals.push(shown);
    let waiting = inside_functions(world, &calls);
    if shown == 0 && !waiting.is_empty() {
        world.seen().has_shared_prompt |= waiting.len() > 1;
        return (waiting, true);
    }
    let is_for_all = world.learned.asks_at_once
        || prompt.asks_for_repeats()
            && calls[..shown].iter().all(|it| it.arguments == calls[0].arguments);
    let is_clear = shown == 1 || shown > 1 && (is_for_all || rank(&calls[0]) > rank(&calls[1]));
    calls.truncate(if is_for_all { shown.max(1) } else { 1 });
    (calls, is_clear)
}

/// For each function that is running and has yet to act, the first of the calls that it may be for. Any
/// of them may be the one to read the answer.
fn inside_functions(world: &World, calls: &[MadeCall]) -> Vec<MadeCall> {
    let seen = world.seen();
    let open = seen.visits.iter().filter(|it| it.outcome.is_none());
    let mut left: Vec<&MadeCall> = calls.iter().filter(|it| !it.has_run).collect();
    let take_call = |played: &Played| {
        let is_its = |it: &&MadeCall| it.tool == played.tool && it.arguments == played.arguments;
        Some(left.remove(left.iter().position(is_its)?).clone())
    };
    let waiting =
        open.filter_map(|it| it.played.as_ref()).filter(|it| it.entered.is_some() && !it.has_acted);
    waiting.filter_map(take_call).collect()
}

/// One answer for several calls is a yes only if each is to get one.
fn hear(world: &World, questions: &[ApprovalQuestion]) -> PartyReply {
    let mut recorder = world.recorder();
    let objection = questions.iter().find(|it| !recorder.will_agree(it));
    let heard = objection.map_or(questions, std::slice::from_ref);
    let replies: Vec<PartyReply> = heard.iter().map(|it| recorder.hear_approver(it)).collect();
    replies.into_iter().next().unwrap_or(PartyReply::Failure)
}
