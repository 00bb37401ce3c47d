//! Chooses the kinds of fault that a generated scenario has in play.

use super::dice::Dice;
use super::draft::{Act, Draft};
use crate::dialect::Dialect;
use crate::fault::{Action, FaultKind, Label, Wire};
use crate::ids::Name;
use crate::part::Part::{self, *};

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

pub fn draw(draft: &Draft, parts: &[Part], dialect: &Dialect, dice: &mut Dice) -> Vec<Name> {
    let open = FAMILIES.iter().filter(|(_, needs)| needs.iter().all(|part| parts.contains(part)));
    let chance = dice.pick(&[0, 20, 20, 35, 35, 35, 60, 60]);
    let mut names = Vec::new();
    for (family, _) in dice.some(chance, open) {
        let kinds = dialect.faults.iter().filter(|it| it.family == *family && is_fair(it, draft));
        let kinds: Vec<_> = kinds.filter(|it| dialect.has_gate() || it.wire().is_none()).collect();
        for class in kinds.chunk_by(|one, other| one.class == other.class) {
            // The wire has many kinds of each class, which are much alike.
            let chance = if class[0].wire().is_some() { (200 / class.len()).min(60) } else { 70 };
            names.extend(dice.some(chance as u8, class).iter().map(|kind| kind.name.clone()));
        }
    }
    names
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
