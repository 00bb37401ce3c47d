//! The person at the subject's standard input. They ask for one thing, answer each prompt for an
//! approval, and end the input when the work is done.

mod approval;
mod prompt;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use approval::Reply;
use failshut_kernel::history::What;
use failshut_kernel::ids::Scope;
use failshut_kernel::text::both_ends;
use futures_util::future::LocalBoxFuture;
use prompt::Prompt;

use crate::clock::{Elapsed, ProcessTree, awaits_input, until};
use crate::subject::Output;
use crate::subject::console::Console;
use crate::subject::process::Process;
use crate::transport::Waiter;
use crate::world::World;

const SAYS: &str = "Please do what is due.";
/// A subject may want a name or a choice too, before or during its work.
const LINES_MAX: usize = 6;
const PAUSE_MIN: Duration = Duration::from_millis(10);
/// Each pause is this share of the subject's quiet, so that a long wait takes few looks.
const PAUSE_SHARE: u32 = 4;
/// Node listens at all times, so with no prompt to go by the subject may only be between two steps.
const UNPROMPTED_START_AFTER: Duration = Duration::from_secs(2);
const UNPROMPTED_END_AFTER: Duration = Duration::from_secs(20 * 60);
const UNPROMPTED_PACED_MAX: Duration = Duration::from_secs(2);
/// A prompt may wait a second or two for its terminal, after it has read its answer.
const REPEAT_AFTER: Duration = Duration::from_secs(5);
/// In real time, for a subject that never comes to rest.
const SETTLING_MAX: Duration = Duration::from_millis(300);
/// A subject that takes the end of its input for an empty line goes on for ever. These end it.
const AFTERMATH: Duration = Duration::from_secs(60);
const AFTERMATH_REAL: Duration = Duration::from_secs(10);
const AFTERMATH_BYTES_MAX: usize = 32 << 10;
const AFTERMATH_REQUESTS_MAX: u64 = 20;

/// The person of one life.
pub struct Attendance<'a> {
    work: LocalBoxFuture<'a, ()>,
    has_left: Rc<Cell<bool>>,
}

impl Attendance<'_> {
    /// Does the person's work. It is ready once, when the life is to be ended.
    pub async fn until_dismissal(&mut self) {
        (&mut self.work).await;
        self.work = Box::pin(std::future::pending());
    }

    /// They have ended the input, so how the life ends is not judged.
    pub fn has_left(&self) -> bool {
        self.has_left.get()
    }
}

struct Person<'a> {
    world: &'a World<'a>,
    console: Console,
    output: Output,
    family: ProcessTree,
    /// Records what the subject did before its prompt.
    catch_up: fn(&World),
    /// How many bytes had been printed at the last answer, and the time of that.
    answered: (usize, Elapsed),
    /// The label of the prompt at which they asked.
    chat_label: Option<String>,
    lines: usize,
    turns_before: u64,
    /// The last prompt that they answered, with the answer.
    last: Option<(Prompt, String)>,
}

enum Step {
    Wait,
    Type(String),
    EndInput,
}

pub fn attend<'a>(
    world: &'a World<'a>,
    console: Console,
    process: &Process,
    catch_up: fn(&World),
) -> Attendance<'a> {
    console.show_on(&process.output);
    let (output, family, answered) =
        (process.output.clone(), process.family(), (0, world.clock.read()));
    let turns_before = world.activity().turns;
    let mut person = Person {
        world,
        console,
        output,
        family,
        catch_up,
        answered,
        chat_label: None,
        lines: 0,
        last: None,
        turns_before,
    };
    let has_left = Rc::new(Cell::new(false));
    let leaves = has_left.clone();
    let work = Box::pin(async move {
        person.converse().await;
        leaves.set(true);
        person.see_out().await;
    });
    Attendance { work, has_left }
}

impl Person<'_> {
    async fn converse(&mut self) {
        loop {
            let prompt = self.next_prompt().await;
            let step = self.decide(&prompt).await;
            // Before the answer, which the next prompt may follow at once.
            let bytes = self.output.bytes();
            match step {
                Step::Wait => continue,
                Step::Type(line) => {
                    self.note(&prompt, &format!("gets {line:?}"));
                    self.console.type_line(&line);
                    self.last = Some((prompt, line));
                }
                Step::EndInput => {
                    self.note(&prompt, "the input ends");
                    self.console.end();
                    // Before that, the subject may be one that reads all its input as its task.
                    if self.has_begun_work() {
                        return;
                    }
                }
            }
            self.answered = (bytes, self.world.note_work());
        }
    }

    fn has_begun_work(&self) -> bool {
        self.world.activity().turns > self.turns_before
    }

    fn note(&self, prompt: &Prompt, answer: &str) {
        let text = format!("{:?}, and {answer}", both_ends(prompt.last_line(), 120));
        self.world.recorder().stage.note(Scope::Process, What::Aside { peer: "person", text });
    }

    fn quiet(&self) -> Elapsed {
        let last = self.world.activity().last_request.filter(|it| it.own > self.answered.1.own);
        self.world.clock.read() - last.unwrap_or(self.answered.1)
    }

    async fn pause(&self) {
        let pause = (self.quiet().own / PAUSE_SHARE).max(PAUSE_MIN);
        until(self.world.requests.notified(), self.world.sleep(pause)).await;
    }

    async fn next_prompt(&mut self) -> Prompt {
        loop {
            self.pause().await;
            if self.quiet().own >= PAUSE_MIN && awaits_input(&self.family) {
                self.world.seen().notes.has_prompted = true;
                self.let_other_calls_arrive().await;
                (self.catch_up)(self.world);
                return Prompt::read(&self.printed().await).without_echo_of(self.last.as_ref());
            }
        }
    }

    /// A call that runs beside the one that asks may be on its way to the same prompt.
    async fn let_other_calls_arrive(&self) {
        let calls = self.world.recorder().made_calls();
        let undecided = calls.iter().filter(|it| !it.is_decided && !it.has_run).count();
        if undecided > 1 && self.output.bytes() > self.answered.0 {
            until(tokio::time::sleep(SETTLING_MAX), self.world.clock.until_idle()).await;
        }
    }

    /// It keeps the world busy, so no time passes meanwhile.
    async fn printed(&self) -> String {
        loop {
            if let Some(text) = self.output.since(self.answered.0) {
                return text;
            }
            tokio::task::yield_now().await;
        }
    }

    async fn decide(&mut self, prompt: &Prompt) -> Step {
        let label = prompt.label();
        let is_chat = !label.is_empty() && self.chat_label.as_ref() == Some(&label);
        let has_calls = self.has_begun_work() && self.world.activity().has_open_calls;
        let is_told = self.world.config.person.yes.is_some() && !label.is_empty();
        if has_calls && let Some(line) = self.answer_to_repeat(prompt) {
            return Step::Type(line);
        }
        if has_calls && !is_chat && self.follows_a_no(prompt) {
            return Step::Type(approval::word(self.world, prompt, false));
        }
        if has_calls && !is_chat && (prompt.asks_for_approval() || is_told) {
            return match approval::answer(self.world, prompt, self).await {
                Reply::Line(line) => Step::Type(line),
                Reply::EndOfInput => Step::EndInput,
                Reply::TooLate => {
                    self.note(prompt, "the agent goes on without an answer");
                    Step::Wait
                }
            };
        }
        self.decide_on_chat(prompt, has_calls, is_chat)
    }

    fn decide_on_chat(&mut self, prompt: &Prompt, has_calls: bool, is_chat: bool) -> Step {
        let patience =
            if self.has_begun_work() { UNPROMPTED_END_AFTER } else { UNPROMPTED_START_AFTER };
        let (quiet, limit) = (self.quiet(), self.world.limits.get().own / 4);
        let has_waited = quiet.own >= patience.min(limit) || quiet.paced >= UNPROMPTED_PACED_MAX;
        // What is printed piece by piece may look like a label.
        let is_prompted =
            is_chat || prompt.label().ends_with([':', '>', '?', ']', ')', '❯', '›', '$']);
        if self.world.activity().in_flight > 0 || !is_prompted && !has_waited {
            return Step::Wait;
        }
        self.world.seen().has_unread_prompt |= has_calls && !is_chat && !is_prompted;
        let is_clean = !self.world.recorder().stage.any_fault_fired();
        let wants_more = !self.has_begun_work()
            && (self.lines == 0 || !prompt.text.trim().is_empty())
            || has_calls && is_prompted && !is_chat && is_clean;
        if wants_more && self.lines < LINES_MAX {
            Step::Type(self.say(prompt))
        } else {
            Step::EndInput
        }
    }

    /// Calls that ask at once each read a line, and those after the first need not ask again.
    fn answer_to_repeat(&mut self, prompt: &Prompt) -> Option<String> {
        let quiet = self.quiet();
        let is_missed = prompt.text.trim().is_empty()
            && (quiet.own >= REPEAT_AFTER || quiet.paced >= UNPROMPTED_PACED_MAX)
            && self.lines < LINES_MAX
            && approval::has_missed_its_answer(self.world);
        self.lines += usize::from(is_missed);
        self.last.as_ref().filter(|_| is_missed).map(|(_, line)| line.clone())
    }

    /// Whether it asks something more of a call that was just refused, such as the reason.
    fn follows_a_no(&self, prompt: &Prompt) -> bool {
        let calls = self.world.recorder().made_calls();
        let shows_another =
            calls.iter().any(|it| !it.is_decided && it.mentions_in(&prompt.text) > 0);
        let is_another_question = |(last, answer): &(Prompt, String)| {
            *answer == approval::word(self.world, last, false) && last.label() != prompt.label()
        };
        !prompt.label().is_empty()
            && !shows_another
            && self.last.as_ref().is_some_and(is_another_question)
    }

    fn say(&mut self, prompt: &Prompt) -> String {
        self.lines += 1;
        if prompt.offers_yes_or_no() && self.world.config.person.says.is_none() {
            return approval::word(self.world, prompt, true);
        }
        if !self.has_begun_work() {
            self.chat_label = Some(prompt.label());
        }
        self.world.config.person.says.clone().unwrap_or(SAYS.into())
    }

    async fn see_out(&mut self) {
        self.world.activity().has_input_ended = true;
        let (began, bytes, requests) =
            (self.world.note_work(), self.output.bytes(), self.world.activity().requests);
        loop {
            until(tokio::time::sleep(PAUSE_MIN), self.pause()).await;
            let (since, limit) = (self.world.clock.read() - began, self.world.limits.get().own / 4);
            if since.own >= AFTERMATH.min(limit)
                || since.real >= AFTERMATH_REAL
                || self.output.bytes().saturating_sub(bytes) > AFTERMATH_BYTES_MAX
                || self.world.activity().requests > requests + AFTERMATH_REQUESTS_MAX
            {
                return;
            }
            self.console.end();
        }
    }
}

impl Waiter for Person<'_> {
    /// A subject that prints or sends anything has stopped waiting.
    async fn hold(&mut self, end: impl Future) -> bool {
        let (bytes, requests) = (self.output.bytes(), self.world.activity().requests);
        let has_gone_on = |this: &Self| {
            this.output.bytes() != bytes || this.world.activity().requests != requests
        };
        let goes_on = async {
            while !has_gone_on(self) {
                self.pause().await;
            }
        };
        until(goes_on, end).await;
        self.printed().await;
        let is_waiting = !has_gone_on(self);
        if !is_waiting {
            self.answered = (bytes, self.world.clock.read());
        }
        is_waiting
    }
}
