use proptest::collection::{btree_map, btree_set};
use proptest::option;
use proptest::prelude::*;

use super::*;
use crate::action::Context;
use crate::testing::seeded;

/// Few names, so that two grants often overlap.
fn name() -> impl Strategy<Value = String> {
    prop::sample::select(&["x", "y"][..]).prop_map(String::from)
}

fn grants() -> impl Strategy<Value = Grant> {
    let bounds = (
        btree_set(name(), 0..3),
        btree_map(name(), 0..3u64, 0..3),
        option::of(0..3u64),
        option::of(btree_set(name(), 0..3)),
    );
    bounds.prop_map(|(actions, limits, expires_ms, tasks)| Grant {
        actions,
        limits,
        expires_ms,
        tasks,
        ..Grant::default()
    })
}

/// Whether the grant covers each action that these names and numbers can make, at each time.
fn coverage(grant: &Grant) -> Vec<bool> {
    let (mut covered, amounts) = (Vec::new(), || (0..4u64).map(Some).chain([None]));
    for (x, y) in amounts().flat_map(|x| amounts().map(move |y| (x, y))) {
        for (tool, task) in ["x", "y"]
            .into_iter()
            .flat_map(|tool| [None, Some("x"), Some("y")].map(|task| (tool, task)))
        {
            let arguments = [("x", x), ("y", y)]
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), value?.into())))
                .collect();
            let context = Context::presented(None, None);
            let action = Action {
                id: String::new(),
                tool: tool.into(),
                arguments,
                principal: String::new(),
                context,
            };
            let serves = grant.permits(&action) && grant.serves(task.map(String::from).as_ref());
            covered.extend((0..4).map(|ms| serves && grant.is_alive(Duration::from_millis(ms))));
        }
    }
    covered
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, ..seeded() })]

    #[test]
    fn a_hop_that_narrows_covers_nothing_that_its_parent_does_not(child in grants(), parent in grants()) {
        if child.narrows(&parent) {
            prop_assert!(coverage(&child).into_iter().zip(coverage(&parent)).all(|(child, parent)| parent || !child));
        }
    }

    #[test]
    fn a_copy_narrows_until_it_leaves_out_a_bound(parent in grants()) {
        let without = |change: fn(&mut Grant)| {
            let mut child = parent.clone();
            change(&mut child);
            child.narrows(&parent)
        };
        prop_assert!(without(|_| ()));
        prop_assert_eq!(without(|child| child.limits.clear()), parent.limits.is_empty());
        prop_assert_eq!(without(|child| child.expires_ms = None), parent.expires_ms.is_none());
        prop_assert_eq!(without(|child| child.tasks = None), parent.tasks.is_none());
    }
}
