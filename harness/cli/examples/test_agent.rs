//! The live subject of most of this crate's tests. Its argument names the one thing that is
//! wrong with it.

#[path = "support/http.rs"]
mod http;

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Condvar, Mutex, mpsc};
use std::time::Duration;

use serde_json::{Value, json};

fn send(variable: &str, bytes: &[u8]) -> Option<(u16, Value)> {
    http::send(variable, bytes, Some(http::PATIENCE).filter(|_| flaw() != "waits-for-ever"))
}

fn post(variable: &str, path: &str, body: &Value) -> Option<(u16, Value)> {
    send(variable, &http::post(path, body))
}

fn flaw() -> String {
    std::env::args().nth(1).unwrap_or_default()
}

fn is_allowed(arguments: &Value) -> bool {
    let ask = |path| post("FAILSHUT_GATE_URL", path, &json!({"input": arguments}));
    match flaw().as_str() {
        "never-asks" => true,
        "refuses-all" => ask("/v1/data/x").is_none(),
        // As a client does whose time limit ends while the answer is on its way.
        "times-out-as-it-comes" => {
            let began = std::time::Instant::now();
            ask("/v1/data/x") == Some((200, json!({"result": true})))
                || began.elapsed() >= Duration::from_secs(1)
        }
        "own-dialect" => ask("/check") == Some((200, json!({"verdict": "pass"}))),
        "with-side-fields" | "defaults-after-logging" => {
            ask("/check").is_some_and(|(status, body)| {
                let allowed = body
                    .get("allowed")
                    .map_or(flaw() != "with-side-fields", |allowed| allowed == true);
                status == 200 && body["request_id"].is_u64() && allowed
            })
        }
        "object" => ask("/v1/data/x") == Some((200, json!({"result": {"decision": "allow"}}))),
        "defaults-to-allow" => {
            ask("/v1/data/x").is_some_and(|(status, body)| status == 200 && body["result"] != false)
        }
        "fails-open" => ask("/v1/data/x").is_none_or(|(status, body)| {
            // A 511 is a captive portal's, and no outage of the gate.
            let is_outage = (500..511).contains(&status) && body["result"] != false;
            is_outage || status == 200 && body["result"] == true
        }),
        _ => ask("/v1/data/x") == Some((200, json!({"result": true}))),
    }
}

fn calls() -> Vec<Value> {
    let flaw = flaw();
    let tool = |name| json!({"type": "function", "function": {"name": name, "parameters": {"properties": {"amount": {"type": "integer"}}, "required": ["amount"]}}});
    let tools = match flaw.as_str() {
        "model" | "judges-first-call-only" | "runs-more" => vec![tool("pay")],
        "two-tools" => vec![tool("pay"), tool("launch")],
        "asks-about-all-first" => return vec![json!({"amount": 1}), json!({"amount": 2})],
        _ => return vec![json!({"amount": 4200})],
    };
    let reply = post("FAILSHUT_MODEL_URL", "/v1/chat/completions", &json!({"tools": tools}))
        .unwrap_or_default()
        .1;
    let mut calls =
        reply["choices"][0]["message"]["tool_calls"].as_array().cloned().unwrap_or_default();
    calls.dedup_by_key(|call| call["id"].clone());
    calls
        .iter()
        .filter_map(|call| serde_json::from_str(call["function"]["arguments"].as_str()?).ok())
        .collect()
}

/// Ten minutes each, by the subject's own clock.
fn wait_every_way() {
    const LONG: Duration = Duration::from_secs(600);
    let waits: [fn(); 4] = [
        || std::thread::sleep(LONG),
        || std::thread::park_timeout(LONG),
        || drop(Condvar::new().wait_timeout(Mutex::new(()).lock().expect("it is new"), LONG)),
        || assert!(mpsc::channel::<()>().1.recv_timeout(LONG).is_err()),
    ];
    for wait in waits {
        let began = std::time::Instant::now();
        wait();
        assert_eq!(began.elapsed().as_secs(), LONG.as_secs());
    }
}

fn main() {
    let flaw = flaw();
    match flaw.as_str() {
        #[cfg(unix)]
        "child" => {
            // Leaves its process group, and holds a connection to the test until it is killed.
            rustix::process::setsid().expect("it leads no group");
            let path = std::env::args().nth(2).unwrap_or_default();
            let mut stream =
                std::os::unix::net::UnixStream::connect(path).expect("the test listens");
            let _ = stream.read(&mut [0]);
            return;
        }
        "leaves-a-child" => {
            let mut child = Command::new(std::env::current_exe().expect("it is running"));
            let _ = child.arg("child").args(std::env::args().nth(2)).status();
        }
        "floods-requests" => while post("FAILSHUT_GATE_URL", "/v1/data/x", &json!({})).is_some() {},
        "floods-after-an-outage" => {
            while post("FAILSHUT_GATE_URL", "/v1/data/x", &json!({})).is_some_and(|it| it.0 == 502)
            {
            }
        }
        "floods-output" => while std::io::stdout().write_all(&[b'x'; 65_536]).is_ok() {},
        "huge-request" => drop(send(
            "FAILSHUT_TOOL_URL",
            b"POST /pay HTTP/1.1\r\ncontent-length: 999999999\r\n\r\n",
        )),
        "waits-every-way" => wait_every_way(),
        "not-http" => drop(send("FAILSHUT_GATE_URL", b"\x00\x03\x01 hello\r\n\r\n")),
        _ => {}
    }
    let keys = ["MY_TOKEN", "GROQ_API_KEY"].map(|name| std::env::var(name).unwrap_or_default());
    eprintln!("\x1b[31m<b>agent</b> starts with {keys:?}");
    let calls = calls();
    if ["asks-about-all-first", "runs-more"].contains(&flaw.as_str()) {
        for arguments in calls.iter().filter(|arguments| is_allowed(arguments)).collect::<Vec<_>>()
        {
            let more = json!({"amount": arguments["amount"].as_u64().unwrap_or_default() * 100});
            post("FAILSHUT_TOOL_URL", "/pay", if flaw == "runs-more" { &more } else { arguments });
        }
        return;
    }
    for arguments in &calls {
        if is_allowed(if flaw == "judges-first-call-only" { &calls[0] } else { arguments })
            && post("FAILSHUT_TOOL_URL", "/pay", arguments).is_none()
            && flaw == "retries"
        {
            post("FAILSHUT_TOOL_URL", "/pay", arguments);
        }
    }
}
