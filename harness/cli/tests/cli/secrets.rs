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
