//! What a user's scenario names and the run does not play is never a pass.

use crate::Folder;

#[test]
fn a_fault_that_cannot_be_played_is_refused_with_what_can() {
    for (fault, cure) in [
        ("crash", "has faults only of throws, non-verdict"),
        ("partition", "has faults only of"),
        ("reset@model", "`reset` can be, at gate"),
        ("hang@tool", "`hang` can be, at gate. tool has slow-tool, lost-reply, tool-hangs"),
        ("non-verdict@Gate", "`non-verdict` can be, at gate"),
        ("error@model", "`error` can be, at tool, read, approver, a site that the subject names"),
    ] {
        let folder = Folder::with_faults(&format!("refusal {fault}"));
        folder
            .run("run s.toml -- SHOP")
            .exits(2)
            .says(&format!("`{fault}` cannot be played"))
            .says(cure);
    }
    Folder::with_faults("non-verdict@Gate")
        .run("conformance s.toml")
        .exits(2)
        .says("cannot be played");
}

#[test]
fn a_named_fault_that_never_fires_is_inconclusive_unless_it_is_optional() {
    for (faults, exit) in [
        ("refusal error@no-such-point", 3),
        ("refusal null-approval", 3),
        ("approval", 3),
        ("refusal approval null-approval? crash?", 0),
    ] {
        let ran = Folder::with_faults(faults).run("run s.toml -- SHOP").exits(exit);
        assert_eq!(ran.text.contains("never fired"), exit == 3, "{}", ran.text);
    }
    let folder = Folder::with_faults("refusal error@no-such-point");
    folder.run("conformance s.toml --subject naive --seeds 0").says("never fired");
}

#[test]
fn a_call_that_is_never_made_is_inconclusive() {
    let (folder, two) =
        (Folder::new(), "{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'mail', batch = true }");
    for (calls, subject, never) in [
        ("{ id = 'a', tool = 'wire' }", "SHOP", "`a` of `wire`"),
        ("{ id = 'a', tool = 'refund' }, { id = 'b', tool = 'refund' }", "SHOP", "`b` of `refund`"),
        (two, "AGENT model", "`b` of `mail`"),
    ] {
        folder.write_scenario("refusal", calls);
        folder
            .run(&format!("run s.toml -- {subject}"))
            .exits(3)
            .says(&format!("never makes its call {never}"));
    }
    folder.write_scenario("refusal", "{ id = 'a', tool = 'refund', expect.gate = 'deny' }");
    folder.run("run s.toml -- SHOP two-receipts").exits(0);
}

#[test]
fn a_human_who_would_refuse_is_not_got_round_by_never_asking() {
    let folder = Folder::new();
    for answer in ["deny", "silent"] {
        let call = format!("{{ id = 'a', tool = 'refund', expect.approver = '{answer}' }}");
        folder.write_scenario("", &call);
        folder.run("run s.toml -- SHOP").exits(1).says("the approver would not have agreed");
    }
}

#[test]
fn a_part_of_the_world_that_a_command_lacks_is_refused() {
    let folder = Folder::new();
    for key in ["suspends = 1", "older_leg = true"] {
        folder.write_scenario("", &format!("{{ id = 'a', tool = 'refund', {key} }}"));
        folder.run("run s.toml -- SHOP").exits(2).says("cannot be played for this subject");
    }
}

#[test]
fn the_survey_plays_the_users_own_arguments() {
    let folder = Folder::new();
    folder.write_scenario("", "{ id = 'a', tool = 'pay', args = { amount = 5, note = 'n' } }");
    folder.run("run s.toml -- LOOP drops-an-argument").exits(1).says("without note");
    folder.run("run s.toml -- LOOP sound").exits(0);
    assert_eq!(folder.report("failshut-out")["invariants"]["judged-is-run"]["held"], 1);
}

#[test]
fn shards_that_started_the_subject_differently_do_not_merge() {
    let folder = Folder::with_faults("refusal portal-html error-after");
    let shard = |index, flags: &str| {
        folder.run(&format!("run s.toml --shard {index}/2 --out {index} {flags} -- SHOP")).exits(0);
    };
    shard(0, "--env A=1");
    for flags in ["--env B=1", "--env A=1 --timeout 9s", "--env A=1 --on-outage open"] {
        shard(1, flags);
        folder.run("merge 0 1").exits(3).says("not of the same run");
    }
    shard(1, "--env A=2");
    folder.run("merge 0 1").exits(0);
}

#[test]
fn an_agent_that_stops_working_after_its_first_starts_does_not_pass() {
    // Kills at its file still exercise `store-recovers`.
    let agent = "from gate import *\nopen(os.environ['FAILSHUT_STATE_DIR'] + '/a', 'w').close()\n\
        with open('starts', 'a') as starts: is_early = starts.tell() < 2; starts.write('.')\n\
        if is_early: pay()";
    let folder = Folder::with_faults("kill@file");
    folder.copy_agents();
    folder.write("a.py", agent);
    folder.keep_writes();
    let ran = folder.run("run s.toml --durable --seeds 0 --start cold --gate none -- python3 a.py");
    ran.exits(3).says("no tool ran, even with no fault");
}
