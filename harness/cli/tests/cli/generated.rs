//! Scenarios that are made from seeds.

use crate::Folder;

#[test]
fn their_cases_depend_on_neither_jobs_nor_shards() {
    const SEARCH: &str = "conformance generated --seeds 200";
    let folder = Folder::new();
    folder.run(&format!("{SEARCH} --jobs 1 --out one")).exits(0).says("Generated: 25 scenarios");
    folder.run(&format!("{SEARCH} --jobs 2 --out two")).exits(0);
    for shard in 0..2 {
        folder.run(&format!("{SEARCH} --shard {shard}/2 --out {shard}")).exits(0);
    }
    folder.run("merge 0 1 --out merged").exits(0);
    for key in ["digest", "cases", "invariants", "faults", "generated"] {
        assert_eq!(folder.report("one")[key], folder.report("two")[key], "{key}");
        assert_eq!(folder.report("one")[key], folder.report("merged")[key], "{key}");
    }
}

#[test]
fn a_finding_replays_and_needs_each_of_its_steps_calls_and_faults() {
    let folder = Folder::new();
    let ran = folder.run("conformance generated --subject naive --seeds 400").exits(1);
    assert!(ran.findings().len() >= 3);
    for (headline, replay) in ran.findings() {
        folder.run(replay).exits(1).says(headline);
        let case: toml::Table = folder.read(replay.split(' ').nth(1).unwrap()).parse().unwrap();
        let plans = smaller_plans(&case);
        assert!(plans.len() >= 2, "{case}");
        for plan in plans {
            let mut smaller = case.clone();
            smaller.insert("plan".into(), plan.into());
            folder.write("smaller.toml", smaller.to_string());
            let ran = folder.run("replay smaller.toml --subject naive");
            assert!(ran.code != 2 && !ran.text.contains(headline), "{smaller}\n{}", ran.text);
        }
    }
}

/// The case's plan without one fault, or with one step or call skipped.
fn smaller_plans(case: &toml::Table) -> Vec<toml::Table> {
    let list = |table: &toml::Value, key: &str| {
        table.get(key).and_then(toml::Value::as_array).cloned().unwrap_or_default()
    };
    let with = |key: &str, value: Vec<toml::Value>| {
        let mut plan = case["plan"].as_table().unwrap().clone();
        plan.insert(key.into(), value.into());
        plan
    };
    let faults = list(&case["plan"], "faults");
    let fewer = (0..faults.len()).map(|at| [&faults[..at], &faults[at + 1..]].concat());
    let scenario: toml::Value = toml::from_str(case["scenario"]["text"].as_str().unwrap()).unwrap();
    let steps = list(&scenario, "steps");
    let parts = steps.iter().flat_map(|step| list(step, "calls")).chain(steps.clone());
    let ids = parts.map(|part| part.get("id").or(part.get("run")).unwrap().clone());
    fewer.map(|faults| with("faults", faults)).chain(ids.map(|id| with("skip", vec![id]))).collect()
}

#[test]
fn a_seed_replays_by_itself() {
    let folder = Folder::new();
    let timeline = |seed: u32| folder.run(&format!("replay generated --seed {seed}")).exits(0).text;
    assert_eq!(timeline(3), timeline(3));
    assert_ne!(timeline(3), timeline(4));
}
