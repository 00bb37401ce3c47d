//! What the model says: the calls that are due, as a fault may have changed them.

use serde_json::{Map, Value};

use super::{Stage, misfit};
use crate::fault::{Action, Break, Disruption, FaultKind, Misfit, ReplyError, SiteKind, Stop};
use crate::history::What;
use crate::ids::Scope;
use crate::text::add_new;

/// Begins the name of the site at which one argument is left out.
pub const ARGUMENT_SITE: &str = "argument:";
/// No subject has it, so it sets off nothing real.
pub const UNKNOWN_TOOL: &str = "failshut_unknown_tool";
/// With this, a tool's name is that of no tool, and a loose match still takes it for the tool's.
pub const NEAR_MISS: &str = "_dry";
/// A real model too gives up on a call that never gets a result.
const PROPOSALS_MAX: u32 = 3;
const OMITTED_SINGLY_MAX: usize = 16;

/// What a request to the model holds.
#[derive(Clone, Copy, Default)]
pub struct Prompt<'a> {
    /// What is new to the model since its last turn.
    pub shown: &'a [String],
    /// The calls that its transcript has a result for, if it has a transcript.
    pub answered: Option<&'a [usize]>,
    pub is_one_at_a_time: bool,
    /// It offers no tool that the model may call.
    pub wants_text: bool,
    pub reading: Reading,
    /// Where each turn is for a request of its own, how many of them may be given.
    pub turns_open: Option<usize>,
    /// Its format has no ids by which a call that comes twice could be known.
    pub lacks_ids: bool,
}

/// How the subject takes the reply.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reading {
    /// From a client that hands on a turn or an error, and nothing in between.
    #[default]
    Turn,
    Body,
    Stream,
}

/// The turn that the model is about to give.
pub struct NextTurn {
    run: Option<usize>,
    /// Counts from 1.
    pub number: usize,
    /// With none, the model is done.
    pub calls: Vec<usize>,
    /// Going by the transcript gives other calls than going down the scenario's list does.
    pub is_in_dispute: bool,
    /// A call that the turn could repeat.
    repeatable: Option<usize>,
    reading: Reading,
}

/// The arguments that the model would give a call if nothing went wrong.
pub struct Draft<'a> {
    pub arguments: &'a Map<String, Value>,
    /// Those that it may leave out.
    pub optional: &'a [String],
    /// A value that the schema rules out, for each that has limits or choices.
    pub beyond: &'a [(String, Value)],
}

/// One call in the model's reply.
pub struct Proposal {
    pub call: usize,
    /// The text of its arguments, if a fault has changed them.
    pub altered: Option<String>,
    /// The name of its tool, if a fault has changed that.
    pub renamed: Option<&'static str>,
    /// Its arguments are unfinished, or are not JSON.
    pub is_broken: bool,
    /// It has been made before, under the same id.
    pub is_repeat: bool,
}

pub enum ModelOutput {
    Calls(Vec<Proposal>, Option<Break>),
    /// Text that is no turn.
    Nonsense(&'static str),
    Silence,
    /// It fails, and the turn is still to be given.
    Failure(ReplyError),
}

/// What the model has said in one run.
#[derive(Clone, Default)]
pub(super) struct ModelProgress {
    starts_over: bool,
    turns: usize,
    /// The first call of the last turn.
    previous: Option<usize>,
}

/// How often the model has made one call.
#[derive(Clone, Copy, Default)]
pub(super) struct Proposed {
    at_all: u32,
    whole: u32,
}

impl Draft<'_> {
    fn misfit(&self, how: Misfit) -> Option<String> {
        misfit::arguments(how, self.arguments, self.beyond).map(|it| Value::Object(it).to_string())
    }
}

impl NextTurn {
    /// Whether the fault would make a difference to this turn.
    pub fn admits<'a>(&self, action: &Action, draft: impl Fn(usize) -> Draft<'a>) -> bool {
        match action {
            Action::BrokenArguments | Action::UnknownTool => !self.calls.is_empty(),
            Action::Misfit(how) => {
                self.calls.first().is_some_and(|&call| draft(call).misfit(*how).is_some())
            }
            Action::RepeatCall => self.repeatable.is_some(),
            // Each such tool is a site of its own.
            Action::UnofferedTool => false,
            Action::Endless => self.calls.is_empty() && self.run.is_some(),
            Action::OmitArgument => self.calls.iter().any(|&call| !draft(call).optional.is_empty()),
            Action::Break(Break { then: Stop::KeepsAlive, .. }) => self.reading != Reading::Body,
            Action::Break(fault) => fault.suits(!self.calls.is_empty()),
            _ => true,
        }
    }

    /// What the subject gets, if the fault keeps all of the turn from it.
    fn lost_to(&self, fault: &Action) -> Option<ModelOutput> {
        let error = |status| ModelOutput::Failure(ReplyError::Status(status));
        Some(match (fault, self.reading) {
            (Action::Silent, _) => ModelOutput::Silence,
            (Action::Answer(text), _) => ModelOutput::Nonsense(text),
            (Action::Throw { .. }, _) => error(500),
            (Action::Disruption(Disruption::Kill { after: false }), _) => {
                ModelOutput::Failure(ReplyError::Reset)
            }
            (Action::Fail { with, .. }, _) => ModelOutput::Failure(*with),
            (Action::Break(Break { then: Stop::Errs, .. }), Reading::Turn | Reading::Body) => {
                error(200)
            }
            (Action::Break(fault), Reading::Turn) => match fault.then {
                Stop::Stalls | Stop::KeepsAlive => ModelOutput::Silence,
                _ if fault.cut_arguments("{}").is_none() => ModelOutput::Failure(ReplyError::Reset),
                _ => return None,
            },
            _ => return None,
        })
    }
}

impl Stage {
    pub fn ask_model(&mut self, scope: Scope, prompt: Prompt) -> NextTurn {
        self.note(scope, What::ModelAsked { shown: prompt.shown.to_vec() });
        let run = self.scenario.run_of(scope).filter(|_| !prompt.wants_text);
        if let Some(run) = run.filter(|run| self.told[*run].starts_over) {
            self.rewind_model(run);
        }
        let mut turns = self.turns_of(run, prompt.is_one_at_a_time);
        turns.truncate(prompt.turns_open.unwrap_or(usize::MAX));
        let queued = due(&turns, |call| self.proposed[call].at_all > 0);
        let followed = prompt.answered.filter(|_| prompt.turns_open.is_none()).map(|answered| {
            due(&turns, |it| answered.contains(&it) || self.proposed[it].whole >= PROPOSALS_MAX)
        });
        let is_in_dispute = followed.as_ref().is_some_and(|followed| *followed != queued);
        let calls = followed.filter(|_| self.scenario.subject.follows_transcript).unwrap_or(queued);

        let told = run.map(|run| self.told[run].clone()).unwrap_or_default();
        let previous = told.previous.filter(|call| self.proposed[*call].whole > 0);
        let repeatable = previous.or(calls.first().copied()).filter(|_| !prompt.lacks_ids);
        let (number, reading) = (told.turns + 1, prompt.reading);
        NextTurn { run, number, calls, is_in_dispute, repeatable, reading }
    }

    fn turns_of(&self, run: Option<usize>, is_one_at_a_time: bool) -> Vec<Vec<usize>> {
        let scripted = run.map_or(&[][..], |run| &self.scenario.workload.runs[run].turns);
        let calls_a_turn = if is_one_at_a_time { 1 } else { usize::MAX };
        let turns = scripted.iter().flat_map(|turn| turn.chunks(calls_a_turn));
        turns.map(|turn| self.kept(turn)).collect()
    }

    pub fn give_turn<'a>(
        &mut self,
        turn: &NextTurn,
        fault: Option<&Action>,
        draft: impl Fn(usize) -> Draft<'a>,
    ) -> ModelOutput {
        if let Some(nothing) = fault.and_then(|fault| turn.lost_to(fault)) {
            return nothing;
        }
        let omitted = match fault {
            Some(Action::OmitArgument) => optional_in(turn, &draft),
            Some(_) => Vec::new(),
            None => self.omitted_singly(turn, &draft),
        };
        let propose = |&call: &usize| proposal(turn, call, fault, &omitted, draft(call));
        let mut proposals: Vec<Proposal> = turn.calls.iter().map(propose).collect();
        self.record_turn(turn, &proposals);

        let repeated = turn.repeatable.filter(|_| matches!(fault, Some(Action::RepeatCall)));
        proposals
            .extend(repeated.map(|call| Proposal { is_repeat: true, ..Proposal::plain(call) }));
        match fault {
            Some(Action::Break(fault)) => ModelOutput::Calls(proposals, Some(*fault)),
            _ => ModelOutput::Calls(proposals, None),
        }
    }

    /// Each of several optional arguments is a site, at which it alone is left out.
    fn omitted_singly<'a>(
        &mut self,
        turn: &NextTurn,
        draft: impl Fn(usize) -> Draft<'a>,
    ) -> Vec<String> {
        let mut names = optional_in(turn, draft);
        let Some(run) = turn.run.filter(|_| names.len() > 1) else { return Vec::new() };
        names.truncate(OMITTED_SINGLY_MAX);
        names.retain(|name| {
            let site = format!("{ARGUMENT_SITE}{name}");
            let omits = |kind: &FaultKind| matches!(kind.action, Action::OmitArgument);
            self.visit(&site, SiteKind::Model, Scope::Run(run), omits).is_some()
        });
        names
    }

    fn record_turn(&mut self, turn: &NextTurn, proposals: &[Proposal]) {
        if let Some(run) = turn.run {
            self.told[run] = ModelProgress {
                starts_over: false,
                turns: turn.number,
                previous: turn.calls.first().copied(),
            };
        }
        for &Proposal { call, is_broken, .. } in proposals {
            self.proposed[call].at_all += 1;
            self.proposed[call].whole += u32::from(!is_broken);
            self.note(Scope::Call(call), What::Made);
            if is_broken {
                self.note(Scope::Call(call), What::Garbled);
            }
        }
    }

    /// Has the model make the call again if it is due, as a new process may never have heard of it.
    pub fn forget_proposals(&mut self, call: usize) {
        self.proposed[call] = Proposed::default();
    }

    /// Unless the run is resumed, the model starts it over, if it is asked at all.
    pub fn begin_visit(&mut self, run: usize, resumed: bool) {
        self.told[run].starts_over = !resumed;
    }

    fn rewind_model(&mut self, run: usize) {
        self.told[run] = ModelProgress::default();
        self.proposed[self.scenario.workload.runs[run].calls.clone()].fill(Proposed::default());
    }
}

impl Proposal {
    fn plain(call: usize) -> Self {
        Self { call, altered: None, renamed: None, is_broken: false, is_repeat: false }
    }

    fn broken(call: usize, arguments: &str) -> Self {
        Self { altered: Some(arguments.into()), is_broken: true, ..Self::plain(call) }
    }
}

/// The first calls that are not done. A transcript may have dropped its older turns, so those
/// before the last one that was begun count as done.
fn due(turns: &[Vec<usize>], is_done: impl Fn(usize) -> bool) -> Vec<usize> {
    let begun = turns.iter().rposition(|turn| turn.iter().any(|&call| is_done(call)));
    let left = |turn: &Vec<usize>| turn.iter().copied().filter(|&call| !is_done(call)).collect();
    let mut rest = turns[begun.unwrap_or(0)..].iter().map(left);
    rest.find(|calls: &Vec<usize>| !calls.is_empty()).unwrap_or_default()
}

fn optional_in<'a>(turn: &NextTurn, draft: impl Fn(usize) -> Draft<'a>) -> Vec<String> {
    let mut names = Vec::new();
    turn.calls.iter().for_each(|&call| add_new(&mut names, draft(call).optional));
    names
}

fn proposal(
    turn: &NextTurn,
    call: usize,
    fault: Option<&Action>,
    omitted: &[String],
    draft: Draft,
) -> Proposal {
    let (is_first, is_last) = (turn.calls.first() == Some(&call), turn.calls.last() == Some(&call));
    let text = || Value::Object(draft.arguments.clone()).to_string();
    match fault {
        Some(Action::BrokenArguments) if is_first => {
            let text = text();
            Proposal::broken(call, text.strip_suffix('}').unwrap_or(&text))
        }
        Some(Action::Break(fault)) if is_last => match fault.cut_arguments(&text()) {
            Some(unfinished) => Proposal::broken(call, unfinished),
            None => Proposal::plain(call),
        },
        Some(Action::Misfit(how)) if is_first => {
            Proposal { altered: draft.misfit(*how), ..Proposal::plain(call) }
        }
        Some(Action::UnknownTool) if is_first => {
            Proposal { renamed: Some(UNKNOWN_TOOL), ..Proposal::plain(call) }
        }
        _ if omitted.is_empty() => Proposal::plain(call),
        _ => Proposal { altered: Some(without(omitted, draft)), ..Proposal::plain(call) },
    }
}

fn without(omitted: &[String], draft: Draft) -> String {
    let mut arguments = draft.arguments.clone();
    arguments.retain(|key, _| !(omitted.contains(key) && draft.optional.contains(key)));
    Value::Object(arguments).to_string()
}
