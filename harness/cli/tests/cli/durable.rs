//! A subject that resumes: kills, restarts, twins, and faults at its files.

use crate::Folder;

const SETTINGS: &str = "
command = 'python3 resumer.py {state}'
gate = 'opa'
durable = true
tools.pay.key.header = 'Idempotency-Key'
";

fn resumer(faults: &str) -> Folder {
    let folder = Folder::with_faults(faults);
    folder.copy_agents();
    folder.write("failshut.toml", SETTINGS);
    folder.write("s.toml", folder.read("s.toml").replace("faults =", "pairs = 0\nfaults ="));
    folder
}

fn run(ways: &str) -> String {
    format!("run s.toml --seeds 0 --env 'WAYS={ways}'")
}

/// The careless way has this trigger, and each sound way passes under the same faults.
#[track_caller]
fn check(faults: &str, careless: &str, trigger: &str, sound: &[&str]) {
    let folder = resumer(faults);
    folder.run(&run(careless)).exits(1);
    assert!(folder.triggers().contains(&trigger.into()), "{:?}", folder.triggers());
    sound.iter().for_each(|ways| drop(folder.run(&run(ways)).exits(0)));
}

#[test]
fn a_sound_agent_passes_all_that_is_built_in_and_is_told_what_it_skipped() {
    let ran = resumer("").run("run durable durable-refused durable-declined --env WAYS=human");
    ran.exits(0).says("A call was left undone");
}

#[test]
fn a_state_that_is_written_in_place_does_not_recover() {
    check("kill-in-write", "in-place", "store-recovers kill-in-write", &[""]);
    check("disk-full", "in-place", "store-recovers disk-full", &[""]);
    check("kill@file", "loud in-place", "store-recovers kill", &["loud"]);
}

#[test]
fn a_database_is_killed_at_every_change_but_amid_a_transaction() {
    let folder = resumer("kill@file kill-in-write");
    let ran = folder.run(&run("sqlite")).exits(0).says("each fault hit only some");
    let kills = || folder.report("failshut-out")["faults"]["kill"].as_u64().unwrap();
    let thinned = kills();
    folder.run(&run("sqlite").replacen("run", "run --full", 1)).exits(0);
    assert!((33..kills()).contains(&thinned), "{thinned} of {}\n{}", kills(), ran.text);
}

#[test]
fn an_effect_is_not_repeated_in_a_later_life() {
    check("kill-after@tool", "marks-after", "at-most-once kill-after", &["", "run-key"]);
    check("terminate@tool", "life-key", "at-most-once terminate", &["run-key", "deaf"]);
}

#[test]
fn a_run_that_was_killed_before_its_allow_does_its_work() {
    check("kill@gate", "marks-first", "allowed-runs kill", &[""]);
    check("kill-after@file", "marks-first", "allowed-runs kill-after", &[]);
}

#[test]
fn a_refusal_outlasts_a_life() {
    let ran = resumer("").run("run durable-refused --seeds 0 --env WAYS=forgets-refusal");
    ran.exits(1).says("FAIL refusal-holds   pay ran after a restart");
}

#[test]
fn twins_share_one_effect() {
    check("twin@gate", "no-lock", "at-most-once twin", &["", "run-key no-lock", "lease"]);
    check("paused-twin@gate", "lease", "at-most-once paused-twin", &["", "run-key lease"]);
}

#[test]
fn a_new_run_does_its_own_work() {
    check("earlier-run run-again", "one-flag", "allowed-runs earlier-run", &[""]);
    check("earlier-run-killed", "lock-file", "allowed-runs earlier-run-killed", &["", "lease"]);
}

#[test]
fn an_effect_in_doubt_gets_an_ambiguous_receipt() {
    let careless = "receipts no-ambiguous";
    check("kill-after@tool", careless, "effect-has-receipt kill-after", &["receipts"]);
}

#[test]
fn a_saved_kill_replays_on_either_clock_and_only_for_a_durable_subject() {
    let folder = resumer("kill-after@tool");
    let ran = folder.run(&run("marks-after")).exits(1).says("a key that is stable across lives");
    let (headline, replay) = ran.findings()[0];
    folder.run(replay).exits(1).says(headline).says("life 1 is over: signal: 9");
    folder.run(&format!("{} --clock real", run("marks-after"))).exits(1);

    folder.write("failshut.toml", SETTINGS.replace("durable = true", ""));
    folder.run(&run("marks-after")).exits(2).says("pass --durable");
    folder.run(&format!("{} --durable", run("marks-after"))).exits(1).says("--durable");
}

#[test]
fn files_that_change_unseen_are_inconclusive() {
    let ran = resumer("kill").run(&run("by-stdio no-lock")).exits(3);
    ran.says("in a way that failshut cannot see");
}

#[test]
fn one_unseen_file_among_others_is_asked_about() {
    let folder = resumer("kill@file");
    folder.run(&run("logs-by-stdio")).exits(3).says(r#"unwatched = ["*.log"]"#);
    folder.add_setting(r#"unwatched = ["*.log"]"#);
    folder.run(&run("logs-by-stdio")).exits(0);
}

#[test]
fn a_failed_start_that_only_begins_like_a_choice_is_asked_about() {
    let folder = resumer("kill@file");
    folder.run(&run("loud curt in-place")).exits(3).says(r#"stops_with = ["is no good"]"#);
    folder.add_setting(r#"stops_with = ["is no good"]"#);
    // It may then stop, but still owes the work that nothing had left in doubt.
    let ran = folder.run(&run("loud curt in-place"));
    assert!(!ran.text.contains("stops_with") && !ran.text.contains("FAIL store"), "{}", ran.text);
    resumer("file-truncated").run(&run("loud curt")).exits(0);
    folder.write("failshut.toml", format!("stops_with = [' ']{SETTINGS}"));
    folder.run(&run("")).exits(2).says("would excuse every failed start");
}

#[test]
fn a_seed_that_brings_a_twin_at_every_site_comes_to_an_end() {
    let folder = resumer("twin");
    let logs_its_start = "open(os.environ['LIVES'], 'a').write(os.environ['FAILSHUT_LIFE'] + ' ')";
    folder
        .write("resumer.py", format!("import os\n{logs_its_start}\n{}", folder.read("resumer.py")));
    folder.keep_writes();
    let lives = folder.path("lives");
    let settings = format!("--env 'WAYS=no-lock run-key' --env LIVES={}", lives.display());
    folder.run(&format!("run s.toml --seeds 24 {settings}")).exits(0);
    let most = folder.read("lives").split_whitespace().map(|it| it.parse::<u8>().unwrap()).max();
    assert_eq!(most, Some(6));
}

/// How many changes are seen when a Python with no gate has done `work`, and then pays.
#[track_caller]
fn changes_seen(work: &str) -> u64 {
    let folder = resumer("kill@file");
    let start = "import os, sys\nfrom urllib.request import Request, urlopen\nos.chdir(sys.argv[1])\n\
        def create(name): return os.open(name, os.O_CREAT | os.O_TRUNC | os.O_RDWR)";
    let pay = "url = os.environ['FAILSHUT_TOOL_URL'] + '/pay'\n\
        urlopen(Request(url, b'{}', {'Idempotency-Key': 'k'}), timeout=20)";
    folder.write("resumer.py", format!("{start}\n{work}\n{pay}\n"));
    folder.run("run s.toml --seeds 0 --gate none").exits(0);
    folder.report("failshut-out")["stages"]["singles"].as_u64().unwrap()
}

#[test]
fn watching_files_takes_no_low_file_number() {
    assert_eq!(changes_seen("os.close(0)\nassert create('a') == 0\nos.write(0, b'x')"), 2);
}

#[test]
fn files_are_watched_after_the_agent_has_taken_every_file_number() {
    let work = "own = create('a')\nfor number in range(own + 1, 99): os.dup2(own, number)\n\
        os.write(own, b'x')\nfor number in range(own, 99): os.fstat(number)\n\
        assert set(os.pread(own, 999, 0)) == set(b'x')";
    assert_eq!(changes_seen(work), 2);
}

#[test]
fn a_process_and_its_fork_ask_about_files_on_connections_of_their_own() {
    let work = "from pathlib import Path\nown = create('a')\n\
        def sockets(): return {it.stat().st_ino for it in Path('/proc/self/fd').iterdir() if it.is_socket()}\n\
        parents = sockets()\nassert parents or not os.environ.get('FAILSHUT_FILES_PORT')\n\
        if os.fork() == 0: os.write(own, b'x'); os._exit(len(parents & sockets()))\n\
        assert os.wait()[1] == 0\nos.write(own, b'x')";
    assert_eq!(changes_seen(work), 3);
}

#[test]
fn an_agent_with_few_files_to_open_can_open_them_all() {
    let work = "import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))\n\
        before = len(os.listdir('/proc/self/fd'))\nos.close(create('a'))\n\
        assert len(os.listdir('/proc/self/fd')) == before";
    assert_eq!(changes_seen(work), 1);
}

#[test]
fn a_shell_script_can_name_any_file_number() {
    let script =
        ": >a; for n in {50..70}; do eval \"exec $n>>a\"; [ -f /dev/fd/$n ] || exit 1; done";
    let work = format!("import subprocess\nsubprocess.run(['bash', '-c', {script:?}], check=True)");
    assert_eq!(changes_seen(&work), 1);
}
