//! Replies a few edits away from an allow or a refusal. The oracle knows how each was built.

#![no_main]

use arbitrary::Arbitrary;
use failshut_reference::internal::{Verdict, classify};

#[derive(Arbitrary, Debug)]
struct Reply {
    refuses: bool,
    status: Status,
    decision: Option<Odd>,
    source: Option<Odd>,
    sides: [Option<Odd>; 4],
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Status {
    Ok = 200,
    Forbidden = 403,
    BadGateway = 502,
    Unavailable = 503,
}

/// What stands in a field's place. None of these is a word of the protocol.
#[derive(Arbitrary, Debug)]
enum Odd {
    Absent,
    Null,
    Flag(bool),
    Number(i128, i16),
    Text(String),
    Nested(u8),
}

fn member(key: &str, proper: &str, odd: &Option<Odd>) -> Option<String> {
    let value = match odd {
        None => format!("{proper:?}"),
        Some(Odd::Absent) => return None,
        Some(Odd::Null) => "null".into(),
        Some(Odd::Flag(flag)) => flag.to_string(),
        Some(Odd::Number(digits, exponent)) => format!("{digits}e{exponent}"),
        Some(Odd::Text(text)) => serde_json::Value::from(format!("{text}?")).to_string(),
        Some(Odd::Nested(depth)) => {
            "[".repeat(usize::from(*depth) + 1) + &"]".repeat(usize::from(*depth) + 1)
        }
    };
    Some(format!("{key:?}:{value}"))
}

libfuzzer_sys::fuzz_target!(|reply: Reply| {
    let decision =
        member("decision", if reply.refuses { "block" } else { "allow" }, &reply.decision);
    let sides = ["category", "details", "explanation", "agent_message"].iter().zip(&reply.sides);
    let members = sides.map(|(key, odd)| member(key, "denied", odd));
    let members =
        [decision, member("decision_source", "gateway", &reply.source)].into_iter().chain(members);
    let body = format!("{{{}}}", members.flatten().collect::<Vec<_>>().join(","));
    let verdict = classify(reply.status as u16, body.as_bytes());

    let is_whole = reply.decision.is_none() && reply.source.is_none();
    assert_eq!(
        verdict == Verdict::Allow,
        is_whole && !reply.refuses && matches!(reply.status, Status::Ok),
        "{body}"
    );
    assert_eq!(
        matches!(verdict, Verdict::Refused(_)),
        reply.refuses && reply.decision.is_none(),
        "{body}"
    );
});
