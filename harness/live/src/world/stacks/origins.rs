//! Gives each effect the line of code that it came from.

use std::path::Path;

use failshut_kernel::history::{CodeLine, Origin, What};
use failshut_kernel::http::Request;
use percent_encoding::percent_decode_str;

use super::retries::retrier;
use super::{Frame, KEPT_MAX, Stack};
use crate::subject::watchers::{Place, is_in_loop};
use crate::world::World;

/// The request is about to reach a tool that has an effect.
pub fn note_request(world: &World, request: &Request) {
    // Only a case that confirms a finding has any.
    if world.seen().stacks.announced.is_empty() {
        return;
    }
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let line = decoded(&format!("{} {}", request.method, request.path));
    let is_its = |it: &Stack| it.request.as_deref().is_some_and(|it| decoded(it) == line);
    let Some(stack) = take(world, is_its) else { return };
    if let Some(at) = stack.frames.iter().find(|it| it.is_own()).or(stack.frames.first()).cloned() {
        add(world, line, stack, &at);
    }
}

/// The function of a tool with an effect has been entered.
pub fn note_entry(world: &World, place: &Place) {
    if let Some(stack) = take(world, |it| it.request.is_none()) {
        let at = Frame { file: place.file.clone(), line: place.line, column: 0, id: None };
        add(world, place.to_string(), stack, &at);
    }
}

fn take(world: &World, is_wanted: impl Fn(&Stack) -> bool) -> Option<Stack> {
    let announced = &mut world.seen().stacks.announced;
    Some(announced.remove(announced.iter().rposition(is_wanted)?))
}

fn add(world: &World, tool: String, stack: Stack, at: &Frame) {
    let is_effect = |what: &&What| matches!(what, What::Effect { .. });
    let effects =
        world.recorder().stage.events().iter().map(|it| &it.what).filter(is_effect).count();
    let stacks = &mut world.seen().stacks;
    if stacks.taken.len() < KEPT_MAX {
        let earlier = stacks.taken.iter().filter(|(other, _)| *other == tool);
        let is_looping =
            |it: &Frame| is_in_loop(&world.machine.reach(it.file.as_ref()), it.line, it.column);
        // Calls may run side by side, so the first attempt is the one that shares the most with this.
        let shared = earlier.filter_map(|(_, it)| retrier(&it.frames, &stack.frames, is_looping));
        let retry = shared.min_by_key(|frame| stack.frames.iter().position(|it| it == *frame));
        let (at, retry) = (code_line(at), retry.map(code_line));
        let is_function = stack.request.is_none();
        stacks.origins.push((effects, Origin { at, is_function, retry, follows_success: false }));
        stacks.taken.push((tool, stack));
    }
}

fn code_line(frame: &Frame) -> CodeLine {
    let here = std::env::current_dir().unwrap_or_default();
    let file = Path::new(&frame.file);
    let file = file.strip_prefix(here).unwrap_or(file).display().to_string();
    CodeLine { file, line: frame.line, package: frame.package() }
}
