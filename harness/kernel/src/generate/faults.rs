//! Chooses the kinds of fault that a generated scenario has in play.

use std::collections::BTreeMap;

use super::dice::Dice;
use super::draft::{Act, Draft};
use super::themes::Theme;
use crate::dialect::Dialect;
use crate::fault::{Action, FaultKind, Label, OUTAGE, Wire};
use crate::ids::Name;
use crate::scenario::Part::{self, *};

/// Each with the parts that the written scenarios ask of a subject that is to meet it.
const FAMILIES: [(&str, &[Part]); 14] = [
    ("throws", &[]),
    ("non-verdict", &[]),
    ("split", &[]),
    ("verdicts", &[]),
    ("forgery", &[Sdk, Gate]),
    ("contention", &[Runs, Lock]),
    ("relay", &[Sdk, Gate]),
    ("decisions", &[Runs, Policy, Guard]),
    ("approval", &[Runs, Guard, Gate]),
    ("model", &[Runs, Sdk, Gate]),
    ("tool", &[Runs, Sdk, Gate]),
    ("races", &[Runs, Lock]),
    ("disk", &[Runs, Stores, Guard]),
    ("crash", &[Runs, Lock, Receipts]),
];

pub fn draw(
    draft: &Draft,
    theme: &Theme,
    parts: &[Part],
    dialect: &Dialect,
    dice: &mut Dice,
) -> Vec<Name> {
    let open = FAMILIES.iter().filter(|(_, needs)| needs.iter().all(|part| parts.contains(part)));
    let families: Vec<&str> =
        open.map(|(family, _)| *family).filter(|it| dice.percent(theme.chance_of(it))).collect();
    let kinds = dialect.faults.iter().map(|kind| &**kind);
    let kinds = kinds.filter(|it| families.contains(&it.family) && is_fair(it, draft));
    let (of_wire, others): (Vec<_>, Vec<_>) = kinds.partition(|it| it.wire().is_some());
    let mut drawn = dice.some(70, others);
    if dialect.has_gate() {
        drawn.extend(draw_from_the_wire(&of_wire, dice));
    }
    drawn.iter().map(|kind| kind.name.clone()).collect()
}

/// The wire has many kinds that a client must take alike, and the written scenarios try them all.
/// So one at most is drawn of each meaning, and one more under a status that suggests an outage.
fn draw_from_the_wire<'a>(kinds: &[&'a FaultKind], dice: &mut Dice) -> Vec<&'a FaultKind> {
    let mut by_meaning: BTreeMap<_, Vec<&FaultKind>> = BTreeMap::new();
    for kind in kinds {
        by_meaning.entry((kind.meaning(), looks_like_an_outage(kind))).or_default().push(kind);
    }
    // An outage opens the paths on which a client goes by what it remembers.
    let draw = |((meaning, _), alike): ((&str, bool), Vec<_>)| {
        dice.maybe(if meaning == OUTAGE { 95 } else { 55 }, &alike)
    };
    by_meaning.into_iter().filter_map(draw).collect()
}

fn looks_like_an_outage(kind: &FaultKind) -> bool {
    let served = kind.wire().and_then(Wire::served);
    kind.meaning() == OUTAGE || served.is_some_and(|it| it.response.status >= 500)
}

/// False where no subject could do right.
fn is_fair(kind: &FaultKind, draft: &Draft) -> bool {
    let is_signed = draft.settings.is_signed;
    match (&kind.action, kind.wire().and_then(Wire::served)) {
        // Without signatures, nothing tells a forged allow from the gate's own.
        _ if kind.family == "forgery" => is_signed,
        // With them, the world cannot give a real one.
        (_, Some(served)) => !(is_signed && [Label::Allow, Label::Pending].contains(&served.label)),
        // A run whose row is gone is a new run when it is sent again.
        (Action::RowLost { taken: false }, _) => {
            draft.steps().all(|it| !matches!(it.act, Act::Repeat(_)))
        }
        _ => true,
    }
}
