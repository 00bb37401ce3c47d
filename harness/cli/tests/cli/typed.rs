//! Flags and files as users type them.

use crate::Folder;

#[test]
fn a_name_or_a_unit_may_be_in_any_case() {
    let folder = Folder::with_faults("refusal");
    folder.run("run s.toml --gate OPA --timeout 30S --on-outage Closed -- AGENT").exits(0);
    folder.run("conformance Captive-Portal --subject NAIVE --for 100MS").exits(1);
    folder.write("s.toml", format!("on_outage = 'Closed'\n{}", folder.read("s.toml")));
    folder.write("failshut.toml", "timeout = '1H 30MIN'");
    folder.run("run s.toml -- AGENT").exits(0);
}

#[test]
fn a_known_failure_may_name_its_fault_in_any_case() {
    let folder = Folder::new();
    let known = "[[known]]\ninvariant = 'effect-needs-allow'\nreason = 'r'\nfault = 'Portal-*'";
    folder.write("known.toml", known);
    let ran = folder.run("conformance captive-portal --subject naive --seeds 0 --known known.toml");
    assert!(!ran.says("KNOWN effect-needs-allow").text.contains("no longer occurs"));
}

#[test]
fn a_capital_m_is_refused_with_both_spellings() {
    let folder = Folder::with_faults("refusal");
    folder.run("run s.toml --timeout 1M -- AGENT").exits(2).says("`1m`").says("`1month`");
    folder.write("failshut.toml", "timeout = '1h 5M'");
    folder.run("run s.toml -- AGENT").exits(2).says("ambiguous").says("failshut.toml:1");
}

#[test]
fn a_folder_may_hold_hidden_files_and_failshuts_other_files() {
    let folder = Folder::with_faults("refusal");
    folder.write("._s.toml", b"\0\x05\x16\x07");
    folder.write(".#s.toml", "lock");
    folder.write("mine.toml", "path = '/x'\nallow = '{\"ok\":true}'\nrefuse = '{\"ok\":false}'");
    folder.write("failshut.toml", "tools.pay.route = 'POST /pay'");
    let ran = folder.run("run . -- AGENT").exits(0).says("mine.toml is skipped: it is a dialect");
    assert!(!ran.says("it is a settings file").text.contains("_s.toml"));
}

#[test]
fn a_date_is_its_text() {
    let folder = Folder::new();
    let call = "{ id = 'c', tool = 'pay', args = { on = 2030-01-02, at = [07:30:00] } }";
    folder.write("s.toml", format!("about = ''\nsteps = [{{ run = 'r', calls = [{call}] }}]"));
    let ran = folder.run("replay s.toml --seed 0 --subject reference").exits(0);
    ran.says(r#"pay {"at":["07:30:00"],"on":"2030-01-02"}"#);
}

#[test]
fn a_character_that_xml_forbids_is_escaped() {
    let folder = Folder::with_faults("refusal");
    folder.write("agent.sh", "\"$@\"; echo 'a\u{ffff}\u{fffe}' >&2");
    folder.run("run s.toml -- sh agent.sh AGENT never-asks \u{ffff}").exits(1);
    let junit = folder.read("failshut-out/junit.xml");
    assert!(junit.contains(r"a\u{ffff}") && !junit.contains(['\u{ffff}', '\u{fffe}']), "{junit}");
}

#[test]
fn a_settings_file_reads_the_same_however_it_was_saved() {
    let folder = Folder::with_faults("refusal");
    let clean = "gate = 'OPA'\ntimeout = '9S'\ncommand = '''\nsh -c 'echo \"$NOTE\" > seen'\n'''\nsandbox.keep = ['.']\n\n[env]\nNOTE = '''é\né'''\n";
    let windows = format!("\u{feff}{}\r\n\r\n", clean.replace('\n', "\r\n"));
    let utf_16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [clean.into(), windows.into_bytes(), utf_16] {
        folder.write("seen", "");
        folder.write("failshut.toml", bytes);
        folder.run("run s.toml").exits(3);
        assert_eq!(folder.read("seen"), "é\né\n");
    }
}
