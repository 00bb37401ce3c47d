//! `mutants`, on a small shell project.

use crate::Folder;

const CODE: &str = "limit=10\nname=ok\n# note\n# note\n";
const CHECK: &str = r#". ./code.sh
[ "$name" = crash ] && { echo "FAIL limit"; kill -9 $$; }
[ "$name" = slow ] && sleep 600
[ "$name" = ok ] || { echo "FAIL name"; exit 1; }
[ "$limit" = 10 ] || { echo "FAIL limit is $limit"; exit 1; }
"#;

fn project(mutants: &[(&str, &str, &str)]) -> Folder {
    let folder = Folder::new();
    folder.write("src/code.sh", CODE);
    folder.write("src/check.sh", CHECK);
    let mut table = "build = ['sh', '-n', 'code.sh']\ncheck = ['sh', 'check.sh']\ntimeout = '3s'\nkilled_when = 'FAIL {by}( is (?<found>.*))?'\n".to_string();
    for (name, find, replace) in mutants {
        table += &format!(
            "[[mutants]]\nname = '{name}'\nby = 'limit'\nedits = [{{ file = 'code.sh', find = '{find}', replace = '{replace}' }}]\n"
        );
    }
    folder.write("src/table.toml", table);
    folder
}

#[test]
fn only_a_failure_for_the_named_reason_is_a_kill() {
    let folder = project(&[
        ("wider|<b>", "=10", "=11"),
        ("harmless", "limit=10", "limit=10 other=1"),
        ("other-reason", "=ok", "=odd"),
        ("crash", "=ok", "=crash"),
        ("slow", "=ok", "=slow"),
        ("syntax", "=10", "=(("),
    ]);
    let ran = folder
        .run("mutants src/table.toml")
        .exits(1)
        .says("| wider&#124;&#60;b&#62; | limit | killed | 11 |")
        .says("1 of 6 killed");
    let ran = ran
        .says("| harmless | limit | **survived**")
        .says("| other-reason | limit | **failed for another");
    ran.says("| crash | limit | **failed for another")
        .says("| slow | limit | **timed out")
        .says("| syntax | limit | **invalid");
    assert_eq!(folder.read("src/code.sh"), CODE);
    folder.run("mutants src/table.toml --only wider --scratch kept").exits(0);
    folder.run("mutants src/table.toml --only wider --only syntax --scratch kept").exits(3);
    folder
        .run("mutants src/table.toml --scratch src")
        .exits(2)
        .says("neither empty nor an earlier copy");
}

#[test]
fn a_bad_anchor_is_refused_and_a_red_baseline_is_inconclusive() {
    project(&[("m", "absent", "x")])
        .run("mutants src/table.toml")
        .exits(2)
        .says("matches nowhere in code.sh");
    project(&[("m", "# note", "x")])
        .run("mutants src/table.toml")
        .exits(2)
        .says("matches more than once");
    let folder = project(&[("m", "=ok", "=odd")]);
    folder.write(
        "src/escape.toml",
        folder.read("src/table.toml").replace("file = '", "file = '../src/"),
    );
    folder.run("mutants src/escape.toml").exits(2).says("not a plain path");
    folder.write("src/code.sh", CODE.replace("10", "9"));
    folder
        .run("mutants src/table.toml")
        .exits(3)
        .says("the baseline is not green")
        .says("FAIL limit is 9");
}

#[test]
fn a_path_may_begin_with_a_dot_and_the_users_own_table_is_kept() {
    let folder = project(&[("wider", "=10", "=11")]);
    let table = folder.read("src/table.toml").replace("file = '", "file = './");
    folder.write("src/table.toml", table);
    folder.run("mutants src/table.toml").exits(0);
    folder.run("mutants src/gone.toml").exits(2);
    assert!(!folder.path("failshut-out/mutants.json").exists());
    folder.write("failshut-out/mutants.md", "mine");
    folder.run("mutants src/table.toml").exits(2).says("not written by failshut");
}
