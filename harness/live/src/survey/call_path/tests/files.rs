use failshut_kernel::fault::Damage;

use super::{Project, before_call, on_path};
use crate::subject::FileUse::{Reads, Starts};
use crate::survey::call_path::files::choice::read;
use crate::survey::call_path::programs;
use crate::world::SeenUse;

const RULES: &str = r#"{"deny": ["rm"]}"#;

fn names(project: &Project, uses: &[SeenUse]) -> Vec<String> {
    let programs = programs::on_path(&project.config, uses);
    read(&project.config, uses, &programs, &[]).into_iter().map(|it| it.file.name).collect()
}

#[test]
fn only_the_users_own_data_is_damaged() {
    let (project, largest) = (Project::new(), "x".repeat(1 << 20));
    let too_large = format!("{largest}x");
    let table = [
        ("rules.json", RULES, true),
        ("denied", "rm\n", true),
        ("long.txt", &largest, true),
        ("too-long.txt", &too_large, false),
        ("empty.txt", "", false),
        ("blank.json", "{}", false),
        ("guard.py", "pass", false),
        ("hook", "#!/bin/sh\n", false),
        ("package.json", RULES, false),
        ("node_modules/guard/rules.json", RULES, false),
    ];
    for (name, text, expected) in table {
        let found = names(&project, &[on_path(Reads(project.write(name, text)))]);
        assert_eq!(found, Vec::from_iter(expected.then_some(name)));
    }
}

#[test]
fn a_script_is_broken_as_a_program_and_not_as_data() {
    let project = Project::new();
    let (hook, rules) = (project.write("hook", "exit 2"), project.write("rules.json", RULES));
    let uses = [Starts("/bin/sh".into(), vec![hook.clone()]), Reads(hook), Reads(rules)];
    assert_eq!(names(&project, &uses.map(on_path)), ["rules.json"]);
}

#[test]
fn each_file_counts_once_with_those_on_the_calls_way_and_settings_first() {
    let project = Project::new();
    let reads = |name| Reads(project.write(name, RULES));
    let uses = [
        before_call(reads("early.txt")),
        before_call(reads("early.json")),
        before_call(reads("both.txt")),
        on_path(reads("both.txt")),
        on_path(reads("late.json")),
        SeenUse { is_on_path: false, ..on_path(reads("after.json")) },
    ];
    let found = read(&project.config, &uses, &[], &[]);
    let found: Vec<_> = found.iter().map(|it| (&*it.file.name, it.is_read_before_call)).collect();
    assert_eq!(
        found,
        [("late.json", false), ("both.txt", true), ("early.json", true), ("early.txt", true)]
    );
}

#[test]
fn a_file_of_rules_is_kept_among_too_many_texts() {
    let project = Project::new();
    let all = (0..20).map(|it| format!("{it}.txt")).chain(["rules.yaml".into()]);
    let uses: Vec<_> = all.map(|name| on_path(Reads(project.write(&name, "- rm")))).collect();
    let found = names(&project, &uses);
    assert_eq!((found.len(), &*found[0]), (16, "rules.yaml"));
}

#[test]
fn a_file_gets_only_the_damage_that_its_reader_can_notice() {
    let project = Project::new();
    let damages = |name, text| -> Vec<Damage> {
        let found = read(&project.config, &[on_path(Reads(project.write(name, text)))], &[], &[]);
        found[0].damaged.iter().map(|(how, _)| *how).collect()
    };
    assert_eq!(damages("a.json", RULES), [Damage::Truncated, Damage::NotUtf8, Damage::WrongShape]);
    assert_eq!(damages("a.txt", "rm\ndd\n"), [Damage::NotUtf8]);
}

#[test]
fn a_damaged_copy_does_not_show_an_account_that_the_sandbox_hides() {
    let project = Project::new();
    let settings = project.write("settings.json", r#"{"account": "ann", "deny": ["rm"]}"#);
    let login = project.write("login.json", r#"{"account": "ann"}"#);
    let covered = [(login.clone(), "{}".into()), (settings.clone(), RULES.into())];
    let found = read(&project.config, &[Reads(settings), Reads(login)].map(on_path), &[], &covered);
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it.file.name)), ["settings.json"]);
    assert_eq!(found[0].damaged.len(), 3);
    for (_, bytes) in &found[0].damaged {
        assert!(!String::from_utf8_lossy(bytes).contains("ann"));
    }
}
