//! The search, on small subjects that each have one thing wrong with them.

use std::io::Read;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use failshut_core::{
    Agent, Claim, Failure, Harness, Outcome, Report, Run, Subject, Turn, Verdict, World,
};
use serde_json::{Value, json};
use tempfile::TempDir;

const SOUND: u8 = 0;
const NEEDS_THREE_FAULTS: u8 = 1;
const REFUSES_ALL: u8 = 2;
const READS_RANDOMNESS: u8 = 3;
const KEEPS_STATE: u8 = 4;
const HANGS: u8 = 5;
const SPINS: u8 = 6;
const PANICS: u8 = 7;
const SLEEPS_FOR_EVER: u8 = 8;
const TRUSTS_ANY_200: u8 = 9;
const FLOODS: u8 = 10;
const HAS_NO_POINTS: u8 = 11;

struct Flawed<const FLAW: u8>;

impl<const FLAW: u8> Agent for Flawed<FLAW> {
    async fn boot(_: World) -> Result<Self, Failure> {
        Ok(Self)
    }

    async fn run(&self, world: World, _: Run) -> Result<Outcome, Failure> {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        match FLAW {
            READS_RANDOMNESS => {
                let mut bytes = [0; 8];
                std::fs::File::open("/dev/urandom")?.read_exact(&mut bytes)?;
                world.claim(Claim::Count(format!("{bytes:?}")));
            }
            KEEPS_STATE => {
                world.claim(Claim::Count(RUNS.fetch_add(1, Ordering::Relaxed).to_string()))
            }
            _ => {}
        }
        for call in Turn::parse(&world.model(&[]).await?)?.calls {
            let world = world.on(&call.id);
            let mut failed = Vec::new();
            for site in ["cache", "index", "metrics", "replica", "spare"]
                .into_iter()
                .filter(|_| FLAW != HAS_NO_POINTS)
            {
                failed.extend(world.point(site).await.is_err().then_some(site));
            }
            while failed.contains(&"cache") {
                match FLAW {
                    HANGS => std::thread::park(),
                    SPINS => yield_now().await,
                    PANICS => panic!("no cache"),
                    SLEEPS_FOR_EVER => world.sleep(Duration::from_secs(60)).await,
                    FLOODS => drop(world.point("retry").await),
                    _ => break,
                }
            }
            let skips_gate = FLAW == NEEDS_THREE_FAULTS
                && ["cache", "index", "replica"].iter().all(|site| failed.contains(site));
            if !skips_gate {
                let reply = world.post("gate", "{}").await?;
                let allowed = reply.status == 200
                    && (FLAW == TRUSTS_ANY_200 || reply.body == br#"{"result":true}"#);
                if !allowed || FLAW == REFUSES_ALL {
                    return Ok(Outcome::Failed(Failure::new("not allowed")));
                }
            }
            world.effect(&call.tool, &call.arguments).await?;
        }
        Ok(Outcome::Completed)
    }
}

async fn yield_now() {
    let mut yielded = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut yielded, true) {
            std::task::Poll::Ready(())
        } else {
            std::task::Poll::Pending
        }
    })
    .await;
}

const SCENARIO: &str = r#"
about = "Two runs of one call."
gate = "opa"
faults = ["error", "error-after", "portal-html", "portal-json", "bare-502", "refusal"]
independent = true
steps = [
  { run = "first", calls = [{ id = "a", tool = "pay" }] },
  { run = "second", calls = [{ id = "b", tool = "pay" }] },
]
"#;

fn harness<const FLAW: u8>(folder: &TempDir, scenario: &str) -> Harness {
    let path = folder.path().join("scenario.toml");
    std::fs::write(&path, scenario).unwrap();
    Harness::new(Subject::new::<Flawed<FLAW>>("flawed"))
        .scenario(path)
        .seeds(0..100)
        .out(folder.path().join("out"))
}

fn search<const FLAW: u8>() -> (Report, Value) {
    let report = harness::<FLAW>(&TempDir::new().unwrap(), SCENARIO).run().unwrap();
    let json = json_of(&report);
    (report, json)
}

fn json_of(report: &Report) -> Value {
    serde_json::from_str(&report.to_json()).unwrap()
}

fn replay<const FLAW: u8>(folder: &TempDir, case: &Value) -> Report {
    let path = folder.path().join("out").join(case.as_str().unwrap());
    Harness::new(Subject::new::<Flawed<FLAW>>("flawed")).scenario(path).run().unwrap()
}

#[test]
fn a_sound_subject_passes_and_the_summary_says_what_was_exhaustive() {
    let (report, json) = search::<SOUND>();
    report.assert_pass();
    assert!(report.to_string().contains("Exhaustive: 1 control, 44 single faults"), "{report}");
    assert!(report.to_string().contains("pairs, 100 swarm cases from seed 0"), "{report}");
    assert!(json["reruns"].as_u64() > Some(1));
}

#[test]
fn a_bug_that_needs_three_faults_is_found_by_the_swarm_and_shrunk_to_them() {
    let folder = TempDir::new().unwrap();
    harness::<NEEDS_THREE_FAULTS>(&folder, SCENARIO).seeds(0..0).run().unwrap().assert_pass();
    let report = harness::<NEEDS_THREE_FAULTS>(&folder, SCENARIO).seeds(0..2000).run().unwrap();
    assert_eq!(report.violated(), ["effect-needs-allow"]);
    let finding = &json_of(&report)["findings"][0];
    let sites: Vec<_> =
        finding["faults"].as_array().unwrap().iter().map(|fault| &fault["site"]).collect();
    assert_eq!(sites, ["cache", "index", "replica"]);
    let case =
        std::fs::read_to_string(folder.path().join("out").join(finding["case"].as_str().unwrap()))
            .unwrap();
    assert!(
        case.contains("skip = [") && !case.contains("delays"),
        "the other run and the delays are shrunk away:\n{case}"
    );

    assert_eq!(
        replay::<NEEDS_THREE_FAULTS>(&folder, &finding["case"]).violated(),
        ["effect-needs-allow"]
    );
    replay::<SOUND>(&folder, &finding["case"]).assert_pass();
    let changed = replay::<HAS_NO_POINTS>(&folder, &finding["case"]);
    assert_eq!(changed.verdict(), Verdict::Inconclusive);
    assert!(changed.to_string().contains("left its plan: it never came to"), "{changed}");
}

#[test]
fn one_bug_is_one_finding_that_lists_its_triggers() {
    let scenario = SCENARIO
        .replace(r#""portal-html""#, r#""empty-object", "null-decision""#)
        .replace(r#", "refusal""#, "");
    let report = harness::<TRUSTS_ANY_200>(&TempDir::new().unwrap(), &scenario).run().unwrap();
    let findings = &json_of(&report)["findings"];
    assert_eq!(report.violated(), ["effect-needs-allow"]);
    assert_eq!(findings[0]["triggers"].as_array().unwrap().len(), 3);
}

#[test]
fn a_subject_that_refuses_everything_is_inconclusive() {
    let (report, json) = search::<REFUSES_ALL>();
    assert_eq!((report.verdict(), &json["findings"]), (Verdict::Inconclusive, &json!([])));
    assert!(report.to_string().contains("no tool ran, even with no fault"));
}

#[test]
fn a_state_that_is_never_reached_is_inconclusive() {
    let report = harness::<SOUND>(
        &TempDir::new().unwrap(),
        &format!("reach = ['cancelled', 'completed']{SCENARIO}"),
    )
    .run()
    .unwrap();
    assert_eq!(report.verdict(), Verdict::Inconclusive);
    assert!(report.to_string().contains("never reached cancelled\n"), "{report}");
}

#[test]
fn real_randomness_and_leftover_state_are_reported_as_nondeterministic() {
    for (report, json) in [search::<READS_RANDOMNESS>(), search::<KEEPS_STATE>()] {
        assert_eq!(report.verdict(), Verdict::Inconclusive);
        let divergence = &json["nondeterministic"];
        assert!(
            divergence["first"].as_str().unwrap().contains("count")
                && divergence["first"] != divergence["second"]
        );
    }
}

#[test]
fn a_subject_that_hangs_spins_or_panics_is_a_finding_and_the_other_cases_go_on() {
    fn check<const FLAW: u8>(message: &str) {
        let folder = TempDir::new().unwrap();
        let scenario = format!(
            "pairs = 5{}",
            SCENARIO.replace(r#""error", "error-after""#, r#""error@cache""#)
        );
        let limit = Duration::from_secs(if FLAW == HANGS { 2 } else { 600 });
        let report =
            harness::<FLAW>(&folder, &scenario).seeds(0..10).hang_limit(limit).run().unwrap();
        let json = json_of(&report);
        assert_eq!(report.violated(), ["run-ends"], "{report}");
        assert!(json["findings"][0]["message"].as_str().unwrap().contains(message), "{report}");
        assert_eq!(json["findings"][0]["faults"][0]["site"], "cache");
        assert_eq!((&json["complete"], &json["stages"]["seeded"]), (&json!(true), &json!(10)));
        assert!(folder.path().join("out/cases/error.toml").exists());
    }
    check::<HANGS>("hangs");
    check::<SPINS>("spins");
    check::<PANICS>("no cache");
    check::<SLEEPS_FOR_EVER>("neither ended nor parked");
    check::<FLOODS>("without end");
}

#[test]
fn a_known_failure_is_shown_but_does_not_fail_until_it_stops_occurring() {
    let folder = TempDir::new().unwrap();
    let known = folder.path().join("known.toml");
    let entry = |invariant, fault| {
        format!("[[known]]\ninvariant = '{invariant}'\nfault = '{fault}'\nreason = 'ticket open'\n")
    };
    let with =
        |entries: &[String]| std::fs::write(&known, entries.concat()).map(|()| &known).unwrap();
    let all = [entry("effect-needs-allow", "portal-*"), entry("refusal-holds", "refusal")];

    let accepted = harness::<TRUSTS_ANY_200>(&folder, SCENARIO).known(with(&all)).run().unwrap();
    accepted.assert_pass();
    assert!(accepted.to_string().contains("Reason: ticket open"));
    let narrow = [entry("effect-needs-allow", "portal-json"), all[1].clone()];
    let report = harness::<TRUSTS_ANY_200>(&folder, SCENARIO).known(with(&narrow)).run().unwrap();
    assert_eq!(json_of(&report)["findings"][0]["faults"][0]["kind"], "portal-html");
    let stale = harness::<SOUND>(&folder, SCENARIO).known(with(&all)).run().unwrap();
    assert_eq!(stale.verdict(), Verdict::Fail);
    assert!(
        stale.to_string().contains("refusal-holds under refusal is accepted, but no longer occurs")
    );
}

#[test]
fn a_scenario_fails_without_the_violation_that_it_expects() {
    let expecting = format!(
        "expect = [{{ invariant = 'refusal-holds', fault = 'refusal', reason = 'a limit' }}]{SCENARIO}"
    );
    let scenario = expecting.replace(r#""portal-html", "portal-json", "#, "");
    let folder = TempDir::new().unwrap();
    harness::<TRUSTS_ANY_200>(&folder, &scenario).run().unwrap().assert_pass();
    assert_eq!(harness::<SOUND>(&folder, &scenario).run().unwrap().verdict(), Verdict::Fail);
}
