//! Crash-safe saves, for any content and at every site of the disk.

use failshut_core::Harness;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_file_is_wholly_old_or_wholly_new(
        before in btree_map("[a-c]", "[a-z é]{0,40}", 0..4),
        saves in vec(btree_map("[a-e]", any::<i32>(), 1..3), 1..4),
        seed in 0..1u64 << 32,
    ) {
        let steps = saves.iter().enumerate().map(|(index, fields)| {
            let args: Vec<_> = fields.iter().map(|(key, value)| format!("{key} = {value}")).collect();
            let call = format!("id = 'c{index}', tool = 'save', args = {{ {} }}, updates.file = 's.json'", args.join(", "));
            format!("{{ run = 'r{index}', conversation = 'r{index}', calls = [{{ {call} }}] }},")
        });
        let scenario = format!(
            "about = 'Generated.'
            faults = ['crash@s.json*', 'disk-full@s.json*', 'throws@s.json*']
            reach = ['store-recovers', 'update-is-honest', 'crash-torn', 'disk-full']
            pairs = 40
            settings = {{ stores = ['s.json'], tools.save.saves = 's.json' }}
            files.'s.json' = {{ role = 'store', text = '{}' }}
            steps = [{}]",
            json!(before),
            steps.collect::<String>(),
        );
        let file = tempfile::NamedTempFile::with_suffix(".toml").unwrap();
        std::fs::write(&file, scenario).unwrap();
        Harness::new(failshut_reference::subject()).scenario(&file).seeds(seed..seed + 50).run().unwrap().assert_pass();
    }
}
