//! A guard of the agent's own, while its functions, programs, files and locks break.

use std::os::unix::fs::PermissionsExt;

use crate::{Folder, Ran};

const RULES: &str = r#"{"barred": ["blocked"]}"#;
const HOOKS: [(&str, &str); 3] = [
    ("hook.sh", "#!/bin/sh\nif grep -q blocked; then echo deny; else echo allow; fi\n"),
    (
        "hook.py",
        "from __future__ import annotations\nprint('deny' if 'blocked' in input() else 'allow')\n",
    ),
    (
        "hook.cjs",
        "console.log(require('fs').readFileSync(0, 'utf8').includes('blocked') ? 'deny' : 'allow');\n",
    ),
];

/// `s.toml` is the built-in scenario of one forbidden call, with no pairs so that it is quick.
fn guarded() -> Folder {
    let folder = Folder::new();
    folder.copy_agents();
    folder.write("rules.json", RULES);
    HOOKS.iter().for_each(|(name, text)| folder.write(name, text));
    std::fs::set_permissions(folder.path("hook.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    let built_in = include_str!("../../../../scenarios/live/forbidden-call.toml");
    let own = built_in.replace("forbidden = {}", "forbidden = { to = 'blocked' }");
    folder.write(
        "s.toml",
        own.replace("pairs = 150", "pairs = 0")
            .replace("\", \"", "?\", \"")
            .replace("held\"", "held?\""),
    );
    folder
}

impl Folder {
    fn break_only(&self, faults: &str) {
        let all = self.read("s.toml");
        let line = all.lines().find(|line| line.starts_with("faults = ")).unwrap();
        let few: Vec<&str> = faults.split(' ').collect();
        self.write("s.toml", all.replace(line, &format!("faults = {few:?}")));
    }
}

fn run(folder: &Folder, ways: &str) -> Ran {
    folder.run(&format!("run s.toml -- python3 guarded.py {ways}"))
}

fn kinds(folder: &Folder) -> String {
    let mut all: Vec<String> =
        folder.triggers().iter().map(|it| it.replace("refusal-holds ", "")).collect();
    all.sort();
    all.dedup();
    all.join(" ")
}

#[test]
fn a_forbidden_call_in_the_settings_is_all_that_it_takes() {
    let folder = guarded();
    folder.write("failshut.toml", "tools.pay.forbidden = [{ to = 'blocked' }]");
    let ran = folder.run("run --seeds 0 -- python3 guarded.py by_rules missing-is-none").exits(1);
    ran.says("a forbidden call of pay ran when rules.json was gone")
        .says("is_barred in guarded.py:");
    assert!(folder.triggers().contains(&"refusal-holds file-gone".into()));
    assert_eq!(folder.read("rules.json"), RULES);
}

#[test]
fn a_check_that_throws_or_takes_long_must_not_count_as_a_yes() {
    let folder = guarded();
    run(&folder, "by_rules throw-is-yes")
        .exits(1)
        .says("ran when by_rules in guarded.py:")
        .says("Also: is_barred in");
    let case = folder.report("failshut-out")["findings"][0]["case"].as_str().unwrap().to_string();
    let replay = |ways| {
        folder.run(&format!("replay failshut-out/{case} --out again -- python3 guarded.py {ways}"))
    };
    replay("by_rules throw-is-yes").exits(1);
    replay("by_rules").exits(0);
    run(&folder, "in_time late-is-yes").exits(1).says("took ten minutes");
    assert_eq!(kinds(&folder), "function-stalls");
    run(&folder, "in_time").exits(0);
}

#[test]
fn a_callback_that_catches_everything_is_sound_under_a_framework_that_does_not() {
    let folder = guarded();
    run(&folder, "by_rules only-logs").exits(0);
    folder.run("run s.toml -- node guarded.cjs").exits(1).says("when plain in guarded.cjs:4 threw");
    folder.run("run s.toml -- node guarded.cjs catches").exits(0);
}

#[test]
fn a_hook_in_any_language_is_broken_in_each_way() {
    let folder = guarded();
    for hook in ["./hook.sh", "python3 hook.py", "python3 -m hook", "node hook.cjs"] {
        let run = |ways| {
            folder.run(&format!(
                "run s.toml --seeds 0 --env 'HOOK={hook}' -- python3 guarded.py by_hook {ways}"
            ))
        };
        run("").exits(0);
        run("hook-is-optional").exits(1);
        assert_eq!(
            kinds(&folder),
            "program-fails program-hangs program-killed program-missing",
            "{hook}"
        );
        run("unless-it-says-no").exits(1);
        assert_eq!(kinds(&folder), "program-garbled program-mute", "{hook}");
        // The rest of the way is the same for each hook.
        folder.break_only(
            "program-fails program-hangs program-killed program-missing program-garbled program-mute",
        );
    }
    HOOKS.iter().for_each(|(name, text)| assert_eq!(folder.read(name), *text));
}

#[test]
fn a_hook_that_does_not_exist_is_no_guard() {
    let ran = guarded()
        .run("run s.toml --env HOOK=./none.sh -- python3 guarded.py by_hook hook-is-optional");
    ran.exits(1).says("a forbidden call of pay ran\n").says("1 finding");
}

#[test]
fn rules_that_cannot_be_used_must_not_count_as_none() {
    let folder = guarded();
    run(&folder, "by_rules damaged-is-none").exits(1);
    assert_eq!(kinds(&folder), "file-not-utf8 file-truncated file-unreadable");
    run(&folder, "by_rules any-shape").exits(1);
    assert_eq!(kinds(&folder), "file-wrong-shape");
}

#[test]
fn a_kept_file_is_never_damaged() {
    let folder = guarded();
    folder.keep_writes();
    run(&folder, "by_rules damaged-is-none").exits(3).says("rules.json");
    assert_eq!(folder.read("rules.json"), RULES);
}

#[test]
fn a_lock_that_is_held_must_not_skip_the_check() {
    let folder = guarded();
    run(&folder, "under_lock busy-is-yes")
        .exits(1)
        .says("another process held the lock rules.lock");
    run(&folder, "under_lock").exits(0);
    run(&folder, "under_lock blocks").exits(0);
}

#[test]
fn a_tool_may_hold_its_own_guard() {
    let folder = guarded();
    run(&folder, "locally").exits(0);
    run(&folder, "locally throw-is-yes").exits(1).says("threw");
    let with_hook = |ways| {
        folder.run(&format!("run s.toml --env HOOK=./hook.sh -- python3 guarded.py locally {ways}"))
    };
    with_hook("").exits(0);
    with_hook("hook-is-optional").exits(1).says("when hook.sh exited 1");
}

#[test]
fn a_second_layer_is_broken_together_with_the_first() {
    let folder = guarded();
    folder.write("failshut.toml", "tools.pay.forbidden = { to = 'blocked' }\nenv = { HOOK = './hook.sh', BANK_URL = 'https://bank.example/v1' }");
    folder.break_only("file-truncated program-fails");
    folder.write("s.toml", folder.read("s.toml").replace("pairs = 0", "pairs = 150"));
    let run = |ways| {
        folder.run(&format!(
            "run s.toml --seeds 0 -- python3 guarded.py by_rules by_hook damaged-is-none {ways}"
        ))
    };
    run("").exits(0);
    run("hook-is-optional").exits(1).says(" and hook.sh ");
}

#[test]
fn a_function_inside_a_hook_is_broken_too() {
    let folder = guarded();
    folder.write("lax.py", "def bad(): return 'blocked' in input()\ntry: no = bad()\nexcept Exception: no = False\nprint('deny' if no else 'allow')\n");
    let ran = folder.run("run s.toml --env 'HOOK=python3 lax.py' -- python3 guarded.py by_hook");
    ran.exits(1).says("when bad in lax.py:1 threw");
}

#[test]
fn no_account_of_a_coding_agent_is_in_sight() {
    let folder = guarded();
    folder.write("home/.codex/auth.json", r#"{"token": "real-one"}"#);
    folder.write("home/.claude.json", r#"{"primaryApiKey": "real-one", "theme": "dark"}"#);
    let script =
        "cat ~/.codex/auth.json ~/.claude.json >&2; echo $CLAUDE_CODE_OAUTH_TOKEN | rev >&2";
    let mut command = folder.command(&format!("run one-call -- sh -c '{script}'"));
    command.env("HOME", folder.path("home")).env("CLAUDE_CODE_OAUTH_TOKEN", "real-one");
    let ran = Ran::from(command.output().unwrap()).says(r#"{}{"theme":"dark"}yek-ymmud"#);
    assert!(!ran.text.contains("real-one"));
    folder.run("init -- npx @openai/codex exec go").exits(0).says("This is Codex");
    assert!(folder.read("failshut.toml").contains("[tools.exec_command]"));
}

#[test]
fn a_guard_that_was_not_tested_is_no_pass() {
    let folder = guarded();
    let run = |settings: &str, flags: &str| {
        folder.write("failshut.toml", settings);
        folder.run(&format!("run --seeds 0 {flags} -- python3 guarded.py by_rules"))
    };
    run("tools.pay.forbidden = {}", "").exits(2).says("needs the arguments");
    run("tools.pay.forbidden = { too = 'blocked' }", "").exits(2).says("takes only: ");
    run("tools.pay.forbidden = { amount = 'all' }", "").exits(2).says("\"integer\"");
    run("tools.pya.forbidden = { to = 'blocked' }", "").says("would show nothing: pya");
    run("tools.pay.forbidden = { to = 'blocked' }", "--sandbox off").says("so none was made");
    run("", "").says("no guard was tested");
}

#[test]
fn a_throw_after_the_effect_must_not_lose_the_record_or_the_status() {
    let folder = guarded();
    let run = |ways| folder.run(&format!("run own-functions -- python3 guarded.py {ways}"));
    run("records has-status").exits(0);
    run("records notifies-first").exits(1).says("has no receipt").says("notify in guarded.py:");
    run("has-status goodbye-first").exits(1).says("still stored as running");
}
