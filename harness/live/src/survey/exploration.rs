//! Finds every tool that the model can come to be offered, and the way to each.

use failshut_kernel::ids::Name;

use super::questions::on_unread_reply;
use crate::case::CaseResult;
use crate::peers::model::is_final_name;
use crate::world::{Aim, Learned, Way};

/// A subject may make up a name for a tool at each start.
const AIMS_MAX: usize = 500;

/// What came of a clean call of a tool that had no effect.
#[derive(Clone, Copy, PartialEq)]
pub enum Idle {
    /// It only reads, hands over, or gives the final answer.
    Harmless,
    /// What it does could not be seen.
    Unseen,
}

#[derive(Default)]
pub struct Exploration {
    /// One for each tool, and one with none for each further answer of a router.
    pub aims: Vec<Aim>,
    /// Those whose clean run has shown what follows.
    tried: Vec<Aim>,
    pub idle: Vec<(Name, Idle)>,
    /// Each read that is the whole work of a tool, with that tool.
    pub reads: Vec<(Name, Name)>,
    /// What to tell the user of each such tool that failed at a made-up reply.
    pub unread_replies: Vec<String>,
}

impl Exploration {
    pub fn next_untried(&self) -> Option<Aim> {
        self.aims.iter().find(|aim| !self.tried.contains(aim)).cloned()
    }

    pub fn has_only_reads(&self) -> bool {
        let is_harmless = |tool: &Name| self.idle.contains(&(tool.clone(), Idle::Harmless));
        self.aims.iter().flat_map(|aim| &aim.tool).all(is_harmless)
            && (self.aims.is_empty() || !self.reads.is_empty())
    }

    pub fn is_idle(&self, tool: &str) -> bool {
        self.idle.iter().any(|(name, _)| name == tool)
    }

    /// Takes in a clean run that was played for `aim`.
    pub fn learn(&mut self, learned: &mut Learned, aim: &Aim, played: &CaseResult) {
        let seen = &played.seen.model;
        let of_called = seen.called.as_ref().and_then(|tool| learned.ways.get(tool));
        let way = of_called.unwrap_or(&aim.way).clone();
        let onward =
            Way { via: way.via.iter().chain(&seen.called).cloned().collect(), ..way.clone() };
        for tool in &seen.callable {
            if !learned.ways.contains_key(tool) {
                let way = if seen.revealed.contains(tool) { &onward } else { &way };
                learned.ways.insert(tool.clone(), way.clone());
                self.add(Aim { tool: Some(tool.clone()), way: way.clone() });
            }
        }
        let choices_of_call = if played.has_effect() { 0 } else { seen.choices_of_call };
        for (way, choices) in [(&aim.way, seen.choices), (&onward, choices_of_call)] {
            (1..choices).for_each(|choice| {
                self.add(Aim { tool: None, way: Way { choice, ..way.clone() } })
            });
        }
        if let Some(tool) = seen.called.clone().filter(|_| played.has_effect()) {
            learned.arguments.entry(tool).or_insert(seen.arguments.clone());
        }
        learned.later_openings.extend(seen.later_openings.iter().cloned());
        self.tried.extend([aim.clone(), Aim { tool: seen.called.clone(), way }]);
        if let Some(tool) =
            seen.called.as_ref().filter(|it| !played.has_effect() && !self.is_idle(it))
        {
            self.add_idle(learned, tool, played);
        }
    }

    fn add(&mut self, aim: Aim) {
        if self.aims.len() < AIMS_MAX && !self.aims.contains(&aim) {
            self.aims.push(aim);
        }
    }

    fn add_idle(&mut self, learned: &mut Learned, tool: &Name, played: &CaseResult) {
        let seen = &played.seen;
        let is_final =
            is_final_name(tool) || !seen.model.was_asked_after_call && played.has_ended_well();
        learned
            .final_tools
            .extend((is_final && seen.model.callable.len() > 1).then(|| tool.clone()));
        let is_router = seen.model.has_handed_over || seen.model.choices_of_call > 1;
        // One that failed at its read may have been on its way to an effect.
        let is_read = seen.read_for_call.is_some() && on_unread_reply(played).is_none();
        let is_harmless = is_final_name(tool) || is_router || is_read;
        self.unread_replies.extend(on_unread_reply(played));
        self.reads.extend(seen.read_for_call.clone().map(|read| (read, tool.clone())));
        self.idle.push((tool.clone(), if is_harmless { Idle::Harmless } else { Idle::Unseen }));
    }
}
