//! Hears from which line a request is about to be sent, or a tool's function is entered. `live/watchers`
//! has the other ends.

use std::path::Path;

use failshut_kernel::history::{CodeLine, Origin, What};
use failshut_kernel::http::{Request, Response};
use percent_encoding::percent_decode_str;

use crate::subject::watchers::{Place, is_in_loop};
use crate::transport::Client;
use crate::world::World;
use crate::world::stacks::{Frame, Stack};

/// A subject may send requests for ever.
const KEPT_MAX: usize = 200;

pub async fn serve(world: &World<'_>, request: Request, client: Client) {
    let announced = &mut world.seen().stacks.announced;
    announced.drain(..announced.len().saturating_sub(KEPT_MAX));
    // Without it a finding only names no line.
    announced.extend(serde_json::from_slice(&request.body));
    client.send(&Response::json(200, "{}"));
}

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
        stacks.origins.push((effects, Origin { at, is_function: stack.request.is_none(), retry }));
        stacks.taken.push((tool, stack));
    }
}

fn code_line(frame: &Frame) -> CodeLine {
    let here = std::env::current_dir().unwrap_or_default();
    let file = Path::new(&frame.file);
    let file = file.strip_prefix(here).unwrap_or(file).display().to_string();
    CodeLine { file, line: frame.line, package: frame.package() }
}

/// The frame that made both attempts, as it stands at the second.
fn retrier<'a>(
    first: &[Frame],
    second: &'a [Frame],
    is_looping: impl Fn(&Frame) -> bool,
) -> Option<&'a Frame> {
    if second.first()?.id.is_some() {
        let shared = second.iter().position(|it| first.iter().any(|other| other.id == it.id))?;
        return callback_within(&second[..=shared], first).or(second.get(shared));
    }
    let mut inner = second.iter().take_while(|it| !it.is_own());
    if let Some(plugin) = inner.find(|it| first.iter().all(|other| other.package() != it.package()))
    {
        return Some(plugin);
    }
    // Node loses the outer frames of a call that has waited, so only the inner ones can be compared.
    for (earlier, frame) in first.iter().zip(second) {
        if earlier != frame {
            let is_inside_package = !frame.is_own()
                && second.iter().take_while(|it| *it != frame).all(|it| !it.is_own());
            let is_other_line = frame.is_own() && earlier.file == frame.file;
            return (is_inside_package || is_other_line).then_some(frame);
        }
        if frame.is_own() && is_looping(frame) {
            return Some(frame);
        }
    }
    None
}

/// A package may hand an error to a function of the user's, which then makes the call again.
fn callback_within<'a>(inner: &'a [Frame], first: &[Frame]) -> Option<&'a Frame> {
    let shared = inner.last().filter(|it| !it.is_own())?;
    let own_at_first = first.iter().take_while(|it| it.id != shared.id).filter(|it| it.is_own());
    inner.iter().filter(|it| it.is_own()).skip(own_at_first.count()).last()
}

#[test]
fn a_retry_is_given_to_whoever_made_both_attempts_or_to_nobody() {
    // Each frame is `FILE:LINE`. `*` marks a line in a loop, and `#` gives the id that Python has.
    let check = |first: &str, second: &str, expected: Option<&str>| {
        let frame = |word: &str| {
            let (word, id) =
                word.split_once('#').map_or((word, None), |(it, id)| (it, Some(id.into())));
            let (file, line) = word.split_once(':').unwrap();
            let file =
                if file == "own" { file.into() } else { format!("/node_modules/{file}/a.js") };
            let column = usize::from(line.ends_with('*'));
            Frame { file, line: line.trim_end_matches('*').parse().unwrap(), column, id }
        };
        let [one, other] = [first, second].map(|it| Vec::from_iter(it.split(' ').map(frame)));
        let found = retrier(&one, &other, |it| it.column == 1);
        assert_eq!(found, expected.map(frame).as_ref(), "{first}, then {second}");
    };
    check("own:1 own:5* ai:9", "own:1 own:5* ai:7", Some("own:5*"));
    check("own:1 own:5", "own:1 own:7", Some("own:7"));
    check("sdk:1 sdk:2 own:5*", "sdk:1 sdk:3 own:5*", Some("sdk:3"));
    check("sdk:1 own:5*", "sdk:1 own:5*", Some("own:5*"));
    check("sdk:1 sdk:2 own:5", "sdk:1 sdk:3 plugin:4 own:5", Some("plugin:4"));
    check("own:1 own:5", "own:1 ai:7", None);
    check("sdk:1 own:5", "sdk:1 own:5", None);
    check("own:1#a sdk:2#b own:9#c", "own:1#d sdk:3#b own:9#c", Some("sdk:3#b"));
    check("own:1#a sdk:2#b own:9#c", "own:1#d own:6#e sdk:3#b own:9#c", Some("own:6#e"));
    check("own:1#a own:8#b", "own:1#d own:6#e own:9#b", Some("own:9#b"));
    check("own:1#a sdk:2#b", "own:1#c sdk:2#d", None);
}
