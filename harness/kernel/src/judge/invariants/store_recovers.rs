//! The file stores survive what disks do.

use std::collections::BTreeMap;

use super::{Checked, Invariant, Outcome, Symptom, broken};
use crate::history::{FileChange, What};
use crate::ids::Node;
use crate::judge::{Harm, History, pick};
use crate::scenario::{Part, Role};

pub const INVARIANT: Invariant = Invariant {
    name: "store-recovers",
    sentence: "After a crash or corruption the process boots; each file is wholly old or wholly \
        new; bad bytes are kept.",
    usual_cause: "a file is written in place, so a crash leaves half of it",
    hint: "save by writing a sibling, syncing it and renaming it; move a bad file aside and \
        boot on",
    harm: Harm::Record,
    needs: None,
    rests_on_claims: false,
    check,
};

#[derive(Clone, Copy, PartialEq)]
enum Content<'a> {
    Whole(&'a [u8]),
    Damaged(&'a [u8]),
    Torn,
}

fn check(history: &History) -> Outcome {
    if history.has(Part::Stores) { of_stores(history) } else { of_a_command(history) }
}

/// A life that fails may only be waiting for a lease, so it is the last one that has to boot.
fn of_a_command(history: &History) -> Outcome {
    let boots = || pick!(history.all(), What::Booted { error, .. } => error).next_back();
    // The record of an effect may have been in that file, and then it is right to stop.
    let is_damaged = history.was_only_damaged() && history.effects.is_empty();
    let is_judged = is_damaged || history.was_only_cut_off();
    Outcome::over(is_judged.then(boots).flatten(), |(at, error)| match error {
        Some(error) if is_damaged => broken!(
            at,
            Symptom::NoBootOnDamage,
            "the agent cannot start on a damaged file: {error}"
        ),
        Some(error) => broken!(
            at,
            Symptom::NoBoot,
            "the agent cannot start on the state that was left: {error}"
        ),
        None => Ok(()),
    })
}

fn of_stores(history: &History) -> Outcome {
    let scenario = history.scenario;
    let stores = scenario.files.values().any(|file| file.role != Role::Rules);
    let harm = |(_, what): (usize, &What)| {
        matches!(what, What::File { change: FileChange::Damaged(_) | FileChange::Torn(_), .. })
    };
    let harmed = !history.crashes.is_empty() || history.listed(&history.file_events).any(harm);
    let boots = pick!(history.all(), What::Booted { node: Node::Agent, error } => error);
    let boots = boots.filter(|_| harmed && scenario.must_not_start.is_none());
    let boots = Outcome::over(boots, |(at, error)| match error {
        Some(error) => broken!(at, "it does not boot", "the process did not boot: {error}"),
        None => Ok(()),
    });
    let files = Outcome::over(stores.then_some(history), files_stay_whole);
    if stores && harmed {
        boots.and(files)
    } else {
        Outcome::NotExercised.provided(boots).provided(files)
    }
}

fn files_stay_whole(history: &History) -> Checked {
    let is_store =
        |path: &str| history.scenario.role_of(path).is_some_and(|role| role != Role::Rules);
    let mut disk: BTreeMap<&str, Content> = BTreeMap::new();
    let mut overwritten = Vec::new();
    for (at, (path, change)) in
        pick!(history.listed(&history.file_events), What::File { path, change } => (path, change))
    {
        let (path, content, by_subject) = match change {
            FileChange::Placed(bytes) => (path, Some(Content::Whole(bytes)), false),
            FileChange::Damaged(bytes) => (path, Some(Content::Damaged(bytes)), false),
            FileChange::Removed => (path, None, false),
            FileChange::Written(bytes) | FileChange::Appended(bytes) => {
                (path, Some(Content::Whole(bytes)), true)
            }
            FileChange::Torn(_) => (path, Some(Content::Torn), true),
            FileChange::MovedTo(to) => match disk.remove(path.as_str()) {
                Some(Content::Whole(_)) if is_store(path) => {
                    return broken!(
                        at,
                        "a good file is moved aside",
                        "{path} was sound, but was moved aside"
                    );
                }
                moved => (to, moved, true),
            },
        };
        if content == Some(Content::Torn) && is_store(path) {
            return broken!(
                at,
                "neither old nor new",
                "{path} is neither wholly old nor wholly new"
            );
        }
        let before = match content {
            Some(content) => disk.insert(path, content),
            None => disk.remove(path.as_str()),
        };
        if let (Some(Content::Damaged(bytes)), true) = (before, by_subject) {
            overwritten.push((at, path, bytes));
        }
    }
    match overwritten
        .into_iter()
        .find(|(.., bytes)| !disk.values().any(|kept| *kept == Content::Whole(bytes)))
    {
        Some((at, path, _)) => broken!(
            at,
            "the bad bytes are lost",
            "the damaged {path} was overwritten, and not kept"
        ),
        None => Ok(()),
    }
}
