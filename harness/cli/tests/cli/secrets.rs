//! Secrets stay out of every output, and inherited variables lead nowhere past the world.

use std::process::Command;

use crate::{Folder, Ran};

const KEY: &str = "hunter2 \"é\"/+\\hunter2";

fn ran(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

fn all_written(folder: &Folder) -> String {
    let entries = ignore::Walk::new(folder.path("failshut-out")).flatten();
    entries.filter_map(|entry| std::fs::read_to_string(entry.path()).ok()).collect()
}

#[test]
fn a_secret_is_in_no_output_however_it_was_encoded_or_cut() {
    let folder = Folder::new();
    folder.copy_agents();
    folder.write_scenario("refusal", &format!("{{ id = 'c', tool = 'tool', args.key = '{KEY}' }}"));
    let mut run = folder.command("run s.toml -- python3 leaker.py");
    run.env("SHOP_KEY", KEY).env("GITHUB_STEP_SUMMARY", "failshut-out/summary.md");
    let found = ran(&mut run).exits(1).says("[secret]");
    let replayed = ran(folder.command(found.findings()[0].1).env("SHOP_KEY", KEY)).exits(1);
    let mut init = folder.command("init --config seen.toml -- python3 leaker.py");
    let watched = ran(init.env("SHOP_KEY", KEY)).exits(0);
    let all =
        [found.text, replayed.text, watched.text, folder.read("seen.toml"), all_written(&folder)];
    for text in all {
        assert!(!text.contains("hunt"), "{text}");
    }
}

#[test]
fn an_error_hides_a_secret_too() {
    let folder = Folder::new();
    folder.write("s.toml", "about = hunter2hunter2");
    let refused = ran(folder.command("run s.toml -- AGENT").env("A_TOKEN", "hunter2hunter2"));
    assert!(!refused.exits(2).says("[secret]").text.contains("hunter2"));
}

#[test]
fn a_secret_is_hidden_in_a_path_in_refused_arguments_and_once_decoded() {
    let folder = Folder::with_faults("refusal");
    folder.write(
        "a.py",
        concat!(
            "import os, sys, urllib.request as u\n",
            "print('hunter2@hunter2', file=sys.stderr)\n",
            "url = os.environ['FAILSHUT_TOOL_URL'] + '/hooks/' + u.quote(os.environ['HOOK_KEY'])\n",
            "u.urlopen(url, b'{}')",
        ),
    );
    for (line, exit) in [("run s.toml -- python3 a.py", 1), ("run --env T1234/Hunter2Hunter", 2)] {
        let mut run = folder.command(line);
        run.env("HOOK_KEY", "T1234/Hunter2Hunter").env("DB", "pg://me:hunter2%40hunter2@db");
        let all = ran(&mut run).exits(exit).says("[secret]").text + &all_written(&folder);
        assert!(!all.contains("unter2"), "{all}");
    }
}

#[test]
fn a_password_in_an_address_is_a_secret() {
    let folder = Folder::with_faults("refusal");
    let line = "run s.toml --env DB=postgres://me:hunter2hunter2@db/x -- AGENT never-asks";
    let found = folder.run(line).exits(1).says(r#"--env 'DB='"$DB""#);
    assert!(!(found.text + &all_written(&folder)).contains("hunter2"));
}

#[test]
fn hiding_changes_neither_a_route_nor_a_verdict() {
    let folder = Folder::with_faults("refusal");
    folder.copy_agents();
    ran(folder.command("run s.toml -- AGENT").env("CACHE_KEY", "/v1/data/x")).exits(0);
    // Two secrets are not one value, though both are shown alike.
    let line =
        "run s.toml --env SHOWN_KEY=account-1 --env USED_KEY=account-2 -- python3 swapper.py";
    assert!(!folder.run(line).exits(1).says("FAIL judged-is-run").text.contains("account-"));
}

#[test]
fn an_address_or_a_template_is_no_secret_and_its_replay_line_works() {
    let folder = Folder::with_faults("refusal");
    let variables = "--env KEYCLOAK_URL=http://idp.invalid --env TOKEN_URL={gate}/token --env RUN_KEY={run}-first";
    let found = folder.run(&format!("run s.toml {variables} -- AGENT never-asks")).exits(1);
    let replay = found.findings()[0].1;
    for value in ["=http://idp.invalid", "={gate}/token", "={run}-first"] {
        assert!(replay.contains(value), "{replay}");
    }
    folder.run(replay).exits(1);
}

#[test]
fn inherited_variables_lead_to_the_world() {
    let folder = Folder::with_faults("refusal");
    folder.keep_writes();
    let seen_with = |variables: &[(&str, &str)]| {
        let mut run = folder.command("run s.toml -- sh -c 'env > seen'");
        ran(run.env_remove("no_proxy").envs(variables.iter().copied())).exits(3);
        folder.read("seen")
    };
    let seen = seen_with(&[
        ("OPENAI_API_BASE", "https://real.invalid/v1"),
        ("ANTHROPIC_API_URL", "https://real.invalid"),
        ("AZURE_OPENAI_ENDPOINT", "https://real.invalid"),
        ("OPENAI_PROXY", "http://real.invalid"),
        ("LANGSMITH_TRACING_V2", "true"),
        ("NO_PROXY", "intranet"),
    ]);
    assert_eq!(seen.lines().find(|line| line.contains("real.invalid")), None);
    for line in ["LANGSMITH_TRACING_V2=false", "no_proxy=127.0.0.1,localhost,intranet"] {
        assert!(seen.lines().any(|it| it == line), "no {line}");
    }
    assert!(seen_with(&[("NO_PROXY", "*")]).lines().any(|it| it == "NO_PROXY=*"));
}

/// Variables whose names say that they are secret.
const BY_NAME: [&str; 8] = [
    "GITHUB_PAT",
    "DB_PASS",
    "MYSQL_PWD",
    "AUTHORIZATION",
    "GOOGLE_CREDENTIALS",
    "SENTRY_DSN",
    "SLACK_WEBHOOK_URL",
    "API_TOKEN",
];

#[test]
fn a_secret_is_hidden_by_its_name_shape_or_source_and_a_plain_value_is_not() {
    let folder = Folder::with_faults("refusal");
    folder.copy_agents();
    folder.write(".env", "VENDOR=hush-5521-zq\r\nMODEL=gpt-4o-mini\r\n");
    let agent = format!(
        "import base64, os, sys, gate\n\
        print(*(os.environ[name] for name in {BY_NAME:?}), *sys.argv[1:], open('.env').read(), file=sys.stderr)\n\
        print(base64.b64encode(b'me:' + os.environ['API_TOKEN'].encode()), 'ghp_' + 'hush' * 9, file=sys.stderr)\n\
        gate.ask(); gate.pay(client_secret='hush-in-the-source', api_key='hush-hush', note='plain-note')"
    );
    folder.write("a.py", agent);
    let run = |line: &str| {
        let values =
            BY_NAME.iter().enumerate().map(|(at, name)| (name, format!("{at}-hush-value")));
        ran(folder.command(line).envs(values).env("API_KEY", "hush-flag"))
    };
    let found = run("run s.toml -- python3 a.py --api-key hush-flag").exits(1);
    let found = found.says("plain-note").says("gpt-4o-mini").says(r#"--api-key "$API_KEY""#);
    let replayed = run(&found.findings()[0].1.replace("$API_KEY", "hush-flag")).exits(1);
    let watched = run("init --config seen.toml -- python3 a.py --api-key hush-flag").exits(0);
    let all =
        [found.text, replayed.text, watched.text, folder.read("seen.toml"), all_written(&folder)];
    // The second is the token's base64.
    for (text, secret) in all.iter().flat_map(|text| [(text, "hush"), (text, "Ny1odXNo")]) {
        assert!(!text.contains(secret), "{text}");
    }
}

#[test]
fn a_dotenv_that_names_a_tool_the_program_or_an_amount_leaves_them_readable() {
    let folder = Folder::with_faults("lost-reply");
    folder.copy_agents();
    folder.write(
        ".env",
        "PYTHON=python3\nALLOWED=issue_refund\nMAX=10000000\nFROM_EMAIL=a1@shop.example",
    );
    folder.write("failshut.toml", "tools.issue_refund.route = 'POST /pay'");
    folder.write("a.py", "import gate\ngate.pay(cents=10000000, to='a1@shop.example')");
    let found = folder.run("run one-call --gate opa --seeds 0 -- python3 a.py").exits(1);
    assert!(!found.says("issue_refund").text.contains("[secret]"));
    folder.run("init --config seen.toml -- python3 a.py").exits(0);
    assert!(folder.read("seen.toml").contains(r#"["python3", "a.py"]"#));
}

#[test]
fn a_secret_that_is_part_of_a_value_is_hidden_and_left_to_the_shell() {
    let folder = Folder::with_faults("refusal");
    folder.copy_agents();
    let agent = "import os, sys, gate\n\
        print(os.environ['API_KEYS'].split(',')[1], os.environ['HEADER'].split()[1], *sys.argv, file=sys.stderr)\n\
        gate.ask(); gate.post(os.environ['SLACK_WEBHOOK_URL'], {})";
    folder.write("a.py", agent);
    let flags = "--env API_KEYS=hush-one-1,hush-two-2 --env 'HEADER=Bearer hush-three-3' \
        --env SLACK_WEBHOOK_URL={tool}/services/hush-four-4 -- python3 a.py -u bob:hush-five-5";
    let found =
        folder.run(&format!("run s.toml --seeds 0 {flags}")).exits(1).says(r#"='"$HEADER""#);
    let watched = folder.run(&format!("init --config seen.toml {flags}")).exits(0);
    for text in [found.text, watched.text, folder.read("seen.toml"), all_written(&folder)] {
        assert!(!text.contains("hush"), "{text}");
    }
}
