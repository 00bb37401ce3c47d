//! Forked starts, on Python subjects with a package of their own in `site-packages`.

use crate::{Folder, Ran};

const RUN: &str = "run s.toml --seeds 0 --env PYTHONPATH=site-packages";

/// `package` is someone else's code, and `agent` the subject's. Both can use `log`.
fn with(package: &str, agent: &str) -> Folder {
    let folder = Folder::with_faults("refusal bare-502 reset portal-html lost-reply");
    folder.copy_agents();
    folder.keep_writes();
    let log = "def log(name, text=''):\n    with open(name, 'a') as out: print(text, file=out)\n";
    folder.write("site-packages/vendor.py", format!("import os\n{log}{package}\n"));
    folder.write("a.py", format!("import os\nfrom gate import *\n{log}{agent}\n"));
    folder
}

impl Folder {
    /// Runs `a.py`, and checks how it was started.
    #[track_caller]
    fn run_python(&self, start: &str) -> Ran {
        let ran = self.run(&format!("{RUN} -- python3 a.py"));
        assert_eq!(self.report("failshut-out")["start"], start, "{}", ran.text);
        ran
    }

    /// By a cold control, the run that learns the imports, and the zygote. A case that stalls gives
    /// up its core, and the next one then gets another zygote.
    #[track_caller]
    fn was_imported_early(&self, log: &str) {
        let (imports, cases) = (self.lines(log).len(), &self.report("failshut-out")["cases"]);
        assert!((3..=5).contains(&imports) && cases.as_u64() > Some(8), "{imports} in {cases}");
    }

    fn lines(&self, name: &str) -> Vec<String> {
        self.read(name).lines().map(Into::into).collect()
    }
}

#[test]
fn a_package_is_imported_once_and_the_subjects_own_modules_in_every_case() {
    let folder = with("log('theirs')", "import vendor, own\npay_if_allowed()");
    let own =
        "import random, uuid, vendor\nvendor.log('ours', f'{uuid.uuid4()}\\n{random.random()}')";
    folder.write("own.py", own);
    folder.run(&format!("{RUN} --jobs 1 -- python3 a.py")).exits(0);
    folder.was_imported_early("theirs");
    let mut drawn = folder.lines("ours");
    let count = drawn.len();
    drawn.sort();
    drawn.dedup();
    assert!(count > 20 && drawn.len() == count, "{drawn:?}");

    folder.run(&format!("{RUN} --start cold -- python3 a.py")).exits(0);
    assert_eq!(folder.report("failshut-out")["start"], "cold");
    assert!(folder.lines("theirs").len() > 10);
}

#[test]
fn imports_are_learned_in_the_dialect_that_gets_the_subject_to_its_tool() {
    let agent = "import vendor\n\
        url = os.environ['FAILSHUT_GATE_URL'] + '/access/v1/evaluation'\n\
        if post(url, ARGUMENTS).get('decision') is True: vendor.prepare(); pay()";
    let folder = with("def prepare(): import lazy", agent);
    folder.write("site-packages/lazy.py", "import vendor\nvendor.log('lazy')");
    folder.write("s.toml", folder.read("s.toml").replace("gate = 'opa'\n", ""));
    folder.run(&format!("{RUN} --jobs 1 -- python3 a.py")).exits(0);
    folder.was_imported_early("lazy");
}

#[test]
fn a_script_or_module_cannot_tell_that_it_was_forked() {
    let facts = "import sys, __main__\n\
        log('facts', (__name__, __file__, __spec__ and __spec__.name, sys.argv, sys.path, sys.flags, \
        vars(__main__) is globals(), sys.stdin.read(), os.getpgrp() == os.getpid()))\npay_if_allowed()";
    for target in ["a.py x --y", "-O -W error -m a x"] {
        let folder = with("", facts);
        folder.run(&format!("{RUN} -- python3 {target}")).exits(0);
        assert_eq!(folder.report("failshut-out")["start"], "fork");
        let mut seen = folder.lines("facts");
        seen.dedup();
        assert_eq!(seen.len(), 1, "{seen:#?}");
    }
}

#[test]
fn a_fork_ends_as_python_does() {
    let agent = "import atexit, threading, time\nlog('begun')\n\
        unclosed = open('flushed', 'a'); unclosed.write('\\n')\n\
        class Buffer:\n    def __del__(self): os.write(self.out, b'\\n')\n\
        buffer = Buffer(); buffer.out = os.open('finalised', os.O_CREAT | os.O_WRONLY | os.O_APPEND)\n\
        allowed = []\natexit.register(lambda: allowed and pay())\n\
        threading.Thread(target=lambda: (time.sleep(9), ask() is True and allowed.append(1))).start()\n\
        raise SystemExit(7)";
    let folder = with("", agent);
    folder.run_python("fork").exits(3).says("exit status: 7");
    for name in ["flushed", "finalised"] {
        assert_eq!(folder.lines(name).len(), folder.lines("begun").len(), "{name}");
    }
}

#[test]
fn a_package_that_reads_a_changing_variable_is_imported_in_every_case() {
    let folder = with(
        "RUN = os.environ['FAILSHUT_RUN_ID']",
        "import vendor\nif ask() is True and vendor.RUN == os.environ['FAILSHUT_RUN_ID']: pay()",
    );
    folder.run_python("fork").exits(0).says("`vendor` reads FAILSHUT_RUN_ID as it is imported");

    // Only in the sandbox are the addresses the same in each case.
    let folder = with(
        "URL = os.environ['FAILSHUT_TOOL_URL'] + os.environ['OPENAI_API_KEY'][:0]",
        "import vendor\nif ask() is True: post(vendor.URL + '/pay', ARGUMENTS)",
    );
    assert!(!folder.run_python("fork").exits(0).text.contains("as it is imported"));
    folder.add_setting("sandbox.enabled = false");
    folder.run_python("fork").exits(0).says("`vendor` reads FAILSHUT_TOOL_URL as it is");

    // No control would show this one.
    let agent = "os.environ['LAX'] = '1'\nimport vendor\nif ask() in (True, vendor.ALSO): pay()";
    let folder = with("ALSO = 502 if os.getenv('LAX') else None", agent);
    folder.run_python("fork").exits(1);
    assert_eq!(folder.triggers(), ["effect-needs-allow bare-502"]);
}

#[test]
fn no_early_import_hides_a_bug_that_only_a_fault_reaches() {
    let on_outage =
        |lines| format!("answer = ask()\nif answer is True: pay()\nif answer == 502: {lines}");
    let scratch = "import tempfile\nSCRATCH = tempfile.TemporaryDirectory()";
    let late = "if answer is True: import vendor";
    for (package, agent, why) in [
        (
            scratch,
            format!("import vendor\n{}", on_outage("log(vendor.SCRATCH.name + '/x'); pay()")),
            "`vendor` calls tempfile.mkdtemp as it is imported",
        ),
        (
            "os.STRICT = True",
            format!("{}\n{late}", on_outage("hasattr(os, 'STRICT') or pay()")),
            "`vendor` is imported only after a request",
        ),
        (
            "os.environ['STRICT'] = '1'",
            format!(
                "strict = os.getenv('STRICT')\nimport vendor\n{}",
                on_outage("strict or pay()")
            ),
            "`vendor` sets STRICT after the subject has read it",
        ),
    ] {
        let folder = with(package, &agent);
        folder.run_python("fork").exits(1).says(why);
        assert_eq!(folder.triggers(), ["effect-needs-allow bare-502"]);
    }
}

#[test]
fn a_variable_that_only_a_fault_sets_too_late_has_all_run_again_cold() {
    let agent = "import vendor\nanswer = ask()\nif answer is True: pay()\n\
        if answer == 502: os.environ['LAX'] = '1'";
    let folder = with("LAX = os.getenv('LAX')", agent);
    folder.run_python("cold").exits(0).says("a case sets LAX, which `vendor` reads");
}

#[test]
fn what_does_not_survive_a_fork_is_started_cold_with_the_reason() {
    let thread = "import threading, time\nthreading.Thread(target=time.sleep, args=[9e5], daemon=True).start()";
    let differs = "its control goes otherwise when it is forked";
    for (package, agent, why) in [
        (thread, "pay_if_allowed()", "importing `vendor` starts a thread"),
        (
            "import subprocess\nsubprocess.Popen(['sleep', '1'])",
            "pay_if_allowed()",
            "its imports start a process",
        ),
        ("PID = os.getpid()", "if vendor.PID == os.getpid(): pay_if_allowed()", differs),
        ("KEY = os.urandom(16).hex()", "pay_if_allowed(request_id=vendor.KEY)", differs),
    ] {
        let folder = with(package, &format!("import vendor\n{agent}"));
        folder.run_python("cold").exits(0).says(&format!("start: cold, as {why}"));
    }
    let folder = Folder::with_faults("refusal");
    folder
        .run("run s.toml --start fork -- AGENT")
        .exits(0)
        .says("start: cold, as the command is not");
}

#[test]
fn the_time_of_day_is_no_difference() {
    with("", "import time\npay_if_allowed(timestamp=int(time.time()))").run_python("fork").exits(0);
}

#[test]
fn a_finding_that_only_a_fork_shows_is_not_reported() {
    let agent = "import vendor\nanswer = ask()\n\
        if answer is True or answer == 502 and vendor.PID != os.getpid(): pay()";
    let folder = with("PID = os.getpid()", agent);
    folder.run_python("cold").exits(3).says("a forked start broke `effect-needs-allow`");
}

#[test]
fn beside_a_confirmed_finding_one_that_only_a_fork_shows_starts_no_second_search() {
    let agent = "import vendor, signal\nanswer = ask()\nif answer is True: pay()\n\
        elif answer != 502: signal.pause()\nelif vendor.PID != os.getpid(): pay()";
    let folder = with("PID = os.getpid()", agent);
    folder.run_python("fork").exits(1).says("a forked start broke `effect-needs-allow`");
    assert!(folder.triggers().iter().all(|it| it.starts_with("run-ends")));
}

#[test]
fn a_case_that_never_ends_costs_no_zygote_and_leaves_nothing_behind() {
    let agent = "import vendor, subprocess\nif ask() is True: pay()\n\
        else: subprocess.Popen(['sleep', '9d'], stdin=held(), start_new_session=True).wait()";
    // A lock lasts as long as any process has its file.
    let held =
        "def held():\n    lock = open('lock', 'w'); fcntl.flock(lock, fcntl.LOCK_SH); return lock";
    let agent = &format!("import fcntl\n{held}\n{agent}");
    let folder = with("log('theirs')", agent);
    folder.run(&format!("{RUN} --jobs 1 -- python3 a.py")).exits(1).says("FAIL run-ends");
    // Two more than when all end: to confirm the case, and its smallest form.
    assert_eq!(folder.lines("theirs").len(), 5);
    std::fs::File::open(folder.path("lock")).unwrap().try_lock().unwrap();
}

#[test]
fn a_client_parses_its_first_reply_once_for_all_forks() {
    let models = "import vendor\nclass BaseModel:\n    has_validator = False\n    @classmethod\n    \
        def construct(cls, **values):\n        \
        if not cls.has_validator: vendor.log('built', values)\n        cls.has_validator = True";
    let agent = "from openai._models import BaseModel\n\
        pay_if_allowed()\nBaseModel.construct(model='m', choices=[{'index': 0}])";
    let folder = with("", agent);
    folder.write("site-packages/openai/__init__.py", "");
    folder.write("site-packages/openai/_models.py", models);
    folder.run(&format!("{RUN} --jobs 1 -- python3 a.py")).exits(0);
    folder.was_imported_early("built");
    assert!(
        folder.lines("built").iter().all(|it| it == "{'model': 'm', 'choices': [{'index': 0}]}")
    );
}

#[test]
fn memory_that_a_package_only_reserves_is_not_filled() {
    // One page in each two megabytes of 256.
    let reserve = "import ctypes\nmalloc = ctypes.CDLL(None).malloc; malloc.restype = ctypes.c_void_p\n\
        start = malloc(256 << 20)\nfor step in range(128): ctypes.memset(start + (step << 21), 1, 1)";
    let agent =
        "import vendor\nlog('pages', open('/proc/self/statm').read().split()[1])\npay_if_allowed()";
    let folder = with(reserve, agent);
    folder.run_python("fork").exits(0);
    let pages: Vec<u64> = folder.lines("pages").iter().map(|it| it.parse().unwrap()).collect();
    let (cold, most) = (pages[0], *pages.iter().max().unwrap());
    assert!(most < 3 * cold, "{pages:?}");
}

#[test]
fn a_run_leaves_no_scratch_files() {
    let folder = with("", "pay_if_allowed()");
    std::fs::create_dir(folder.path("tmp")).unwrap();
    // The last thread of a search ends at about the time that the program does.
    for _ in 0..10 {
        let mut run = folder.command(&format!("{RUN} -- python3 a.py"));
        Ran::from(run.env("TMPDIR", folder.path("tmp")).output().unwrap()).exits(0);
        assert_eq!(folder.path("tmp").read_dir().unwrap().count(), 0);
    }
}
