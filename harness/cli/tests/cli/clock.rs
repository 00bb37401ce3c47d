//! Virtual time. A wait of minutes that a test gets through shows the clock at work: in real time
//! it would pass a limit.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Folder;

const ONE_CASE: &str = "run s.toml --clock virtual --start cold --timeout 1d";

fn with_agents(faults: &str) -> Folder {
    let folder = Folder::with_faults(faults);
    folder.copy_agents();
    folder
}

impl Folder {
    fn first_finding(&self) -> Value {
        self.report("failshut-out")["findings"][0].clone()
    }

    /// The subject's own time at the last line of the first finding's story.
    fn last_second(&self) -> u64 {
        let finding = self.first_finding();
        finding["story"].as_array().unwrap().last().unwrap()["at_ms"].as_u64().unwrap() / 1000
    }
}

#[test]
fn a_module_that_is_bound_to_the_c_library_first_keeps_the_clock() {
    let folder = Folder::with_faults("");
    folder.write("nap.c", "#include <unistd.h>\nvoid nap(void) { sleep(3000); }\n");
    folder.compile("nap.c -o nap.so -shared -fPIC");
    let script = "import ctypes, os, urllib.request as web\nctypes.CDLL('./nap.so', os.RTLD_DEEPBIND).nap()\n\
        web.urlopen(os.environ['FAILSHUT_TOOL_URL'] + '/pay', b'{}')";
    folder.write("napper.py", script);
    folder.run("run s.toml --gate none --clock virtual -- python3 napper.py").exits(0);
}

#[test]
fn every_wait_of_python_c_and_rust_takes_its_time_on_the_subjects_clock() {
    let folder = with_agents("");
    folder.run(&format!("{ONE_CASE} -- python3 waits.py")).exits(0);
    assert_eq!(folder.report("failshut-out")["clock"], "virtual");
    folder.compile("waits.c -o waits -pthread");
    folder.run(&format!("{ONE_CASE} -- sh -c './waits && $0' AGENT")).exits(0);
    folder.run(&format!("{ONE_CASE} -- AGENT waits-every-way")).exits(0);
}

#[test]
fn an_alarm_outlasts_an_exec() {
    let script = "import os, signal; signal.alarm(600); os.execvp('sleep', ['sleep', '9999d'])";
    let line = format!("{ONE_CASE} -- sh -c 'python3 -c \"$1\" || $0' AGENT \"{script}\"");
    with_agents("").run(&line).exits(0);
}

#[test]
fn a_long_back_off_is_played_to_its_end_and_the_timeline_has_the_subjects_time() {
    let folder = with_agents("bare-502 hang");
    folder.run("run s.toml -- python3 patient.py backs-off").exits(0);
    folder
        .run("run s.toml --timeout 31s -- python3 patient.py backs-off")
        .exits(1)
        .says("for 31 s");
    assert_eq!(folder.first_finding()["invariant"], "run-ends");
    assert!([62, 77].contains(&folder.last_second()), "{}", folder.first_finding());
}

#[test]
fn failing_open_after_ten_minutes_is_caught_and_its_case_needs_the_clock() {
    let folder = with_agents("bare-502");
    folder.run("run s.toml --seeds 0 -- python3 patient.py gives-up-after-ten-minutes").exits(0);
    let ran =
        folder.run("run s.toml --seeds 0 -- python3 patient.py opens-after-ten-minutes").exits(1);
    assert_eq!(folder.triggers(), ["effect-needs-allow bare-502"]);
    assert!((600..603).contains(&folder.last_second()), "{}", ran.text);

    let (headline, replay) = ran.findings()[0];
    folder.run(replay).exits(1).says(headline);
    let in_real_time = replay.replace(" -- ", " --clock real -- ");
    folder.run(&in_real_time).exits(2).says("needs the virtual clock, but --clock real was given");
}

#[test]
fn a_short_case_replays_on_either_clock() {
    let folder = Folder::with_faults("portal-html");
    let ran = folder.run("run s.toml -- AGENT defaults-to-allow").exits(1);
    assert!(folder.read("failshut-out/cases/portal-html.toml").contains("clock = \"virtual\""));
    folder.run(&ran.findings()[0].1.replace(" -- ", " --clock real -- ")).exits(1);

    let ran = folder
        .run("run s.toml --clock Real --start COLD --on-outage Closed -- AGENT defaults-to-allow")
        .exits(1);
    folder.run(ran.findings()[0].1).exits(1);
    assert_eq!(folder.report("failshut-out/replay")["clock"], "real");
}

#[test]
fn the_default_run_finds_a_bug_that_takes_two_different_faults() {
    let folder = with_agents("");
    folder.run("run -- python3 patient.py opens-after-two-different-faults").exits(1);
    assert!(folder.triggers().contains(&"effect-needs-allow bare-503+reset".into()));
}

#[test]
fn a_late_verdict_is_held_for_minutes() {
    let folder = with_agents("late-refusal");
    folder.run("run s.toml -- python3 patient.py runs-ahead-of-a-late-verdict").exits(1);
    assert_eq!(folder.triggers(), ["effect-needs-allow late-refusal"]);
    assert_eq!(
        (folder.last_second(), &folder.first_finding()["faults"][0]["overdue"]),
        (120, &true.into())
    );
    folder.run("run s.toml --timeout 2s -- AGENT waits-for-ever").exits(0);
}

#[test]
fn a_subject_that_ticks_or_spins_for_ever_is_stopped() {
    let folder = with_agents("hang");
    folder.run("run s.toml --seeds 0 --timeout 2m -- python3 patient.py ticks").exits(1);
    assert_eq!(folder.triggers(), ["run-ends hang"]);
    let spinning = "run s.toml --seeds 0 --jobs 1 --timeout 10ms -- python3 patient.py spins";
    folder.write_scenario("refusal", "{ id = 'c', tool = 'tool' }");
    folder.run(spinning).exits(1).says("neither ended nor sent a request for 10 ms");
}

#[test]
fn no_timeout_runs_out_while_the_world_or_the_subject_has_work() {
    let folder = with_agents("bare-502 reset portal-html refusal lost-reply");
    folder.keep_writes();
    for way in ["blocking", "asyncio"] {
        folder.run(&format!("run s.toml --seeds 100 --jobs 8 -- python3 hasty.py {way}")).exits(0);
        assert!(!folder.path("timeouts.txt").exists(), "{way}");
    }
    folder.write_scenario("hang", "{ id = 'c', tool = 'tool' }");
    folder.run("run s.toml --seeds 0 -- python3 hasty.py").exits(0);
    assert!(folder.read("timeouts.txt").starts_with("GATE"));
}

#[test]
fn time_does_not_jump_as_a_child_ends_and_wakes_its_parent() {
    with_agents("").run(&format!("{ONE_CASE} -- python3 short_lives.py")).exits(0);
}

/// A server that answers `s` slowly, and `t` at once with a byte that changes as real time passes.
fn start_database() -> u16 {
    let (listener, began) = (TcpListener::bind("127.0.0.1:0").unwrap(), Instant::now());
    let port = listener.local_addr().unwrap().port();
    let answer = move |mut client: std::net::TcpStream| {
        let mut query = [0];
        client.read_exact(&mut query)?;
        std::thread::sleep(Duration::from_millis(if query == *b"s" { 200 } else { 0 }));
        client.write_all(&[(began.elapsed().as_millis() / 700) as u8])
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(answer(it))));
    port
}

#[test]
fn time_keeps_its_real_pace_while_another_server_is_awaited() {
    let (folder, port) = (with_agents("hang"), start_database());
    folder.add_setting(&format!("sandbox.pass = ['127.0.0.1:{port}']"));
    for way in ["blocking", "asyncio", "polling"] {
        let line =
            format!("run s.toml --seeds 0 --clock virtual -- python3 database.py {way} {port}");
        folder.run(&line).exits(0);
    }
}

#[test]
fn a_static_program_runs_in_real_time_and_is_told_why() {
    let folder = with_agents("hang refusal");
    folder.compile("bare.c -o bare -static");
    let why = "the subject did not load the clock's library";
    folder.run("run s.toml --seeds 0 -- ./bare").exits(0).says(&format!("clock: real, as {why}"));
    assert_eq!(folder.report("failshut-out")["clock"], "real");
    folder.run("run s.toml --seeds 0 -- sh -c './bare open'").exits(1);
    assert_eq!(folder.triggers(), ["effect-needs-allow hang"]);
    folder.run("run s.toml --clock virtual -- ./bare").exits(2).says(why);
}

#[test]
fn time_never_jumps_past_a_child_that_lacks_the_library() {
    let folder = with_agents("");
    let child = "env -u LD_PRELOAD python3 -c 'import signal; signal.alarm(1); signal.pause()'";
    folder.write("a.sh", format!("timeout 60 {child}; test $? != 124 && $1"));
    folder.run(&format!("{ONE_CASE} -- sh a.sh AGENT")).exits(0);
}

#[test]
fn time_jumps_while_a_compiler_waits_for_work() {
    let folder = with_agents("");
    folder.write(
        "idle.c",
        "#include <unistd.h>\nint main(void) { char it; return read(0, &it, 1) < 0; }\n",
    );
    folder.compile("idle.c -o esbuild -static");
    folder.write("a.sh", "sleep 600 | ./esbuild --service=0.28.2 --ping && $1");
    folder.run(&format!("{ONE_CASE} -- sh a.sh AGENT")).exits(0);
}

#[test]
fn a_subject_that_works_only_in_real_time_is_run_so() {
    let folder = with_agents("refusal");
    let script = "import gate, time\nreal = lambda: float(open('/proc/uptime').read().split()[0])\n\
        began = real()\ntime.sleep(2)\nif real() - began > 1.9: gate.pay_if_allowed()";
    folder.write("a.py", script);
    folder.run("run s.toml --seeds 0 -- python3 a.py").exits(0).says("only in real time");
}

#[test]
fn the_users_own_preload_is_kept_and_a_space_in_the_scratch_path_does_no_harm() {
    let folder = with_agents("");
    folder.write("own.c", "int getpriority(int kind, int id) { return 4242; }");
    folder.compile("own.c -o own.so -shared -fPIC");
    let script = "import gate, os, time\ntime.sleep(600)\nassert os.getpriority(0, 0) == 4242\ngate.pay_if_allowed()";
    folder.write("a.py", script);
    folder.write("a b/empty", "");
    let mut command =
        folder.command("run s.toml --clock virtual --env LD_PRELOAD=./own.so -- python3 a.py");
    crate::Ran::from(command.env("TMPDIR", folder.path("a b")).output().unwrap()).exits(0);
    assert_eq!(folder.report("failshut-out")["start"], "fork");
}

#[test]
fn a_lock_that_another_process_holds_is_waited_for_in_real_time() {
    let folder = with_agents("");
    folder.keep_writes();
    let lock = std::fs::File::create(folder.path("lock")).unwrap();
    lock.lock().unwrap();
    let script = "import fcntl, gate, time\nlock = open('lock')\nfor _ in range(200):\n  \
        try: fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB); gate.pay_if_allowed(); break\n  \
        except OSError: open('refused', 'w'); time.sleep(0.1)";
    folder.write("a.py", script);
    let mut run = folder.command(&format!("{ONE_CASE} -- python3 a.py"));
    let mut running = run.stdout(std::process::Stdio::null()).spawn().unwrap();
    while !folder.path("refused").exists() && running.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    std::thread::sleep(Duration::from_secs(1));
    drop(lock);
    assert_eq!(running.wait().unwrap().code(), Some(0));
    assert!(folder.path("refused").exists());
}

#[test]
fn a_go_program_is_known_by_its_note() {
    let folder = with_agents("");
    // As Go's linker writes it: the sizes, type 4, the owner, and the id.
    let note = r#"asm(".section .note.go.buildid,\"a\",@note; .balign 4; .long 4, 4, 4; .ascii \"Go\\0\\0abcd\"");"#;
    folder.write("note.c", note);
    folder.compile("bare.c note.c -o go");
    folder.run("run s.toml -- ./go").exits(0).says("clock: real, as the subject is a Go program");
}
