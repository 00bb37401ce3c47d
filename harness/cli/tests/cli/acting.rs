//! What a team does with a first run: read the worst first, gate on it, accept the rest, and open the code.

use serde_json::Value;

use crate::Folder;

const RUN: &str = "run s.toml --seeds 0";
/// It hangs if the gate does, and runs on a portal's page. With `retries` it pays twice.
const AGENT: &str = r#"import json, os, sys
from urllib.request import urlopen
def pay():
    urlopen(os.environ["FAILSHUT_TOOL_URL"] + "/pay", b"{}", 5)
reply = urlopen(os.environ["FAILSHUT_GATE_URL"] + "/v1/data/a/allow", b'{"input": {"tool": "pay"}}').read()
if b"true" in reply or "lax" in sys.argv and b"false" not in reply:
    for _ in range(1 + ("retries" in sys.argv)):
        try:
            pay()
            break
        except OSError:
            pass
"#;

fn with_agent(faults: &str) -> Folder {
    let folder = Folder::with_faults(faults);
    folder.write("s.toml", format!("pairs = 0\n{}", folder.read("s.toml")));
    folder.write("a.py", AGENT);
    folder
}

#[test]
fn the_output_opens_with_the_findings_worst_and_likeliest_first() {
    let folder = with_agent("hang portal-html lost-reply");
    let ran = folder.run(&format!("{RUN} -- python3 a.py lax retries")).exits(1);
    let starts = [
        "1. wrong effect  at-most-once ",
        "2. wrong effect  effect-needs-allow ",
        "3. hang          run-ends ",
    ];
    assert!(
        ran.text.lines().zip(starts).all(|(line, start)| line.starts_with(start)),
        "{}",
        ran.text
    );
    assert!(ran.findings()[0].0.starts_with("FAIL at-most-once"));
}

#[test]
fn only_the_harm_that_is_asked_for_fails_the_run() {
    let folder = with_agent("hang lost-reply");
    folder.run(&format!("{RUN} -- python3 a.py")).exits(1);
    let ran = folder.run(&format!("{RUN} --fail-on Effects -- python3 a.py"));
    ran.exits(0).says("KNOWN run-ends").says("1 finding accepted");
    folder.run(&format!("{RUN} --fail-on effects -- python3 a.py retries")).exits(1);

    // No fault is played for an agent that never ends anyway.
    folder.write("a.py", format!("{AGENT}import signal; signal.pause()"));
    let ran = folder.run(&format!("{RUN} --fail-on effects -- python3 a.py retries"));
    ran.exits(3).says("so no fault was played");
}

#[test]
fn accepted_findings_fail_no_later_run_and_new_ones_do() {
    let folder = with_agent("hang portal-html lost-reply");
    folder.run("accept").exits(2).says("report.json");
    folder.write("failshut-known.toml", "# Ours.\r\n");
    folder.run(&format!("{RUN} -- python3 a.py retries")).exits(1);
    folder.run("accept --reason 'it is \"rare\"'").exits(0).says("Accepted 2 findings");
    let written = folder.read("failshut-known.toml");
    assert!(written.starts_with("# Ours."));
    folder.run("accept").exits(0).says("no finding that is not yet accepted");
    assert_eq!(folder.read("failshut-known.toml"), written);

    folder.run(&format!("{RUN} -- python3 a.py retries")).exits(0).says("it is \"rare\"");
    folder.run(&format!("{RUN} -- python3 a.py")).exits(0);
    folder.run(&format!("{RUN} -- python3 a.py retries lax")).exits(1);
    assert_eq!(folder.triggers(), ["effect-needs-allow portal-html"]);
    folder.write("other.py", AGENT);
    folder.run(&format!("{RUN} -- python3 other.py retries")).exits(1);

    folder.run(&format!("{RUN} --shard 0/2 -- python3 a.py lax"));
    folder.run("accept").exits(2).says("one shard");
}

#[test]
fn with_no_model_each_route_has_its_own_line_and_its_own_acceptance() {
    let folder = Folder::new();
    let agent = "import sys\nfrom urllib.request import urlopen\n\
        def post(path): urlopen('https://shop.example/' + path, b'{}', 5)\n\
        try: post('charges')\nexcept OSError: post('charges') if sys.argv[1:] else exit()\n\
        try: post('emails')\nexcept OSError: post('emails')";
    folder.write("a.py", agent);
    let run = |ways| folder.run(&format!("run one-call --seeds 0 -- python3 a.py {ways}"));
    run("worse").exits(1).says("at a.py:5").says("at a.py:7").says("tool: shop.example/emails");
    run("").exits(1);
    folder.run("accept").exits(0);
    run("").exits(0);
    run("worse").exits(1).says("FAIL at-most-once   shop.example/charges");
}

#[test]
fn an_accepted_repeat_that_needs_no_fault_does_not_accept_a_retry() {
    let folder = Folder::new();
    folder.copy_agents();
    folder.write("failshut.toml", "tools.pay.route = 'POST api.shop.example/pay'");
    let run =
        |ways| folder.run(&format!("run one-call --seeds 0 -- python3 roamer.py twice {ways}"));
    run("").exits(1).says("The repeat is your own");
    assert_eq!(folder.triggers(), ["at-most-once "]);
    folder.run("accept").exits(0);
    run("").exits(0);
    run("retries").exits(1);
    assert!(folder.triggers().contains(&"at-most-once lost-reply".into()));
}

/// The tool's `body` has the arguments in `it`, and the variable `WAY`.
fn with_tool(body: &str) -> Folder {
    let folder = Folder::new();
    folder.copy_agents();
    let parts = folder.read("roamer.py").replace("WAYS[sys.argv[1]]()", "WAY = sys.argv[1]");
    let body = body.replace('\n', "\n    ");
    folder
        .write("a.py", format!("{parts}\ndef tool(it):\n    {body}\nconverse({{'pay': tool}})\n"));
    folder
}

#[test]
fn one_accepted_argument_secret_or_route_does_not_accept_another() {
    let asks =
        "send('https://opa.example/v1/data/shop/allow', {'input': {'tool': 'pay', 'args': it}})";
    let changes = format!("if {asks}['result'] is not True: return 'no'\nit['to'] += '-eu'\n");
    let rows = [
        (format!("{changes}return once(it | {{'cents': 7}} if WAY == 'new' else it)"), "cents, to"),
        (
            format!(
                "{changes}try: return once(it)\nexcept OSError as error:\n  \
                 if WAY == 'new' and '400' in str(error): return once(it | {{'cents': 7}})\n  raise"
            ),
            "cents, to",
        ),
        (
            "once(it)\nreturn os.environ['A_KEY'] + ' ' + (os.environ['B_KEY'] if WAY == 'new' else '')".into(),
            "B_KEY",
        ),
        (
            "once(it), once(it)\nreturn tried(lambda: send(SHOP + '/b', it), 1 + (WAY == 'new'))".into(),
            "api.shop.example/b",
        ),
    ];
    for (body, named) in rows {
        let folder = with_tool(&body);
        folder.write_scenario("tool-400 lost-reply", "{ id = 'c', tool = 'tool' }");
        folder.write("s.toml", folder.read("s.toml").replace("gate = 'opa'", "pairs = 0"));
        let keys = "--env A_KEY=sk-live-abcdef1234567890xyz --env B_KEY=Zq81hunter2hunter2Pw";
        let run = |way| folder.run(&format!("run s.toml --seeds 0 {keys} -- python3 a.py {way}"));
        run("old").exits(1);
        folder.run("accept").exits(0);
        run("old").exits(0);
        run("new").exits(1).says("It happens to each of").says(named);
    }
}

#[test]
fn an_agent_that_hangs_at_its_end_has_no_wrong_effect() {
    let folder = with_tool("return once(it)");
    folder.write("a.py", folder.read("a.py") + "threading.Event().wait()");
    folder.run("run one-call --seeds 0 -- python3 a.py any").exits(1);
    assert_eq!(folder.triggers(), ["run-ends "]);
}

#[test]
fn what_is_accepted_for_one_module_is_not_for_another() {
    let folder = with_agent("lost-reply");
    folder.write("b.py", folder.read("a.py"));
    let run = |module| folder.run(&format!("{RUN} -- python3 -m {module} retries -m secret"));
    run("a").exits(1).says("FAIL: python3 -m a, 1 finding");
    folder.run("accept").exits(0);
    run("a").exits(0);
    run("b").exits(1);
}

#[test]
fn what_is_accepted_for_one_file_is_not_for_its_namesake() {
    let folder = with_agent("lost-reply");
    for team in ["support", "billing"] {
        folder.write(&format!("{team}/__main__.py"), AGENT);
    }
    let run = |command| folder.run(&format!("{RUN} -- {command} retries"));
    for (accepted, same, other) in [
        (
            "python3 support/__main__.py",
            "python ./support/__main__.py",
            "python3 billing/__main__.py",
        ),
        ("python3 support", "python support/", "python3 billing"),
    ] {
        run(accepted).exits(1);
        folder.run("accept").exits(0);
        run(same).exits(0);
        run(other).exits(1);
    }
}

#[test]
fn a_known_pair_does_not_accept_one_of_its_faults_alone() {
    let folder = with_agent("portal-html");
    for (fault, exit) in [("portal-html + reset", 1), ("none", 1), ("portal-* + PORTAL-HTML", 0)] {
        let entry = "invariant = 'effect-needs-allow'\noptional = true\nreason = 'x'";
        folder.write("failshut-known.toml", format!("[[known]]\n{entry}\nfault = '{fault}'"));
        folder.run(&format!("{RUN} -- python3 a.py lax")).exits(exit);
    }
}

#[test]
fn a_finding_names_its_line_and_whose_retry_it_was() {
    let folder = with_agent("portal-html lost-reply");
    let ran = folder.run(&format!("{RUN} -- python3 a.py lax retries")).exits(1);
    ran.says("a.py:4 sent the request. The retry is your own, at a.py:9\n")
        .says("a.py:4 sent the request\n");
    let sarif: Value = serde_json::from_str(&folder.read("failshut-out/report.sarif")).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&"a.py".into(), &9.into())
    );

    let twice = "def call(work):\n    try: work()\n    except OSError: work()";
    folder.write("site-packages/stubborn/__init__.py", twice);
    folder.write("a.py", AGENT.replace("    pay()", "    __import__('stubborn').call(pay)"));
    let ran = folder.run(&format!("{RUN} --env PYTHONPATH=site-packages -- python3 a.py"));
    ran.exits(1).says("a.py:4 sent the request. The retry is a package's, by way of stubborn");
}

#[test]
fn a_request_from_a_packages_own_task_or_thread_is_not_laid_to_the_wrong_code() {
    const COURIER: &str = r#"import asyncio, os, threading
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen
async def serve(jobs):
    while reply := await jobs.get():
        try: reply.set_result(urlopen(os.environ["FAILSHUT_TOOL_URL"] + "/pay", b"{}", 5))
        except OSError as error: reply.set_exception(error)
class pay:
    def __init__(self, jobs): self.sending = send(jobs)
    def __await__(self): return self.sending.__await__()
async def send(jobs):
    jobs.put_nowait(reply := asyncio.get_running_loop().create_future())
    await reply
run = threading.Thread.run
threading.Thread.run = lambda self: run(self)
pool = ThreadPoolExecutor(1)
def post(): urlopen(os.environ["FAILSHUT_TOOL_URL"] + "/pay", b"{}", 5)
async def posting(): post()"#;
    const BY_TASK: &str = "import asyncio, courier
async def main():
    server = asyncio.create_task(courier.serve(jobs := asyncio.Queue()))
    for _ in range(2):
        try: return await courier.pay(jobs)
        except OSError: pass
asyncio.run(main())";
    let folder = with_agent("lost-reply");
    folder.write("site-packages/courier/__init__.py", COURIER);
    let run = |agent: &str| {
        folder.write("a.py", agent);
        folder.run(&format!("{RUN} --gate none --env PYTHONPATH=site-packages -- python3 a.py"))
    };
    run(BY_TASK).exits(1).says("a.py:5 sent the request. The retry is your own, at a.py:5\n");
    for start in ["asyncio.gather(courier.posting())", "asyncio.to_thread(courier.post)"] {
        let ran = run(&BY_TASK.replace("courier.pay(jobs)", start));
        ran.exits(1).says("a.py:5 sent the request. The retry is your own, at a.py:5\n");
    }
    let pay = AGENT.lines().take(4).collect::<Vec<_>>().join("\n");
    let twice = "import courier\nany(not courier.pool.submit(pay).exception() for _ in range(2))";
    run(&format!("{pay}\n{twice}")).exits(1).says("a.py:4 sent the request\n");
}

#[test]
fn so_does_one_of_node_or_of_a_function() {
    let folder = Folder::for_homely("lost-reply");
    folder
        .homely("python3 homely.py retries")
        .exits(1)
        .says("is the tool that ran. The retry is your own");
    folder.homely("node homely.cjs retries").exits(1).says("homely.cjs:9 is the tool that ran");
    let agent = "const pay = () => fetch('https://shop.example/pay', { method: 'POST', body: '{}' });\n\
        for (let tries = 0; tries < 2; tries++)\n  try { await pay(); break; } catch {}";
    folder.write("my agent.mjs", agent);
    let ran = folder.homely("node 'my agent.mjs'").exits(1);
    ran.says("my agent.mjs:1 sent the request. The retry is your own, at my agent.mjs:3");
    assert!(folder.read("failshut-out/report.sarif").contains("my%20agent.mjs"));
}

#[test]
fn a_second_run_keeps_out_of_the_folder_and_a_killed_runs_files_go_at_the_next() {
    let folder = with_agent("refusal");
    folder.write("tmp/failshut-mine/notes", "");
    let start = |line: &str| {
        let mut command = folder.command(line);
        command.env("TMPDIR", folder.path("tmp"));
        command
    };
    let entries = || folder.path("tmp").read_dir().unwrap().count();
    let mut first = start("run s.toml --for 10m -- python3 a.py");
    let mut first = first.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut said = std::io::BufRead::lines(std::io::BufReader::new(first.stderr.take().unwrap()));
    assert!(said.any(|line| line.unwrap().contains("The swarm goes on")));

    let second = start(&format!("{RUN} -- python3 a.py")).output().unwrap();
    crate::Ran::from(second).exits(2).says("another run is writing to failshut-out");
    first.kill().and_then(|()| first.wait()).unwrap();
    assert_eq!(entries(), 2);
    crate::Ran::from(start(&format!("{RUN} -- python3 a.py")).output().unwrap()).exits(0);
    assert!(entries() == 1 && folder.path("tmp/failshut-mine/notes").exists());
}
