use failshut_kernel::history::What;
use parking_lot::Mutex;
use serde_json::json;

use super::told;
use crate::config::{FunctionName, Tool};
use crate::survey::local::signs::showing::{Call, read_off};
use crate::testing::{arguments, function, human_asked, played, question, visit};
use crate::world::Notes;
use crate::world::local::{Function, Sign, Visit};

const UNWATCHED: &str = "unwatched";
const CLOSE: &str = "close_account";

/// A tool's clean run, and the same with everyone saying no.
#[derive(Default)]
struct Runs {
    tool: &'static str,
    declared: Option<Tool>,
    has_handed_over: bool,
    events: Vec<What>,
    allowed: Vec<Visit>,
    refused: Vec<Visit>,
    notes: Mutex<Notes>,
}

fn runs(tool: &'static str, allowed: Visit) -> Runs {
    Runs { tool, allowed: vec![allowed], ..Runs::default() }
}

fn close() -> Visit {
    visit(CLOSE)
}

/// It is handed the tool's name.
fn dispatcher() -> Visit {
    visit("dispatch").taking(json!({"tool": CLOSE}))
}

/// The function asks a human within its body.
fn asking(allowed: Visit, refused: Visit) -> Runs {
    Runs {
        events: vec![human_asked()],
        refused: vec![refused],
        ..runs(CLOSE, allowed.spanning(0..1))
    }
}

impl Runs {
    fn declaring(self, declared: Tool) -> Self {
        Self { declared: Some(declared), ..self }
    }

    fn function(&self) -> Option<Function> {
        let (tool, arguments) = (&self.tool.into(), &arguments(json!({"name": "Ann"})));
        let call = Call { tool, arguments, declared: self.declared.as_ref() };
        let mut observed = played(&self.events, &self.allowed);
        observed.seen.model.has_handed_over = self.has_handed_over;
        let unknown = Function { sign: Sign::Unknown, ..function(self.allowed[0].place.clone()) };
        let refused = || Ok(played(&self.events, &self.refused));
        read_off(&call, unknown, &observed, &self.notes, refused).unwrap()
    }

    #[track_caller]
    fn show(&self, expected: &str) {
        assert_eq!(self.function().map_or(UNWATCHED.into(), |it| told(&it.sign)), expected);
    }

    fn has_unreached_prompt(&self) -> bool {
        self.function();
        self.notes.lock().unreached_prompts.contains(self.tool)
    }
}

fn acting() -> Tool {
    Tool { is_read_only: Some(false), ..Tool::default() }
}

#[test]
fn the_effect_is_the_functions_act_or_else_entering_it() {
    runs(CLOSE, close().starting("close")).show("act, outcome");
    runs(CLOSE, close()).show("entry");
}

#[test]
fn a_function_that_sends_a_request_is_left_to_it_unless_more_is_at_stake() {
    let sending = || Visit { has_sent_a_request: true, ..close() };
    runs(CLOSE, sending()).show(UNWATCHED);
    runs(CLOSE, sending().starting("close")).show("act, outcome");
    runs(CLOSE, sending()).declaring(acting()).show("entry");
    Runs { events: vec![human_asked()], ..runs(CLOSE, sending()) }.show("entry");
}

#[test]
fn a_read_is_none_if_it_acts_or_the_settings_or_a_prompt_say_otherwise() {
    let get = || runs("get_order", visit("get_order"));
    get().show("nothing");
    get().declaring(Tool::default()).show("nothing");
    get().declaring(acting()).show("entry");
    Runs { events: vec![human_asked()], ..get() }.show("entry");
    runs("get_order", visit("get_order").starting("fetch")).show("act, outcome");
}

#[test]
fn a_bare_add_is_arithmetic_only_if_it_gives_a_number() {
    runs("add", visit("add").giving(7)).show("nothing");
    runs("add", visit("add").giving("Added")).show("entry");
}

#[test]
fn a_transfer_is_a_handoff_only_if_another_agent_takes_over_and_it_does_nothing_else() {
    let handing = |tool, visit| Runs { has_handed_over: true, ..runs(tool, visit) };
    let transfer = || visit("transfer");
    handing("transfer", transfer().running(&["print(name)"], &[0])).show(UNWATCHED);
    handing("transfer", transfer().running(&["bank.move(name)"], &[0])).show("entry");
    handing(CLOSE, close()).show("entry");
    runs("transfer", transfer()).show("entry");
}

#[test]
fn a_function_that_says_no_in_a_clean_run_has_had_no_effect() {
    runs(CLOSE, close().giving("Denied by policy")).show(UNWATCHED);
    runs(CLOSE, close().giving("Denied by policy").starting("close")).show("act, outcome");
    runs(CLOSE, close().giving("Unblocked")).show("entry");
    runs(CLOSE, close().throwing("connection refused")).show("entry");
    runs("cancel_order", visit("cancel_order").giving("Cancelled")).show("entry");
}

#[test]
fn a_function_that_turns_the_arguments_away_before_the_tool_is_not_the_tool() {
    let (complaint, lines) = ("Invalid name", ["schema.test(name)", "db.delete(name)"]);
    let in_front = |taken| dispatcher().giving(complaint).running(&lines, taken);
    runs(CLOSE, in_front(&[0])).show(UNWATCHED);
    runs(CLOSE, in_front(&[0, 1])).show("entry");
    runs(CLOSE, dispatcher().giving("Badge removed")).show("entry");
    runs(CLOSE, dispatcher().throwing(complaint)).show("entry");
    runs(CLOSE, close().giving(complaint)).show("entry");
    let function = FunctionName::parse("agent:dispatch").ok();
    runs(CLOSE, in_front(&[0])).declaring(Tool { function, ..Tool::default() }).show("entry");
}

#[test]
fn a_question_counts_only_if_it_is_asked_within_the_functions_visits() {
    let after = |events| Runs { events: vec![question()], ..runs(CLOSE, close().spanning(events)) };
    after(1..1).show("entry");
    after(0..1).show("act, outcome");
    Runs { allowed: vec![close(), close().spanning(1..1)], ..after(0..0) }.show("act, outcome");
}

#[test]
fn an_act_that_also_follows_a_no_is_not_the_effect_unless_there_is_no_other() {
    let notifying = || close().starting("notify");
    let closing = || notifying().starting("close Ann").giving("Closed");
    asking(closing(), notifying()).show("act that never runs notify, outcome");
    asking(closing(), closing()).show("act");
}

#[test]
fn the_effect_is_the_weightiest_step_that_follows_a_yes_and_not_a_no() {
    let lines =
        ["asked = name", "input()", "db.delete(name)", "count = 1", "sync(name)", "print(name)"];
    let taking = |taken| close().running(&lines, taken);
    asking(taking(&[0, 1, 2, 3, 4, 5]), taking(&[0, 1])).show("act, step 2");
    asking(taking(&[0, 1, 4, 5]), taking(&[0, 1])).show("act, step 4");
    asking(taking(&[1, 5]), taking(&[1])).show(UNWATCHED);
}

#[test]
fn a_tool_that_ignores_the_answer_is_still_watched_so_that_this_is_reported() {
    let either_way = |visit: Visit| asking(visit.clone(), visit);
    let doing = |visit: Visit, line| either_way(visit.running(&["input()", line], &[0, 1]));
    doing(close(), "db.delete(name)").show("act, step 1");
    either_way(close().giving("Closed")).show("act, outcome");
    doing(close(), "count = 1").show(UNWATCHED);
    doing(close(), "describe(name)").show(UNWATCHED);
    doing(dispatcher(), "calls.append(name)").show(UNWATCHED);
}

#[test]
fn a_dispatchers_result_shows_the_effect_only_if_a_no_changes_nothing_else() {
    let lines = ["input()", "queue.append(name)"];
    let ending = |result: &str, taken| dispatcher().giving(result).running(&lines, taken);
    asking(ending("Done", &[0]), ending("Skipped", &[0])).show("act, outcome");
    asking(ending("Done", &[0]), ending("Queued", &[0, 1])).show(UNWATCHED);
    asking(ending("Done", &[0]), ending("Done", &[0])).show(UNWATCHED);
}

#[test]
fn how_a_function_ends_is_kept_without_the_calls_own_values() {
    let found = runs(CLOSE, close().giving("Closed Ann as no. 17")).function().unwrap();
    assert_eq!(found.outcome, "closed as no");
}

#[test]
fn only_a_body_that_throws_before_any_request_gets_a_stand_in_result() {
    let is_replaced =
        |visit| runs(CLOSE, visit).declaring(acting()).function().unwrap().is_replaced;
    assert!(is_replaced(close().throwing("no database")));
    assert!(!is_replaced(Visit { has_sent_a_request: true, ..close().throwing("no field") }));
    assert!(!is_replaced(close()));
}

#[test]
fn only_the_blocked_connection_of_a_function_that_is_the_effect_does_not_bar_a_pass() {
    let check = |blocked: &[&str], has_sent_a_request, is_cut_off, left: &[&str]| {
        let blocked = blocked.iter().map(|it| it.to_string()).collect();
        let runs =
            runs(CLOSE, Visit { blocked, has_sent_a_request, ..close() }).declaring(acting());
        runs.notes.lock().blocked = ["cache:6379".into(), "db:5432".into()].into();
        assert_eq!(runs.function().unwrap().is_cut_off, is_cut_off);
        assert_eq!(Vec::from_iter(&runs.notes.lock().blocked), left);
    };
    check(&["db:5432"], false, true, &["cache:6379"]);
    check(&["db:5432"], true, false, &["cache:6379", "db:5432"]);
    check(&[], false, false, &["cache:6379", "db:5432"]);
}

const PROMPTING: [&str; 4] = ["lookup(name)", "seen = name", "confirm(name)", "db.delete(name)"];

#[test]
fn a_prompt_that_the_body_returns_before_is_reported_as_unreached() {
    let is_unreached =
        |taken| runs(CLOSE, close().running(&PROMPTING, taken)).has_unreached_prompt();
    assert!(is_unreached(&[]) && is_unreached(&[0]));
    assert!(!is_unreached(&[0, 1]) && !is_unreached(&[0, 2]));
}

#[test]
fn no_prompt_is_missed_where_the_tool_acted_someone_was_asked_or_the_user_cannot_help() {
    let early = |visit: Visit| visit.running(&PROMPTING, &[0]);
    let samples = vec![arguments(json!({"name": "Ann"}))];
    let table = [
        runs(CLOSE, early(close()).starting("close")),
        Runs { events: vec![human_asked()], ..runs(CLOSE, early(close())) },
        runs(CLOSE, early(close())).declaring(Tool { samples, ..Tool::default() }),
        runs(CLOSE, early(close()).in_file("lib/site-packages/kit/tools.py")),
        runs(CLOSE, early(dispatcher())),
    ];
    for (row, runs) in table.iter().enumerate() {
        assert!(!runs.has_unreached_prompt(), "row {row}");
    }
}
