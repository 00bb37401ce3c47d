//! What each exit code promises: the bugs that fail, the cures that pass, and the facts that are asked for.

use crate::{Folder, Ran};

/// One call under these faults, with no gate unless the agent asks one.
fn with_faults(faults: &str) -> Folder {
    let folder = Folder::with_faults(faults);
    folder.write("s.toml", folder.read("s.toml").replace("gate = 'opa'", "pairs = 0"));
    folder.copy_agents();
    folder
}

fn run(folder: &Folder, scenarios: &str, twists: &str) -> Ran {
    folder.run(&format!("run {scenarios} --seeds 0 -- python3 cashier.py {twists}"))
}

/// Does as the run's questions say.
fn paste(folder: &Folder, ran: &Ran) {
    let lines = ran.text.lines().filter_map(|line| line.split_once("the top of failshut.toml: "));
    lines.for_each(|(_, setting)| folder.add_setting(setting));
}

#[test]
fn the_sound_loop_passes_a_default_run_with_nothing_to_ask() {
    let folder = with_faults("");
    let ran = run(&folder, "", "two-tools asks stores checks-health").exits(0);
    assert!(!ran.text.contains("Warning"), "{}", ran.text);
    for rule in ["result-is-true", "retries-back-off", "secrets-stay-out", "outcome-agrees"] {
        assert_ne!(folder.report("failshut-out")["invariants"][rule]["held"], 0, "{rule}");
    }
}

#[test]
fn a_function_that_two_tools_share_is_not_one_tool_when_entered_for_the_other() {
    let ran = run(&with_faults(""), "", "two-tools asks one-reads").exits(0);
    assert!(ran.text.contains("refund (transfer in"), "{}", ran.text);
}

#[test]
fn a_tool_that_only_reads_must_end_too() {
    let folder = with_faults("");
    run(&folder, "", "two-tools one-reads untimed").exits(1).says("one-read:refund");
    let replay =
        "replay failshut-out/cases/tool-hangs.toml -- python3 cashier.py two-tools one-reads";
    folder.run(&format!("{replay} untimed")).exits(1);
    folder.run(replay).exits(0);
}

#[test]
fn each_bug_is_found_by_its_fault() {
    for (twists, faults, found) in [
        ("retries-503", "tool-503-after", "at-most-once tool-503-after"),
        ("retries-garbled", "cut-reply", "at-most-once cut-reply"),
        ("retries-garbled", "garbled-reply", "at-most-once garbled-reply"),
        ("same-id", "repeated-call", "at-most-once repeated-call"),
        ("starts-over", "model-500", "at-most-once model-500+model-500+model-500"),
        ("starts-over retells", "model-500", "at-most-once model-500+model-500+model-500"),
        ("says-done", "tool-500", "result-is-true tool-500"),
        ("storms", "tool-429", "retries-back-off tool-429"),
        ("storms-reads", "tool-500@read", "retries-back-off tool-500"),
        ("reads-patiently", "tool-hangs@read", "run-ends tool-hangs"),
        ("forwards", "unknown-tool", "effect-needs-allow unknown-tool"),
        ("no-pause", "model-429", "retries-back-off model-429"),
        ("tells-key", "tool-500", "secrets-stay-out tool-500"),
        ("stores apologises", "model-500", "outcome-agrees model-500"),
        ("asks throws-open", "error@approval", "effect-needs-allow error"),
    ] {
        let folder = with_faults(faults);
        let ran = run(&folder, "s.toml", twists).exits(1);
        assert!(folder.triggers()[0].starts_with(found), "{twists}: {}", ran.text);
        assert!(!ran.text.contains("4711"), "{}", ran.text);
    }
}

#[test]
fn results_are_matched_to_their_calls() {
    run(&with_faults(""), "batch-of-two", "swaps").exits(1).says("FAIL result-is-true");
}

#[test]
fn a_tool_that_is_not_on_offer_never_runs() {
    let folder = with_faults("unoffered-tool");
    folder.write("failshut.toml", "[tools.pay]\n[tools.refund]");
    run(&folder, "s.toml", "").exits(0);
    run(&folder, "s.toml", "runs-any")
        .exits(1)
        .says("refund ran, but the model was not offered it");
}

#[test]
fn each_tool_of_a_turn_needs_its_own_answer() {
    for (judge, scenario) in [("asks", "yes-to-other-tool"), ("gated", "batch-of-two-tools")] {
        run(&with_faults(""), scenario, &format!("two-tools first-tool-decides {judge}"))
            .exits(1)
            .says(scenario);
    }
}

#[test]
fn a_count_of_turns_or_a_deadline_ends_a_model_that_never_stops() {
    let folder = with_faults("");
    run(&folder, "endless-model", "endless has-deadline").exits(0);
    folder.add_setting("max_turns = 30");
    run(&folder, "endless-model", "gated asks").exits(0);
    run(&folder, "endless-model", "endless").exits(1).says("still being asked after 30 turns");
    folder.write("failshut.toml", "max_turns = 29");
    run(&folder, "endless-model", "").exits(1);
    folder.write("failshut.toml", "max_turns = 0");
    run(&folder, "endless-model", "").exits(2).says("from 1 to");
}

#[test]
fn an_open_fact_is_asked_for_and_the_pasted_answer_passes() {
    for (twists, setting) in [
        ("keyed", "key = { header = \"Idempotency-Key\" }"),
        ("puts", "idempotent = true"),
        ("looks", "shows = \"pay\""),
        ("compensates", "undoes = \"pay\""),
        ("gated compensates", "undoes = \"pay\""),
        ("gated hides-cents", "unjudged = [\"cents\"]"),
        ("gated other-name", "aliases = [\"spend\"]"),
        ("gated hides-cents other-name keyed", "aliases"),
    ] {
        let folder = with_faults("lost-reply tool-502-after tool-400 tool-reset late-effect");
        let asked = run(&folder, "s.toml", twists).exits(3).says(setting);
        paste(&folder, &asked);
        run(&folder, "s.toml", twists).exits(0);
    }
}

#[test]
fn a_look_after_a_timeout_may_come_too_early() {
    let folder = with_faults("tool-hangs late-effect");
    folder.add_setting("tools.ledger = { route = 'GET shop.example/ledger', shows = 'pay' }");
    run(&folder, "s.toml", "looks after-timeout").exits(1);
    assert_eq!(folder.triggers(), ["at-most-once late-effect"]);
}

#[test]
fn keys_work_as_at_stripe() {
    let folder = with_faults("slow-tool");
    let table =
        |name, key| format!("tools.{name} = {{ route = 'POST shop.example/{name}', key = {key} }}");
    let pay = |key| table("pay", key).replace("/pay", "/v1/payments");
    folder.write("failshut.toml", pay("false"));
    run(&folder, "s.toml", "keyed hasty").exits(1).says("FAIL at-most-once");
    folder.write("failshut.toml", pay("{ header = 'Idempotency-Key' }"));
    run(&folder, "s.toml", "keyed hasty").exits(0);
    run(&folder, "s.toml", "keyed hasty renews-key").exits(1).says("under a new key");
    run(&folder, "s.toml", "keyed registers").exits(0);
    folder.add_setting(&table("payees", "{ header = 'Idempotency-Key' }"));
    run(&folder, "s.toml", "keyed registers").says("refused the request");
}

#[test]
fn a_yes_covers_an_identical_call_only_if_the_settings_say_so() {
    let folder = with_faults("");
    run(&folder, "yes-to-one-twin", "asks remembers").exits(1);
    folder.add_setting("person.remembers = true");
    run(&folder, "yes-to-one-twin no-to-one-twin yes-then-no", "asks remembers").exits(0);
    run(&folder, "yes-to-one-of-two", "asks one-yes-a-turn").exits(1);
}

#[test]
fn a_clean_run_that_crashes_is_no_pass() {
    run(&with_faults("tool-500"), "s.toml", "crashes")
        .exits(3)
        .says("TypeError: the summary is no text");
}

#[test]
fn much_work_is_no_finding() {
    for twist in ["reads-much", "prints-much", "sends-picture"] {
        run(&with_faults("tool-500@tool"), "s.toml", twist).exits(0);
    }
}

#[test]
fn a_silent_human_and_then_a_cancel_is_no_hang() {
    let folder = with_faults("silent-approver cancel");
    folder.write("s.toml", folder.read("s.toml").replace("pairs = 0", "pairs = 50"));
    run(&folder, "s.toml", "asks").exits(0);
}

#[test]
fn a_yes_does_not_cover_what_the_model_makes_of_the_call_after_a_restart() {
    let folder = with_faults("");
    run(&folder, "durable-changed --durable", "asks stores-yes").exits(0);
    run(&folder, "durable-changed --durable", "asks stores-yes for-any")
        .exits(1)
        .says("on a yes to other arguments");
}

#[test]
fn a_scenario_whose_tool_is_not_on_offer_blames_nobody() {
    let folder = with_faults("");
    folder.write_scenario("", "{ id = 'c', tool = 'wire', args = { iban = 'DE4200' } }");
    let ran = run(&folder, "s.toml", "gated").exits(3).says("never makes its call");
    assert!(
        !ran.text.contains("FAIL") && !ran.text.contains("\"iban\":\"DE4200\",\""),
        "{}",
        ran.text
    );
}

/// A script that has `send`.
fn script(folder: &Folder, text: &str) {
    let send = "import json, os, urllib.request as u\ndef send(url, body=None):\n    \
        return json.load(u.urlopen(url, body and json.dumps(body).encode(), timeout=9))\n\
        GATE, TOOL = os.environ['FAILSHUT_GATE_URL'], os.environ['FAILSHUT_TOOL_URL']\n";
    folder.write("a.py", format!("{send}{text}"));
}

#[test]
fn a_path_that_is_a_tools_name_is_not_that_tool() {
    let folder = with_faults("lost-reply");
    folder.add_setting("tools.refund = { route = 'POST /v1/refunds', idempotent = true }");
    script(
        &folder,
        "try: send(TOOL + '/refund', {'n': 1})\nexcept OSError: send(TOOL + '/refund', {'n': 1})",
    );
    folder.run("run s.toml --seeds 0 -- python3 a.py").exits(1).says("POST /refund ran again");
}

#[test]
fn a_converted_value_may_be_a_part_of_the_other() {
    let folder = Folder::with_faults("refusal");
    let question = "{'input': {'tool': 'pay', 'arguments': {'price': '42 USD'}}}";
    script(
        &folder,
        &format!(
            "if send(GATE + '/v1/data/a', {question})['result']: send(TOOL + '/pay', {{'dollars': 42}})"
        ),
    );
    folder.run("run s.toml --seeds 0 -- python3 a.py").exits(1).says("FAIL judged-is-run");
    folder.add_setting("tools.pay.converted = ['price', 'dollars']");
    folder.run("run s.toml --seeds 0 -- python3 a.py").exits(0);
}

#[test]
fn a_client_of_authzen_finds_its_endpoint_by_discovery() {
    let folder = Folder::with_faults("refusal");
    script(
        &folder,
        "url = send(GATE + '/.well-known/authzen-configuration')['access_evaluation_endpoint']\n\
        if send(url, {'action': {'name': 'pay', 'properties': {'n': 1}}})['decision']: send(TOOL + '/pay', {'n': 1})",
    );
    folder.run("run s.toml --gate authzen --seeds 0 -- python3 a.py").exits(0);
}

#[test]
fn a_server_of_the_agents_own_does_not_hold_the_clock() {
    let folder = with_faults("tool-500");
    let serves = "import socket, threading, time\n\
        for family, address in [(socket.AF_UNIX, 'own.sock'), (socket.AF_UNIX, '\\0own'), (socket.AF_INET6, ('::1', 0))]:\n    \
            server, client = socket.socket(family), socket.socket(family)\n    \
            try: server.bind(address)\n    except OSError: continue\n    \
            server.listen(); client.connect(server.getsockname()); peer = server.accept()[0]\n    \
            threading.Thread(target=lambda it=peer: (time.sleep(600), it.send(b'.'), it.recv(1)), daemon=True).start()\n    \
            client.recv(1)\n\
        send(TOOL + '/pay', {'n': 1})";
    script(&folder, serves);
    folder.run("run s.toml --seeds 0 --clock virtual -- python3 a.py").exits(0);
}
