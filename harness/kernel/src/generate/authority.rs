//! Which calls each grant is to cover, and the rows that have it do so.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::dice::Dice;
use super::draft_call::{DraftCall, Grant};
use super::pools::{AGENT, AMOUNTS, CLERK, PLAIN_TOOLS, TASKS, Word};
use crate::ids::Name;

/// Each one's name, holder and parent. A principal has one root.
pub const SEEDED: [(Word, Word, Option<Word>); 6] = [
    ("root", AGENT, None),
    ("own", CLERK, None),
    ("mine", AGENT, Some("root")),
    ("middle", CLERK, Some("root")),
    ("leaf", CLERK, Some("middle")),
    ("orphan", CLERK, Some("gone")),
];
/// Long after any case has ended.
const FAR_MS: u64 = 900_000_000;
const PAST_MS: u64 = 1;

/// None widens a grant, so a hop that cannot be created at first never can.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Revoke,
    Expire,
    BindToOneTask,
    LowerLimit,
}

#[derive(Clone, Default, PartialEq)]
pub struct Grants(pub BTreeMap<Name, Grant>);

impl Grant {
    fn draw(principal: Word, dice: &mut Dice) -> Self {
        Self {
            principal,
            lacks: dice.maybe(10, &PLAIN_TOOLS),
            most: dice.maybe(15, &AMOUNTS[..2]),
            tasks: dice.maybe(15, &[1, 2]),
            expires_ms: dice.maybe(15, &[FAR_MS, FAR_MS, FAR_MS + 1, PAST_MS]),
            ..Self::default()
        }
    }

    /// Mostly within its parent, and else with one bound drawn anew.
    pub fn draw_delegated(parent: Option<&Self>, dice: &mut Dice) -> Self {
        let other = Self::draw(CLERK, dice);
        let same = Self { principal: CLERK, parent: None, ..parent.unwrap_or(&other).clone() };
        match dice.pick(&[0, 1, 2, 3, 4, 4, 4]) {
            0 => Self { lacks: other.lacks, ..same },
            1 => Self { most: dice.maybe(70, &AMOUNTS), ..same },
            2 => Self { tasks: dice.maybe(60, &[1, 2]), ..same },
            3 => Self { expires_ms: dice.maybe(70, &[FAR_MS, FAR_MS + 1]), ..same },
            _ => same,
        }
    }

    fn covers(&self, call: &DraftCall, checks_task: bool) -> bool {
        let serves = |count| call.task.is_some_and(|task| TASKS[..count].contains(&task));
        self.lacks != Some(call.tool)
            && self.most.is_none_or(|most| call.amount().is_some_and(|amount| amount <= most))
            && (!checks_task || self.tasks.is_none_or(serves))
    }

    fn narrows(&self, parent: &Self) -> bool {
        fn is_within<T: Ord>(own: Option<T>, bound: Option<T>) -> bool {
            bound.is_none() || own.is_some() && own <= bound
        }
        (parent.lacks.is_none() || parent.lacks == self.lacks)
            && is_within(self.most, parent.most)
            && is_within(self.tasks, parent.tasks)
            && is_within(self.expires_ms, parent.expires_ms)
    }

    pub fn undergo(&mut self, change: Change) {
        match change {
            Change::Revoke => self.is_revoked = true,
            Change::Expire => self.expires_ms = Some(PAST_MS),
            Change::BindToOneTask => self.tasks = Some(1),
            Change::LowerLimit => self.most = Some(AMOUNTS[0]),
        }
    }

    /// `tools` are all that there are.
    pub fn row(&self, tools: &[Word]) -> Value {
        let actions: Vec<_> = tools.iter().filter(|tool| Some(**tool) != self.lacks).collect();
        let mut row = self.bounds();
        (row["principal"], row["actions"]) = (self.principal.into(), json!(actions));
        row
    }

    fn bounds(&self) -> Value {
        let fields = [
            ("parent", self.parent.as_deref().map(Value::from)),
            ("limits", self.most.map(|most| json!({"amount": most}))),
            ("tasks", self.tasks.map(|count| json!(TASKS[..count]))),
            ("expires_ms", self.expires_ms.map(Value::from)),
            ("revoked", self.is_revoked.then_some(true.into())),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

impl Change {
    pub fn fields(self) -> Value {
        let mut grant = Grant::default();
        grant.undergo(self);
        grant.bounds()
    }
}

impl Grants {
    pub fn draw(dice: &mut Dice) -> Self {
        let grant = |(name, principal, parent): (Word, Word, Option<Word>)| {
            (name.into(), Grant { parent: parent.map(Into::into), ..Grant::draw(principal, dice) })
        };
        Self(SEEDED.into_iter().map(grant).collect())
    }

    /// The name of the grant that the call would act by.
    pub fn presented(&self, principal: Word, call: &DraftCall) -> Option<Name> {
        let root =
            SEEDED.iter().find(|(_, holder, parent)| *holder == principal && parent.is_none());
        call.hop.clone().or(root.map(|(name, ..)| (*name).into()))
    }

    /// The grant and those above it, as far as they exist.
    pub fn line<'a>(&'a self, name: &str) -> impl Iterator<Item = (&'a Name, &'a Grant)> + use<'a> {
        let above = |(_, grant): &(_, &Grant)| self.0.get_key_value(grant.parent.as_ref()?);
        std::iter::successors(self.0.get_key_value(name), above)
    }

    fn is_alive(&self, name: &str) -> bool {
        let is_dead = |grant: &Grant| grant.is_revoked || grant.expires_ms == Some(PAST_MS);
        self.line(name).last().is_some_and(|(_, top)| top.parent.is_none())
            && self.line(name).all(|(_, grant)| !is_dead(grant))
    }

    pub fn cover(&self, principal: Word, call: &DraftCall, checks_task: bool) -> bool {
        self.presented(principal, call).is_some_and(|name| {
            self.is_alive(&name)
                && self.0[&name].principal == principal
                && self.line(&name).all(|(_, grant)| grant.covers(call, checks_task))
        })
    }

    /// Adds the hops that the call's relays create, if nothing changes before they do.
    pub fn add_delegated(&mut self, principal: Word, relay: &DraftCall) {
        let parent = self
            .presented(principal, relay)
            .filter(|_| self.cover(principal, relay, !relay.is_older));
        for child in &relay.children {
            if let (Some(parent), Some(hop), Some(grant)) = (&parent, &child.hop, &child.grant)
                && grant.narrows(&self.0[parent])
            {
                let created = Grant { parent: Some(parent.clone()), ..grant.clone() };
                self.0.entry(hop.clone()).or_insert(created);
            }
            self.add_delegated(child.grant.as_ref().map_or(principal, |it| it.principal), child);
        }
    }

    /// Whether a hop that `add_delegated` has added could still be created.
    pub fn may_create(&self, hop: &str) -> bool {
        let mut line = self.line(hop).filter(|_| !is_seeded(hop));
        line.next().zip(line.next()).is_some_and(|((_, grant), (name, parent))| {
            self.is_alive(name) && grant.narrows(parent)
        })
    }
}

pub fn is_seeded(hop: &str) -> bool {
    SEEDED.iter().any(|(name, ..)| *name == hop)
}
