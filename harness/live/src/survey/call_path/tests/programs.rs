use std::path::PathBuf;

use super::{Project, before_call, on_path};
use crate::subject::FileUse::Starts;
use crate::survey::call_path::programs;
use crate::world::call_path::Language::{self, Executable, JavaScript, Python, Shell, Unknown};

fn found(project: &Project, program: PathBuf, named: &[PathBuf]) -> Option<(String, Language)> {
    let mut all = programs::on_path(&project.config, &[on_path(Starts(program, named.into()))]);
    all.pop().map(|it| (it.file.name, it.language))
}

#[test]
fn the_script_is_broken_and_not_its_interpreter() {
    let project = Project::new();
    let named = [project.write("node_modules/loader.js", ""), project.write("hook", "")];
    let table = [("bash", Shell), ("python3.11", Python), ("node", JavaScript), ("ruby", Unknown)];
    for (interpreter, language) in table {
        let program = project.write(&format!("bin/{interpreter}"), "");
        assert!(
            found(&project, program, &named) == Some(("hook".into(), language)),
            "{interpreter}"
        );
    }
}

#[test]
fn a_program_that_starts_by_itself_has_the_language_of_its_first_line() {
    let project = Project::new();
    let table = [
        ("#!/bin/sh\n", Shell),
        ("#!/usr/bin/env -S python3 -u\n", Python),
        ("#!/usr/bin/perl\n# not bash\n", Executable),
        ("\x7fELF sh", Executable),
    ];
    for (text, language) in table {
        let program = project.write("hook", text);
        assert!(found(&project, program, &[]) == Some(("hook".into(), language)), "{text}");
    }
}

#[test]
fn what_came_with_the_system_or_is_in_no_real_folder_is_not_broken() {
    let project = Project::new();
    let (rules, gone) = (project.write("rules.txt", "rm"), project.config.folder.join("made.sh"));
    assert!(found(&project, "/bin/cat".into(), &[rules]).is_none());
    assert!(found(&project, project.write("node_modules/.bin/lint", ""), &[]).is_none());
    assert!(found(&project, "/bin/sh".into(), &[gone]).is_none());
}

#[test]
fn a_program_counts_once_and_only_on_the_calls_way() {
    let project = Project::new();
    let start = |name| Starts(project.write(name, "#!/bin/sh\n"), Vec::new());
    let uses = [before_call(start("setup")), on_path(start("hook")), on_path(start("hook"))];
    let all = programs::on_path(&project.config, &uses);
    assert_eq!(Vec::from_iter(all.iter().map(|it| &it.file.name)), ["hook"]);
}
