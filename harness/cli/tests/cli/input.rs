//! Bad input, and files as people save them.

use crate::Folder;

const SCENARIO: &str = "about = \"Café.\"\nfaults = [\"portal-html\"]\n\n[[steps]]\nrun = \"r\"\ncalls = [{ id = \"c\", tool = \"pay\" }]\n";

#[test]
fn a_mistake_in_a_scenario_exits_2_and_names_its_place_and_its_cure() {
    let folder = Folder::new();
    let check = |from: &str, to: &str, parts: &[&str]| {
        folder.write("s.toml", SCENARIO.replacen(from, to, 1));
        parts.iter().fold(folder.run("conformance s.toml").exits(2), |ran, part| ran.says(part));
    };
    check(
        "faults",
        "on_outgae = 'open'\nfaults",
        &["unknown key `on_outgae`", "s.toml:2:1", "did you mean `on_outage`?"],
    );
    check(
        "faults",
        "on_outage = 'opne'\nfaults",
        &["unknown value `opne`", "did you mean `open`?"],
    );
    check("tool =", "tol =", &["s.toml:6:", "did you mean `tool`?"]);
    check(
        "portal-html",
        "portal-htm",
        &["unknown fault `portal-htm`", "did you mean `portal-html`?"],
    );
    check("faults", "reach = ['run-end']\nfaults", &["did you mean `run-ends`?"]);
    check(
        "faults",
        "settings.paralel = true\nfaults",
        &["unknown key `paralel`", "did you mean `parallel`?"],
    );
    check("faults", "gate = 'opaa'\nfaults", &["unknown dialect `opaa`"]);
    check("faults", "format = 2\nfaults", &["reads format 1, not 2"]);
    check("faults", "tools.pya.cap = 1\nfaults", &["unknown tool `pya`"]);
    check("\"pay\"", "\"pay\", expect.guard = 'pend'", &["`guard` cannot answer `pend`"]);
    check("\"pay\"", "\"pay\", after.edit.guard = 'deny'", &["unknown step `edit`"]);
    check("\"c\"", "\"r\"", &["two runs or calls have the id `r`"]);
    check("run =", "heal = true\nrun =", &["step 1 needs exactly one of"]);
    check("about = \"Café.\"", "", &["missing key `about`"]);
    check("[[steps]]", "[[steps", &["s.toml:4:"]);
}

#[test]
fn bad_arguments_exit_2_and_name_the_cause() {
    let folder = Folder::new();
    folder.write("empty/notes.txt", "");
    folder.write("big.toml", vec![b'#'; 2 << 20]);
    folder.write("latin.toml", b"\nabout = \"caf\xe9\"");
    folder.write("same.toml", "path = '/x'\nallow = '{}'\nrefuse = '{}'");
    folder.write("known.toml", "[[known]]\ninvariant = 'run-ends'\nreason = ''");
    for (line, cause) in [
        ("conformance relya", "unknown scenario `relya`: did you mean `relay`?"),
        ("conformance gone.toml", "cannot read gone.toml"),
        ("conformance empty", "holds no .toml file"),
        ("conformance big.toml", "over the limit of 1 MiB"),
        ("conformance latin.toml", "latin.toml:2 is not UTF-8"),
        ("conformance relay relay", "two scenarios are called `relay`"),
        ("conformance --known known.toml", "needs a reason"),
        ("conformance --out big.toml", "cannot write to big.toml"),
        ("replay relay", "add --seed N"),
        ("conformance one-call", "`one-call` is for `failshut run`"),
        ("run relay -- AGENT", "`relay` is for `failshut conformance`"),
        ("run", "no command to test"),
        ("run -- no-such-program", "cannot start `no-such-program`"),
        ("run --gate same.toml -- AGENT", "no field of `allow` tells it from `refuse`"),
        ("run --env URL={gaet} -- AGENT", "unknown placeholder {gaet}"),
        ("explain run-end", "did you mean `run-ends`?"),
    ] {
        folder.run(line).exits(2).says(cause);
    }
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let folder = Folder::new();
    let windows = format!("\u{feff}{}", SCENARIO.replace('\n', "\r\n"));
    let variants = [
        SCENARIO.into(),
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        SCENARIO.replace(" = ", "\t=").trim_end().into(),
    ];
    let digests = variants.map(|bytes: Vec<u8>| {
        folder.write("mes scénarios/s.toml", bytes);
        folder.run("conformance 'mes scénarios' --seeds 5").exits(0);
        folder.report("failshut-out")["digest"].clone()
    });
    assert!(digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_lost_is_an_error_but_a_reader_that_has_gone_is_none() {
    let folder = Folder::new();
    let full = std::fs::File::create("/dev/full").unwrap();
    let ran = crate::Ran::from(folder.command("list").stdout(full).output().unwrap());
    ran.exits(2).says("cannot write to standard output");
    let (_, closed) = std::io::pipe().unwrap();
    crate::Ran::from(folder.command("completions bash").stdout(closed).output().unwrap()).exits(0);
}
