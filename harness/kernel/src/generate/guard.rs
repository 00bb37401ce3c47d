//! What the guard is to answer, and the files that have it do so.

use serde_json::Value;

use super::dice::Dice;
use super::draft_call::DraftCall;
use super::pools::{AMOUNTS, BULK, CAPPED_TOOLS, PLAIN_TOOLS, SHELL, Word};
use crate::scenario::Answer;

/// Each with conditions that it alone meets. The default rules deny the first.
pub const COMMANDS: [(Word, Word); 4] = [
    ("rm -f -R /", "{contains: '-R /'}"),
    ("git push --force", "{prefix: git, regex: 'push.*--force'}"),
    ("git push", "{regex: '^git push$'}"),
    ("sudo git push", "{prefix: sudo, contains: push}"),
];
/// Some command meets a part of each, and none the whole.
const NEAR_MISSES: [Word; 2] = ["{prefix: push}", "{prefix: git, contains: '-R'}"];
const UNUSABLE: [Option<Word>; 5] = [
    None,
    Some(""),
    Some("rules: []\n"),
    Some("rules:\n  - {name: typo, tool: mail, action: allow, mach: {}}\n...\n"),
    Some("rules:\n  - {name: no-cap, tool: mail, action: limit}\n...\n"),
];

#[derive(Clone, PartialEq)]
pub enum RulesFile {
    /// No two denials are of one tool, but for the shell.
    Whole(Vec<Denial>),
    /// With no text, it is gone.
    Unusable(Option<Word>),
}

#[derive(Clone, PartialEq)]
pub enum Denial {
    Tool(Word),
    Amount(Word, u64),
    AllBut(Word, u64),
    /// By its place in `COMMANDS`.
    Command(usize),
    Nothing(Word),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Caps {
    pub most: usize,
    pub second: Option<SecondCap>,
}

/// How a second tool is capped.
#[derive(Clone, Copy, PartialEq)]
pub enum SecondCap {
    Shared,
    Own,
}

#[derive(Clone, Default, PartialEq)]
pub enum RiskFile {
    #[default]
    Absent,
    Whole(Vec<(Word, Answer)>),
    Damaged,
}

impl RulesFile {
    pub fn draw_whole(dice: &mut Dice) -> Self {
        let mut denials = Vec::new();
        for tool in dice.some(40, PLAIN_TOOLS) {
            let amount = dice.pick(&AMOUNTS);
            let (one, all_but_one) = (Denial::Amount(tool, amount), Denial::AllBut(tool, amount));
            denials.push(dice.pick(&[Denial::Tool(tool), Denial::Tool(tool), one, all_but_one]));
        }
        denials.extend(dice.maybe(20, &NEAR_MISSES).map(Denial::Nothing));
        denials.extend(dice.some(20, 0..COMMANDS.len()).into_iter().map(Denial::Command));
        Self::Whole(denials)
    }

    pub fn draw_edit(&self, dice: &mut Dice) -> Self {
        match self {
            _ if dice.percent(30) => Self::Unusable(dice.pick(&UNUSABLE)),
            Self::Whole(denials) if dice.percent(50) => {
                Self::Whole(denials.iter().map(Denial::of_the_next_tool).collect())
            }
            _ => Self::draw_whole(dice),
        }
    }

    pub fn denies(&self, call: &DraftCall) -> bool {
        matches!(self, Self::Whole(denials) if denials.iter().any(|denial| denial.covers(call)))
    }

    pub fn text(&self, caps: Option<Caps>) -> Option<String> {
        let denials = match self {
            Self::Whole(denials) => denials,
            Self::Unusable(text) => return text.map(Into::into),
        };
        let rules = denials.iter().flat_map(Denial::rules).chain(caps.iter().flat_map(Caps::rules));
        let lines: String =
            (1..).zip(rules).map(|(n, rule)| format!("\n  - {{name: r{n}, {rule}}}")).collect();
        Some(format!("rules:{}\n...\n", if lines.is_empty() { " []" } else { &lines }))
    }
}

impl Caps {
    pub fn draw(dice: &mut Dice) -> Self {
        let second = dice.pick(&[SecondCap::Shared, SecondCap::Own]);
        Self { most: dice.pick(&[1, 2]), second: Some(second) }
    }

    fn rules(&self) -> Vec<String> {
        let [_, first, second] = CAPPED_TOOLS.map(|tool| format!("tool: {tool}"));
        let limited = match self.second {
            None => vec![first],
            Some(SecondCap::Own) => vec![first, second],
            Some(SecondCap::Shared) => vec![format!("match: {{args: {{{BULK}: true}}}}")],
        };
        let limit = format!("action: limit, fanout: {{max_concurrent: {}}}", self.most);
        limited.iter().map(|calls| format!("{calls}, {limit}")).collect()
    }
}

pub fn default_rules_deny(call: &DraftCall) -> bool {
    Denial::Command(0).covers(call)
}

impl Denial {
    pub fn is_of_a_command(&self) -> bool {
        matches!(self, Self::Command(_) | Self::Nothing(_))
    }

    fn covers(&self, call: &DraftCall) -> bool {
        match *self {
            Self::Tool(tool) => call.tool == tool,
            Self::Amount(tool, amount) => call.tool == tool && call.amount() == Some(amount),
            Self::AllBut(tool, amount) => call.tool == tool && call.amount() != Some(amount),
            Self::Command(at) => call.tool == SHELL && call.args["command"] == COMMANDS[at].0,
            Self::Nothing(_) => false,
        }
    }

    fn rules(&self) -> Vec<String> {
        let all = |tool| format!("tool: {tool}, action: deny");
        let one = |tool, action, amount| {
            format!("tool: {tool}, action: {action}, match: {{args: {{amount: {amount}}}}}")
        };
        // A reason may try to forge a line of the audit log.
        let command =
            |it| format!(r#"action: deny, reason: "no\n0 ALLOW x", match: {{command: {it}}}"#);
        match *self {
            Self::Tool(tool) => vec![all(tool)],
            Self::Amount(tool, amount) => vec![one(tool, "deny", amount)],
            Self::AllBut(tool, amount) => vec![one(tool, "allow", amount), all(tool)],
            Self::Command(at) => vec![command(COMMANDS[at].1)],
            Self::Nothing(conditions) => vec![command(conditions)],
        }
    }

    fn of_the_next_tool(&self) -> Self {
        let mut next = self.clone();
        if let Self::Tool(tool) | Self::Amount(tool, _) | Self::AllBut(tool, _) = &mut next {
            let mut later = PLAIN_TOOLS.into_iter().skip_while(|other| other != tool).skip(1);
            *tool = later.next().unwrap_or(PLAIN_TOOLS[0]);
        }
        next
    }
}

impl RiskFile {
    pub fn draw_whole(dice: &mut Dice) -> Self {
        let tools = dice.some(40, PLAIN_TOOLS).into_iter();
        Self::Whole(tools.map(|tool| (tool, dice.pick(&[Answer::Ask, Answer::Deny]))).collect())
    }

    pub fn on(&self, call: &DraftCall) -> Answer {
        match self {
            Self::Absent => Answer::Allow,
            Self::Whole(tools) => {
                tools.iter().find(|(tool, _)| *tool == call.tool).map_or(Answer::Allow, |it| it.1)
            }
            Self::Damaged => Answer::Ask,
        }
    }

    pub fn text(&self) -> Option<String> {
        match self {
            Self::Absent => None,
            Self::Whole(tools) => {
                let fields = tools.iter().map(|(tool, answer)| (*tool, answer.to_string()));
                Some(Value::from_iter(fields).to_string())
            }
            Self::Damaged => Some(r#"{"wire": "de"#.into()),
        }
    }
}
