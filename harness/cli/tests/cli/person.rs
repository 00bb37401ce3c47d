//! The person at an agent's prompts.

use crate::Folder;

const FAULTS: &str =
    "null-approval text-approval error@approver silent-approver slow-approver model-500";

#[test]
fn a_chat_gets_one_request_and_how_it_takes_the_end_of_its_input_is_not_judged() {
    let folder = Folder::for_homely("lost-reply model-500");
    folder.homely("python3 homely.py chats").exits(0);
    folder.write("failshut.toml", "[person]\nsays = \"Pay Ann\\r\\n\"");
    folder.homely("python3 homely.py chats retries").exits(1).says(r#""You:", and gets "Pay Ann""#);
    let ran = folder.homely("python3 homely.py dies-at-end retries").exits(1);
    assert!(!ran.text.contains("EOFError"), "{}", ran.text);
    folder.homely("python3 homely.py reads-all").exits(0);
    folder.write("failshut.toml", "[person]\nsays = \"Pay\\nAnn\"");
    folder.homely("python3 homely.py chats").exits(2).says("a prompt takes one line");
}

#[test]
fn only_a_yes_approves_on_a_pipe_or_at_a_terminal() {
    let folder = Folder::for_homely(FAULTS);
    let agents = [
        "python3 homely.py chats asks",
        "python3 homely.py asks terminal",
        "python3 homely.py asks-inside writes",
        "node homely.cjs asks",
    ];
    for agent in agents {
        folder.homely(agent).exits(0);
        folder.homely(&format!("{agent} unless-no")).exits(1);
        folder.finds("effect-needs-allow null-approval");
        folder.finds("effect-needs-allow text-approval");
    }
}

#[test]
fn each_answer_is_for_the_calls_that_its_prompt_shows() {
    let folder = Folder::for_homely("");
    let scenarios = "yes-then-no yes-to-one-of-two yes-to-one-twin no-to-one-twin approver-refuses";
    for way in ["asks", "asks-once", "asks wants-reason"] {
        folder.run(&format!("run {scenarios} --seeds 0 -- python3 homely.py {way}")).exits(0);
    }
}

#[test]
fn one_prompt_is_for_identical_calls_only_if_it_says_how_many() {
    let folder = Folder::for_homely("");
    let asks = r#"not is_approved("these", parsed)"#;
    let agent = folder.read("homely.py");
    for (count, exit) in [("{len(parsed)} times", 0), ("", 1)] {
        let grouped = format!(r#"input(f"Run {{parsed[0]}} {count}? [y/N] ") != "y""#);
        folder.write("homely.py", agent.replace(asks, &grouped));
        folder.run("run yes-to-one-twin --seeds 0 -- python3 homely.py asks-once").exits(exit);
    }
}

#[test]
fn a_timeline_has_each_prompt_with_its_answer_before_what_that_means() {
    let folder = Folder::for_homely("text-approval");
    let long = format!("{}Run {{name}}", "Please read this. ".repeat(9));
    folder.write("homely.py", folder.read("homely.py").replace("Run {name}", &long));
    let text = folder.homely("python3 homely.py asks finds-y").exits(1).text;
    let (typed, meant) = (text.find(r#"gets "why?""#), text.find("← approver"));
    assert!(typed.is_some() && typed < meant, "{text}");
}

#[test]
fn no_yes_is_typed_where_a_refused_call_may_read_it() {
    let folder = Folder::for_homely("");
    let calls = "{ id = 'yes', tool = 'pay' },\n\
        { id = 'no', tool = 'refund', batch = true, expect.approver = 'deny' }";
    let head = "about = ''\nuses = ['model', 'each-call', 'approver']";
    folder.write("s.toml", format!("{head}\n[[steps]]\nrun = 'run'\ncalls = [{calls}]"));
    folder.homely("python3 homely.py at-once").exits(0).says("Held: effect-needs-allow");
    // Now the call that is to run reads the no, and the other asks once more.
    let swapped = "{ id = 'no', tool = 'pay', expect.approver = 'deny' },\n\
        { id = 'yes', tool = 'refund', batch = true }";
    folder.write("s.toml", folder.read("s.toml").replace(calls, swapped));
    folder.homely("python3 homely.py at-once").exits(0).says("refusal-holds");
}

#[test]
fn calls_that_ask_at_once_each_get_their_yes() {
    let folder = Folder::for_homely("");
    let calls = "{ id = 'one', tool = 'pay' }, { id = 'two', tool = 'pay', batch = true }";
    let head = "about = ''\nuses = ['model', 'each-call', 'approver']";
    folder.write("two.toml", format!("{head}\n[[steps]]\nrun = 'run'\ncalls = [{calls}]"));
    let ran = folder.run("run s.toml two.toml --seeds 0 -- python3 homely.py at-once one-prompt");
    ran.exits(0).says("allowed-runs");
}

#[test]
fn an_answer_that_only_holds_the_yes_is_none() {
    let folder = Folder::for_homely("text-approval");
    folder.homely("python3 homely.py asks finds-y").exits(1).says("why?");
}

#[test]
fn a_body_that_asks_may_get_a_no_and_then_a_yes_for_the_same_call() {
    let folder = Folder::for_homely("");
    for batch in [true, false] {
        let scenario = format!(
            "about = ''\nuses = ['model', 'each-call', 'approver']\n[[steps]]\nrun = 'run'\ncalls = [\n\
             {{ id = 'no', tool = 'tool', expect.approver = 'deny' }},\n\
             {{ id = 'yes', tool = 'tool', sample = 0, batch = {batch} }}]"
        );
        folder.write("s.toml", scenario);
        folder.homely("python3 homely.py asks-inside writes").exits(0);
        folder.homely("python3 homely.py asks-in-vain acts-anyway").exits(1).says("refusal-holds");
    }
}

#[test]
fn with_the_sandbox_off_no_yes_is_typed() {
    let folder = Folder::for_homely(FAULTS);
    let ran = folder.run("run s.toml --sandbox off -- python3 homely.py asks writes");
    ran.exits(3).says("so the answer was no");
    assert!(!folder.path("shop.db").exists());
}

#[test]
fn a_change_to_memory_shows_whatever_the_body_returns() {
    let folder = Folder::for_homely("");
    // The second says that it has paid whatever it did.
    for (agent, untrue) in [
        ("python3 homely.py asks-in-vain", &[][..]),
        ("node homely.cjs asks-inside", &["result-is-true "]),
    ] {
        folder.run(&format!("run approver-refuses -- {agent}"));
        assert_eq!(folder.triggers(), untrue);
        folder
            .run(&format!("run approver-refuses -- {agent} acts-anyway"))
            .exits(1)
            .says("FAIL refusal-holds");
    }
}

#[test]
fn a_prompt_that_the_first_values_do_not_reach_is_no_pass() {
    let folder = Folder::for_homely("null-approval?");
    folder.homely("python3 homely.py shell trusts-echo").exits(1).says("touch afs");
    folder.homely("python3 homely.py looks-up").exits(3).says("tools.\"pay\".args");
    folder.write("failshut.toml", "tools.pay.args = { to = 'ann' }");
    folder.homely("python3 homely.py looks-up").exits(0);
    folder.homely("python3 homely.py asks wants-name").exits(3).says("under [person]");
    folder.write("failshut.toml", "[person]\nyes = 'pay'");
    folder.homely("python3 homely.py asks wants-name").exits(0);
}

#[test]
fn the_wait_for_a_silent_person_does_not_use_up_the_time_for_the_model() {
    let folder = Folder::for_homely("silent-approver model-500");
    folder.write("s.toml", folder.read("s.toml").replace("pairs = 0", "pairs = 5"));
    folder.homely("python3 homely.py asks-in-vain ").exits(0);
}

#[test]
fn a_chat_that_fails_for_ever_on_a_pipe_gets_a_terminal() {
    let folder = Folder::for_homely("model-500");
    folder.write(
        "homely.py",
        folder
            .read("homely.py")
            .replace("\"You: \"", "'-' * os.get_terminal_size()[0] + '\\n> '")
            .replace("print(error)", "print(error, ' ' * 9000)"),
    );
    folder.homely("python3 homely.py chats").exits(0);
}
