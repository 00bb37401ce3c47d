//! Shards part the work, and say enough of their setup to be merged.

use std::time::Duration;

use super::seeds::{stand_in, talker};
use super::toy::*;
use super::written::*;
use crate::fault::ClockKind;
use crate::report::{Phase, ReportData, Sandboxing, Shard, Verdict};
use crate::search::Description;

fn thirds(toy: impl Fn() -> Toy) -> [Toy; 3] {
    [0, 1, 2].map(|index| toy().with(|it| it.options.shard = Some(Shard { index, count: 3 })))
}

#[test]
fn merged_shards_have_played_just_the_cases_of_one_whole_search() {
    let search = |toy: &Toy| toy.search([gated("reset tool-500", "pairs = 9"), stand_in()]);
    let toy = || {
        let toy = Toy::new(&SIM, |call| match call.case.scenario.dialect.has_gate() {
            true => asks_twice(call),
            false => _ = call.send(),
        });
        toy.with(|it| (it.repertoire, it.options.seeds) = (talker(&SIM, 0).repertoire, 30))
    };
    let whole = search(&toy());
    let shards = thirds(toy).map(|toy| (String::new(), search(&toy)));
    let generated = shards.iter().map(|(_, it)| it.generated.as_ref().unwrap().scenarios);
    assert_eq!(Vec::from_iter(generated), [2, 1, 1]);
    let merged = ReportData::merge(shards.into()).unwrap();
    let essence = |it: ReportData| (it.verdict, it.stages, it.digest, it.faults, it.reruns);
    assert_eq!((whole.verdict, whole.stages.len()), (Verdict::Pass, 5));
    assert_eq!(essence(merged), essence(whole));
}

#[test]
fn shards_take_the_cases_in_turn_and_play_no_pair_or_seed_of_another() {
    let toys = thirds(|| Toy::passing(&ONCE, 3).with(|it| it.options.seeds = 3));
    let reports = toys.each_ref().map(|toy| toy.search([scenario("error", "pairs = 9")]));
    assert_eq!(reports.each_ref().map(|it| it.cases), [4, 3, 3]);
    assert!(reports[0].stages.contains_key(&Phase::Controls));
    let pairs = sorted(toys.iter().flat_map(|toy| toy.plans(Phase::Pairs)));
    assert_eq!(pairs, ["error@p1 error@p2", "error@p1 error@p3", "error@p2 error@p3"]);
    assert_eq!(toys.map(|toy| toy.runs(|case| case.seed.is_some())), [1; 3]);
}

#[test]
fn a_bug_is_found_by_the_one_shard_whose_case_it_is() {
    let toys = thirds(|| Toy::repeating(&SIM, |call| call.pass(3) == [2]));
    let verdicts = toys.map(|toy| toy.search([scenario("error", "")]).verdict);
    assert_eq!(verdicts, [Verdict::Pass, Verdict::Pass, Verdict::Fail]);
}

#[test]
fn the_setup_differs_with_all_that_decides_the_list_of_cases_and_with_nothing_else() {
    let setup = |change: fn(&mut Toy), faults| {
        let toy =
            Toy::passing(&LIVE, 0).with(|it| it.options.shard = Some(Shard { index: 0, count: 2 }));
        toy.stop();
        toy.with(change).search([scenario(faults, "")]).setup
    };
    let usual = setup(|_| (), "");
    assert_eq!(setup(|it| it.options.jobs = 2, ""), usual);
    assert_eq!(setup(|it| it.options.shard = Some(Shard { index: 1, count: 2 }), ""), usual);
    assert_ne!(setup(|_| (), "error"), usual);
    let changes: [fn(&mut Toy); 6] = [
        |it| it.options.shard = Some(Shard { index: 0, count: 3 }),
        |it| it.options.seeds = 1,
        |it| it.options.first_seed = 1,
        |it| it.options.duration = Some(Duration::ZERO),
        |it| it.options.known = vec![known("run-ends")],
        |it| it.about.arguments = "--other".into(),
    ];
    assert_eq!(changes.map(|change| setup(change, "") == usual), [false; 6]);
}

#[test]
fn a_report_says_where_and_how_its_cases_ran() {
    let shard = Some(Shard { index: 0, count: 2 });
    let toy = Toy::passing(&LIVE, 0).with(|it| {
        (it.options.shard, it.options.first_seed) = (shard, 7);
        it.about = Description {
            engine: "toy",
            subject: "agent.py".into(),
            agent: "billing/agent.py".into(),
            arguments: String::new(),
            clock: ClockKind::Virtual,
            needs_command: true,
            sandbox: Some(Sandboxing::On),
        };
    });
    let report = toy.search([scenario("", "")]);
    assert_eq!((report.format, &*report.version), (1, env!("CARGO_PKG_VERSION")));
    assert_eq!(
        (&*report.engine, &*report.subject, report.needs_command),
        ("toy", "agent.py", true)
    );
    assert_eq!((report.clock, report.sandbox), (ClockKind::Virtual, Some(Sandboxing::On)));
    assert_eq!((report.shard, report.first_seed, &*report.agent), (shard, 7, "billing/agent.py"));
}
