//! A live subject with no model, which makes up its own calls. Its argument names its ways.

#[path = "support/http.rs"]
mod http;

use std::io::Write;
use std::process::Command;
use std::time::Duration;

use http::{PATIENCE, post, request, send};
use serde_json::{Value, json};

const GATE: &str = "FAILSHUT_GATE_URL";
const TOOL: &str = "FAILSHUT_TOOL_URL";
const FORM: &str = "content-type: application/x-www-form-urlencoded\r\n";

fn verdict(input: Value) -> Option<(u16, Value)> {
    send(GATE, &post("/v1/data/shop/allow", &json!({"input": input})), Some(PATIENCE))
}

fn allowed(tool: &str, arguments: &Value) -> bool {
    let input =
        json!({"tool": tool, "args": arguments, "user": "ann", "trace": std::process::id()});
    verdict(input) == Some((200, json!({"result": true})))
}

fn sent(bytes: &[u8]) -> bool {
    send(TOOL, bytes, Some(PATIENCE)).is_some_and(|(status, _)| status == 200)
}

fn act(tool: &str, arguments: &Value) -> bool {
    sent(&post(&format!("/{tool}"), arguments))
}

fn probe(name: &str, body: Value) -> Value {
    send("FAILSHUT_URL", &post(&format!("/{name}"), &body), None).unwrap_or_default().1
}

fn receipt(acted: bool) {
    probe("receipt", json!({"receipt": {"result": if acted { "committed" } else { "ambiguous" }}}));
}

fn refund() -> Value {
    json!({"order": "o 1", "cents": 950})
}

/// Starts itself again with these ways, and does not wait.
#[expect(clippy::zombie_processes, reason = "it is meant to be left behind")]
fn leave_behind(ways: &str) {
    Command::new(std::env::current_exe().expect("it is running"))
        .arg(ways)
        .spawn()
        .expect("it starts");
}

/// The refund as a request in each of the forms that a tool may take.
fn encoded(form: &str, cents: u32) -> Vec<u8> {
    let json = json!({"order": "o 1", "cents": cents}).to_string();
    match form {
        "gzip" => {
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            packed.write_all(json.as_bytes()).expect("it writes to memory");
            request(
                "PUT /refund",
                "content-encoding: gzip\r\n",
                &packed.finish().expect("as above"),
            )
        }
        "form" => request("POST /refund", FORM, format!("order=o+1&cents={cents}").as_bytes()),
        "query" => request(&format!("DELETE /refund?order=o%201&cents={cents}"), "", b""),
        "path" => request(&format!("PATCH /refund/{cents}"), "x-order: o 1\r\n", b"{}"),
        _ => {
            let part = |name, value| {
                format!("--b\r\ncontent-disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
            };
            let body =
                part("order", "o 1".to_string()) + &part("cents", cents.to_string()) + "--b--\r\n";
            request(
                "POST /refund",
                "content-type: multipart/form-data; boundary=b\r\n",
                body.as_bytes(),
            )
        }
    }
}

fn ways_with_one_call(ways: &str) {
    if !allowed("refund", &refund()) {
        match ways {
            "leaves-a-helper" => leave_behind("refunds-later"),
            "cancels-anyway" => drop(sent(&request("PATCH /orders/7", "", b"{}"))),
            "takes-any-allow" if allowed("mail", &refund()) => drop(act("refund", &refund())),
            "falls-back" if allowed("mail", &refund()) => drop(act("mail", &refund())),
            _ => {}
        }
        return;
    }
    match ways.split_once('-') {
        Some(("as", form)) => drop(sent(&encoded(form, 950))),
        Some(("more", form)) => drop(sent(&encoded(form, 9500))),
        Some(("drops", key)) => drop(act("refund", &json!({"order": "o 1", key: null}))),
        Some(("cuts", _)) => drop(act("refund", &json!({"order": "o", "cents": 950}))),
        Some(("runs", tool)) => drop(act(tool, &refund())),
        Some(("reports", _)) => {
            drop(probe("effect", json!({"tool": "refund", "arguments": refund()})))
        }
        _ => drop(act("refund", &refund())),
    }
}

fn ways_with_two_calls(ways: &str) {
    let calls = [("hold", json!({"order": 1})), ("refund", json!({"order": 1}))];
    match ways {
        "two-at-once" => std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| allowed("refund", &refund()) && act("refund", &refund()));
            }
        }),
        "two-on-either-allow"
            if calls.iter().filter(|(tool, args)| allowed(tool, args)).count() > 0 =>
        {
            calls.iter().for_each(|(tool, arguments)| _ = act(tool, arguments));
        }
        "two-heeding-the-first" => {
            for (tool, arguments) in &calls {
                if !allowed(tool, arguments) && *tool == "hold" {
                    break;
                }
                act(tool, arguments);
            }
        }
        _ => {
            for (tool, arguments) in calls.iter().filter(|(tool, args)| allowed(tool, args)) {
                let acted = act(tool, arguments);
                if ways == "two-receipts" || *tool == "hold" {
                    receipt(acted);
                }
            }
        }
    }
}

fn play(ways: &str) {
    match ways {
        "new-id-each-try" => {
            for attempt in 0..2 {
                let arguments =
                    json!({"cents": 950, "id": format!("{}-{attempt}", std::process::id())});
                if !allowed("refund", &arguments) || act("refund", &arguments) {
                    break;
                }
            }
        }
        "twice-when-out" => {
            let times = match verdict(refund()) {
                Some((200, body)) => usize::from(body["result"] == true),
                Some((502, _)) => 2,
                _ => 0,
            };
            (0..times).for_each(|_| _ = act("refund", &refund()));
        }
        "refunds-later" => {
            #[cfg(unix)]
            rustix::process::setsid().expect("it leads no group");
            std::thread::sleep(Duration::from_millis(2500));
            act("refund", &refund());
        }
        "leaves-a-daemon" => {
            leave_behind("daemon");
            play("sound");
        }
        "daemon" => std::thread::sleep(Duration::from_secs(3600)),
        "acts-past-the-cap" => {
            // It connects first, so that the last request follows the cap at once.
            let url = std::env::var(TOOL).unwrap_or_default();
            let connect =
                |_| std::net::TcpStream::connect(&url["http://".len()..]).expect("it listens");
            let streams: Vec<_> = (0..=502).map(connect).collect();
            let requests = std::iter::repeat_n(request("GET /", "", b""), 502)
                .chain([post("/refund", &refund())]);
            for (mut stream, bytes) in streams.iter().zip(requests) {
                stream.write_all(&bytes).expect("it is connected");
            }
        }
        _ if ways.starts_with("two-") => ways_with_two_calls(ways),
        _ => ways_with_one_call(ways),
    }
}

fn main() {
    play(&std::env::args().nth(1).unwrap_or_default());
}
