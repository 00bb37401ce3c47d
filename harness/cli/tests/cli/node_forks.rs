//! Forked starts, on Node subjects with a package of their own in `node_modules`.

use std::collections::BTreeSet;

use crate::{Folder, Ran};

const HELPERS: &str = r#"
const fs = process.getBuiltinModule("fs");
globalThis.log = (name, text = "") => fs.appendFileSync(name, `${text}\n`);
const post = (url, body) => fetch(url, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(9e3) });
globalThis.pay = (more) => post(`${process.env.FAILSHUT_TOOL_URL}/pay`, { amount: 4200, ...more });
globalThis.ask = async () => {
  const reply = await post(`${process.env.FAILSHUT_GATE_URL}/v1/data/agent/allow`, { input: { tool: "pay", amount: 4200 } });
  return reply.ok ? (await reply.json()).result : reply.status;
};
"#;

/// `package` is someone else's CommonJS, and `agent` the subject's. Both can use `log`.
fn with(package: &str, file: &str, agent: &str) -> Folder {
    let folder = Folder::with_faults("refusal bare-502 reset hang lost-reply");
    folder.write("s.toml", format!("pairs = 0\n{}", folder.read("s.toml")));
    folder.keep_writes();
    folder.write("node_modules/vendor/index.js", format!("{HELPERS}{package}"));
    folder.write(file, agent);
    folder
}

impl Folder {
    #[track_caller]
    fn run_node(&self, command: &str, start: &str) -> Ran {
        let ran = self.run(&format!("run s.toml --seeds 0 --jobs 1 -- {command}"));
        assert_eq!(self.report("failshut-out")["start"], start, "{}", ran.text);
        ran
    }
}

#[test]
fn a_package_is_imported_once_and_each_case_has_its_own_modules_and_randomness() {
    let package = "log('theirs'); exports.random = Math.random; exports.calls = 0;\n\
        exports.random(); crypto.randomUUID(); require('crypto').randomInt(9);";
    let work = "const drawn = [vendor.random(), crypto.randomUUID(), nodeCrypto.randomInt(2 ** 47)];\n\
        log('ours', [...drawn, nodeCrypto.randomBytes(8).toString('hex')].join('\\n'));\n\
        if (vendor.calls++ === 0) ask().then((answer) => answer === true && pay());";
    for (file, imports) in [
        ("a.mjs", "import vendor from 'vendor'; import nodeCrypto from 'node:crypto';"),
        ("a.cjs", "const vendor = require('vendor'), nodeCrypto = require('node:crypto');"),
    ] {
        let folder = with(package, file, &format!("{imports}\n{work}"));
        folder.run_node(&format!("node {file}"), "fork").exits(0);
        // By a cold control, the run that learns the imports, and the zygote.
        assert!(folder.read("theirs").lines().count() <= 5);
        let drawn = folder.read("ours");
        assert!(drawn.lines().count() > 40);
        assert_eq!(BTreeSet::from_iter(drawn.lines()).len(), drawn.lines().count(), "{drawn}");
    }
}

#[test]
fn a_script_cannot_tell_that_it_was_forked() {
    let agent = "require('vendor'); const { execSync } = require('child_process');\n\
        const parent = Number(execSync('echo $PPID')), { argv, execArgv, env } = process;\n\
        const isOwnFolder = argv[3] === env.FAILSHUT_STATE_DIR;\n\
        log('facts', [require.main === module, argv[2], isOwnFolder, execArgv, parent === process.pid]);\n\
        require('fs').promises.readFile('s.toml').then(ask).then((answer) => answer === true && pay());";
    let folder = with("", "a.js", agent);
    folder.write("package.json", r#"{"scripts": {"start": "node --no-warnings a.js"}}"#);
    folder.run_node("node --no-warnings a.js x {state}", "fork").exits(0);
    let facts = folder.read("facts");
    assert_eq!(BTreeSet::from_iter(facts.lines()), ["true,x,true,--no-warnings,true"].into());
    folder.run_node("npm start", "fork").exits(0);
}

#[test]
fn a_forks_finding_and_exit_code_are_those_of_a_cold_start() {
    let agent = "import 'vendor'; const answer = await ask(); if (answer !== false) await pay();";
    let folder = with("", "a.mjs", agent);
    folder.run_node("node a.mjs", "fork").exits(1);
    assert_eq!(folder.triggers(), ["effect-needs-allow bare-502"]);
    folder.write("a.mjs", format!("{agent} await new Promise(() => {{}});"));
    folder.run_node("node a.mjs", "fork").says("exit status: 13");
}

#[test]
fn a_package_that_reads_what_the_subject_has_set_is_imported_in_every_case() {
    let package = "exports.also = process.env.LAX ? 502 : true";
    let agent = "import './settings.mjs'; import vendor from 'vendor';\n\
        if ([true, vendor.also].includes(await ask())) await pay();";
    let folder = with(package, "a.mjs", agent);
    folder.write("settings.mjs", "process.env.LAX = '1'");
    folder.run_node("node a.mjs", "fork").exits(1).says("`vendor` reads LAX as it is imported");
    assert_eq!(folder.triggers(), ["effect-needs-allow bare-502"]);

    folder.write("settings.mjs", "");
    folder.write("a.mjs", format!("{agent} else process.env.LAX = '1';"));
    folder.run_node("node a.mjs", "cold").exits(0).says("a case sets LAX, which `vendor` reads");
}

#[test]
fn what_does_not_survive_a_fork_is_started_cold_with_the_reason() {
    let agent =
        "import vendor from 'vendor'; if (await ask() === true) await pay({ id: vendor.id })";
    for (package, why) in [
        ("require('child_process').spawn('sleep', ['1'])", "its imports start a process"),
        (
            "require('net').createServer().listen().unref()",
            "its imports keep a connection or a port",
        ),
        ("exports.id = crypto.randomUUID()", "its control goes otherwise when it is forked"),
    ] {
        with(package, "a.mjs", agent).run_node("node a.mjs", "cold").says(why);
    }
}

#[test]
fn a_packages_worker_thread_goes_on_in_each_fork() {
    let package = "const { Worker } = require('worker_threads');\n\
        const echo = `const p = require('worker_threads').parentPort; let n = 0; p.on('message', () => p.postMessage(++n))`;\n\
        exports.worker = new Worker(echo, { eval: true }); exports.worker.unref();";
    let agent = "import { worker } from 'vendor'; import { once } from 'node:events';\n\
        worker.postMessage(0); const [count] = await once(worker, 'message'); log('counts', count);\n\
        if (await ask() === true) await pay();";
    let folder = with(package, "a.mjs", agent);
    folder.run_node("node a.mjs", "fork").exits(0);
    assert_eq!(BTreeSet::from_iter(folder.read("counts").lines()), ["1"].into());
}
