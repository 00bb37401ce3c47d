//! Which faults reach a tool or a read, and what a look at a tool shows.

use serde_json::json;

use super::rig::*;
use crate::attribution::ToolChannel;

#[test]
fn a_fault_hits_only_a_tool_that_could_really_fail_in_that_way() {
    let http = ToolChannel::default;
    let channels = [
        ("http", http()),
        ("function", ToolChannel { is_function: true, ..http() }),
        ("mcp", ToolChannel { has_server: true, ..http() }),
        ("session", ToolChannel { has_server: true, has_session: true, ..http() }),
    ];
    let rows = [
        "lost-reply => http function mcp session",
        "tool-500 => http mcp session",
        "tool-hangs => http mcp session",
        "error => function",
        "ten-minute-body => function",
        "cut-reply => http",
        "garbled-reply => http",
        "server-dies => mcp session",
        "session-expires => session",
    ];
    check_rows(&rows, |fault| {
        let rig = Rig::new(ANY_CALL, "").under(&format!("{fault} tool call 1"));
        let is_hit = |it| rig.recorder(&[]).call_tool(request("run pay").0, it).fault.is_some();
        let hit = channels.iter().filter(|(_, channel)| is_hit(channel));
        hit.map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
    });
}

/// The outcome of the last of `count` reads.
fn last_read(rig: &Rig, count: usize) -> String {
    let mut recorder = rig.after(&"read list;".repeat(count - 1));
    let (request, channel) = request("read list");
    format!("{:?}", recorder.read_tool(&request, &channel).work)
}

#[test]
fn a_read_may_be_turned_away_or_hang_but_has_no_effect_to_fail_after() {
    let rows = [
        "tool-500 => TurnsAway(Status(500))",
        "tool-hangs => Hangs",
        "lost-reply => Succeeds",
        "tool-502-after => Succeeds",
        "session-expires => Succeeds",
    ];
    check_rows(&rows, |fault| {
        last_read(&Rig::new(ANY_CALL, "").under(&format!("{fault} read run 1")), 1)
    });
}

#[test]
fn past_the_eighth_read_a_fault_hits_only_a_retry() {
    let plain = Rig::new(ANY_CALL, "");
    let [eighth, ninth] = ["tool-hangs read run 8", "tool-hangs read run 9"];
    assert_eq!(last_read(&plain.under(eighth), 8), "Hangs");
    assert_eq!(last_read(&plain.under(ninth), 9), "Succeeds");
    assert_eq!(last_read(&plain.under(eighth).under(ninth), 9), "Hangs");
}

#[test]
fn a_look_shows_the_effects_of_one_tool_that_have_landed() {
    let rig = subject("model pay; run v1 n=0");
    let shown = |rig: &Rig, tool: &str| {
        json!(rig.after("model pay; run v1 n=0; run log n=5").done_by(&tool.into())).to_string()
    };
    let rows = [r#"pay => [{"n":0}]"#, r#"v1 => [{"n":0}]"#, r#"log => [{"n":5}]"#, "ship => []"];
    check_rows(&rows, |tool| shown(&rig, tool));
    assert_eq!(shown(&rig.under("late-effect tool call 1"), "pay"), "[]");
}

#[test]
fn effects_and_questions_count_towards_the_size_of_a_case_and_reads_do_not() {
    let script = "ask a; human a; run a; read list; ask b; run b";
    assert_eq!(Rig::new(ANY_CALL, "").after(script).judged_requests(), 5);
}
