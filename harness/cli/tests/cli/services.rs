//! A subject that waits for requests: how it is started and stopped, and its client's faults.

use crate::Folder;

const SETTINGS: &str = "
command = 'python3 servicer.py {port}'
gate = 'opa'
[service]
ready = 'GET /healthz'
request = 'post /runs'
json = { sum = 70 }
headers.Idempotency-Key = '{run}'
redeliver = true
";

fn servicer(faults: &str) -> Folder {
    let folder = Folder::with_faults(faults);
    folder.copy_agents();
    folder.write("failshut.toml", SETTINGS);
    folder
}

fn run(scenarios: &str, ways: &str) -> String {
    format!("run {scenarios} --seeds 0 --env 'WAYS={ways}'")
}

const OF_CLIENT: &str =
    "client client-refused two-requests allowed-then-refused refused-then-allowed";

#[test]
fn a_sound_service_passes_however_it_works() {
    let folder = servicer("");
    for ways in ["", "model", "accepts heartbeat"] {
        let ran = folder.run(&run(OF_CLIENT, ways)).exits(0);
        assert!(!ran.text.contains("Warning"), "{}", ran.text);
        let fired = &folder.report("failshut-out")["faults"];
        assert!(["redeliver", "second-request"].iter().all(|it| fired[it] != 0), "{fired}");
        assert_eq!(fired["hang-up"] == 0, ways.contains("accepts"));
    }
}

#[test]
fn a_verdict_that_leaks_between_requests_is_caught() {
    let folder = servicer("");
    for ways in ["caches", "caches model", "caches accepts"] {
        let ran = folder.run(&run("allowed-then-refused", ways)).exits(1);
        let ran = ran.says("another request's allow").says("request 2: POST /runs");
        folder.run(ran.findings()[0].1).exits(1);
    }
    folder.run(&run("allowed-then-refused", "keeps-flag")).exits(1).says("FAIL refusal-holds");
}

#[test]
fn arguments_that_leak_between_requests_are_caught() {
    let folder = servicer("");
    folder.run(&run("two-requests", "model shares-arguments")).exits(1).says("second-request");
}

#[test]
fn a_repeated_request_pays_once() {
    let folder = servicer("redeliver@reply");
    folder.run(&run("s.toml", "no-key")).exits(1).says("when its request was repeated");
    folder.run(&run("s.toml", "model no-key")).exits(1);
    folder.run(&run("s.toml", "claims-after")).exits(0);
    for faults in ["redeliver@gate", "lost-reply"] {
        servicer(faults).run(&run("s.toml", "claims-after")).exits(1).says("at-most-once");
    }
    servicer("hang-up@tool").run(&run("s.toml", "no-key")).exits(1).says("is hung up");
}

#[test]
fn a_request_is_repeated_only_if_the_settings_say_so() {
    let folder = servicer("redeliver");
    folder.write("failshut.toml", SETTINGS.replace("redeliver = true", ""));
    folder.run(&run("s.toml", "no-key")).exits(2).says("redeliver = true");
    folder.run(&run("client", "no-key")).exits(0);
    folder.write("failshut.toml", "");
    folder.run("run client -- AGENT").exits(2).says("is for a service");
}

#[test]
fn work_long_after_the_reply_is_judged() {
    let folder = servicer("refusal");
    folder.run(&run("s.toml", "pays-later")).exits(1).says("FAIL refusal-holds");
    folder.run(&format!("{} --clock real", run("s.toml", ""))).exits(3).says("idle = \"300ms\"");
}

#[test]
fn a_request_with_no_reply_never_ends() {
    servicer("").run(&run("s.toml", "mute")).exits(1).says("neither answered nor sent");
}

#[test]
fn a_service_that_never_gets_ready_shows_its_last_output() {
    let folder = servicer("");
    folder.run(&run("s.toml", "crashes")).exits(2).says("starting up\n  no database");
    folder.run(&run("s.toml", "never-ready")).exits(2).says("`GET /healthz`").says("503");
}

#[test]
fn a_durable_service_is_killed_and_sent_its_request_again() {
    let folder = servicer("kill-after@tool kill@gate twin@gate");
    let run = |ways| format!("{} --durable", run("s.toml", ways));
    folder.run(&run("")).exits(1).says("pay ran again after a restart").says("beside a twin");
    folder.run(&run("on-disk")).exits(0);

    let folder = servicer("run-again");
    folder.run(&run("accepts")).exits(1);
    folder.write("failshut.toml", SETTINGS.replace("redeliver = true", ""));
    folder.run(&run("accepts")).exits(0);
    folder.write("failshut.toml", folder.read("failshut.toml").replace("{run}", "fixed"));
    folder.run(&run("")).exits(2).says("resumes by its request's id");
}

#[test]
fn under_forward_auth_only_the_status_counts() {
    let folder = servicer("portal-html refusal bare-502");
    let careless = folder.read("servicer.py").replace("[\"result\"] is True", " is not None");
    folder.write("servicer.py", careless.replace("json.load(it)", "it.read()"));
    folder
        .run("run s.toml --seeds 0 --gate forward-auth")
        .exits(0)
        .says("Note: A request was forwarded");
    folder.run("run s.toml --seeds 0 --gate opa").exits(1).says("FAIL refusal-holds");
}

#[test]
fn files_are_written_from_their_templates() {
    let folder = servicer("refusal");
    folder.write(
        "start.template",
        "\u{feff}f() { exec python3 servicer.py {port}; }\r\nf {host}\r\n",
    );
    let settings = SETTINGS.replace("python3 servicer.py {port}", "sh {tmp}/bin/start");
    folder.write("failshut.toml", format!("{settings}[files]\n'bin/start' = 'start.template'"));
    folder.run(&run("s.toml", "")).exits(0);
}

#[test]
fn mistakes_in_a_services_settings_are_pointed_at() {
    for (old, new, said) in [
        ("'{run}'", "'fixed'", "put {run} in its path"),
        ("'{run}'", "'{rum}'", "unknown placeholder {rum}"),
        ("'{run}'", "\"a\\nb\"", "one line of text"),
        ("Idempotency-Key", "Content-Length", "sets this header itself"),
        ("post /runs", "/runs", "and a path"),
        ("json =", "body = 'x'\njson =", "one body"),
        ("= true", "= true\n[files]\n'../x' = 's.toml'", "give its name there"),
        ("= true", "= true\n[files]\nx = 'absent'", "cannot read absent"),
    ] {
        let folder = servicer("");
        folder.write("failshut.toml", SETTINGS.replace(old, new));
        folder.run("run").exits(2).says(said).says("--> failshut.toml:");
    }
}

#[test]
fn a_second_request_that_is_accepted_is_owed() {
    let folder = servicer("");
    folder.run(&run("two-requests", "drops-when-busy")).exits(1).says("did the work of 1");
}
