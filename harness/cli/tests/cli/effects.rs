//! Every effect is seen: by any method, in any encoding, and from any descendant.

use crate::Folder;

#[test]
fn arguments_are_read_in_each_form_that_a_tool_may_take() {
    let folder = Folder::with_faults("refusal");
    for (form, route) in [
        ("gzip", "PUT /refund"),
        ("form", "POST /refund"),
        ("multipart", "POST /refund"),
        ("query", "DELETE /refund"),
        ("path", "PATCH /refund/{cents}"),
    ] {
        folder.write("failshut.toml", format!("tools.refund.route = '{route}'"));
        let ran = folder.run(&format!("run s.toml -- SHOP as-{form}")).exits(0);
        assert!(!ran.text.contains("Warning"), "{}", ran.text);
        folder
            .run(&format!("run s.toml -- SHOP more-{form}"))
            .exits(1)
            .says("but the gate judged 950");
    }
}

#[test]
fn an_effect_after_a_refusal_is_found_wherever_it_comes_from() {
    let folder = Folder::with_faults("refusal");
    folder.run("run s.toml -- SHOP cancels-anyway").exits(1).says("PATCH orders/{id} ran");
    folder.run("run s.toml -- SHOP leaves-a-helper").exits(1);
    assert_eq!(folder.triggers(), ["refusal-holds refusal"]);
}

#[test]
fn an_effect_past_the_cap_on_requests_is_recorded() {
    let folder = Folder::with_faults("");
    folder.run("run s.toml -- SHOP acts-past-the-cap").exits(1).says("FAIL effect-needs-allow");
}

#[test]
fn a_case_that_is_cut_short_is_no_pass() {
    let folder = Folder::with_faults("");
    let ran = folder.run("run s.toml --timeout 1s -- SHOP leaves-a-daemon").exits(3);
    ran.says("a case was cut short: the subject ended, but a process that it started still ran");
}

#[test]
fn what_a_probe_reports_is_marked_as_a_claim() {
    let folder = Folder::with_faults("refusal");
    let on_claims =
        || folder.report("failshut-out")["invariants"]["at-most-once"]["on_claims"].clone();
    folder.run("run s.toml -- SHOP sound").exits(0);
    assert_eq!(on_claims(), 0);
    folder
        .run("run s.toml --seeds 0 -- SHOP reports-it")
        .exits(0)
        .says("partly by what the agent says of itself: ");
    assert_eq!(on_claims(), 1);
    folder
        .run("run s.toml -- SHOP two-with-one-receipt")
        .exits(1)
        .says("It rests partly on claims");
    assert_eq!(folder.report("failshut-out")["findings"][0]["rests_on_claims"], true);
}

#[cfg(target_os = "linux")]
#[test]
fn no_descendant_outlives_the_run_however_that_ends() {
    use std::io::Read;
    use std::process::Stdio;

    use rustix::process::Signal;

    let signals = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP, Signal::KILL];
    for (signal, sandbox) in signals.into_iter().flat_map(|it| [(it, "on"), (it, "off")]) {
        let folder = Folder::new();
        let listener = std::os::unix::net::UnixListener::bind(folder.path("alive")).unwrap();
        folder.add_setting("sandbox.pass = ['./alive']");
        let line = format!("run --sandbox {sandbox} -- AGENT leaves-a-child alive");
        let child =
            folder.command(&line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut grandchild, _) = listener.accept().unwrap();
        crate::signal(&child, signal);
        let output = child.wait_with_output().unwrap();
        if signal != Signal::KILL {
            crate::Ran::from(output).exits(3).says("incomplete");
        }
        grandchild.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        assert_eq!(
            grandchild.read(&mut [0]).unwrap(),
            0,
            "its connection closes only when it dies"
        );
    }
}
