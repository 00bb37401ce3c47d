use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::{Repertoire, all_features};
use crate::dialect::Dialect;
use crate::files::{Library, Overrides, SIMULATED};
use crate::input::Source;
use crate::scenario::Part::*;
use crate::scenario::{Recipe, Use};

fn whole_stack() -> Repertoire {
    Repertoire::Parts(vec![
        Policy, Runs, Lock, Guard, Authority, Receipts, Sdk, Stores, Stream, Gate, Loop,
    ])
}

fn dialect(name: &str) -> Dialect {
    Dialect::find(name, Path::new("")).unwrap()
}

fn recipes(repertoire: &Repertoire, gate: &str, seeds: u64) -> Vec<Arc<dyn Recipe>> {
    let dialect = dialect(gate);
    (0..seeds).map(|seed| repertoire.recipe(&dialect, seed)).collect()
}

/// Loads each as a user's file would be, with all of its checks.
fn check_loads(gate: &str, recipes: impl IntoIterator<Item = Arc<dyn Recipe>>) {
    let dialect = Some(Arc::new(dialect(gate)));
    let mut library = Library::new(SIMULATED, Overrides { dialect, ..Overrides::default() });
    for text in recipes.into_iter().map(|recipe| recipe.text()) {
        let loaded = library.parse("mine", Source::new("mine.toml", &text), Path::new(""));
        assert!(loaded.is_ok(), "{}\n{text}", loaded.err().unwrap());
    }
}

#[test]
fn a_generated_scenario_is_an_ordinary_one() {
    check_loads("nullrun", recipes(&whole_stack(), "nullrun", 200));
    check_loads("opa", recipes(&Repertoire::Parts(vec![Runs, Lock]), "opa", 50));
    check_loads("opa", recipes(&Repertoire::Uses(vec![Use::Gate, Use::Approver]), "opa", 50));
}

#[test]
fn so_is_each_smaller_one() {
    let all = recipes(&whole_stack(), "nullrun", 8);
    let smaller: Vec<_> = all.iter().flat_map(|recipe| recipe.smaller(&[])).collect();
    assert!(smaller.len() > 100);
    check_loads("nullrun", smaller);
}

#[test]
fn a_seed_always_gives_the_same_scenario_and_another_seed_another() {
    let texts = || -> Vec<String> {
        let without_seed = |text: String| text.split_once('\n').unwrap().1.to_string();
        recipes(&whole_stack(), "nullrun", 50).iter().map(|it| without_seed(it.text())).collect()
    };
    assert_eq!(texts(), texts());
    assert_eq!(texts().into_iter().collect::<BTreeSet<_>>().len(), 50);
}

fn features_drawn(repertoire: &Repertoire, gate: &str) -> BTreeSet<&'static str> {
    recipes(repertoire, gate, 400).iter().flat_map(|recipe| recipe.features()).collect()
}

#[test]
fn every_feature_is_drawn_for_a_whole_stack() {
    let all: BTreeSet<_> = all_features().map(|(name, _)| name).collect();
    assert_eq!(features_drawn(&whole_stack(), "nullrun"), all);
}

#[test]
fn a_subject_meets_only_the_features_of_its_parts() {
    let bare = features_drawn(&Repertoire::Parts(Vec::new()), "opa");
    assert_eq!(bare, ["healing", "refusals", "waits"].into());
    let ungated = features_drawn(&Repertoire::Uses(Vec::new()), "none");
    assert_eq!(ungated, ["batches", "long-runs", "twins"].into());
}
