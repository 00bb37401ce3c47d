//! Asks a real MCP server which tools it has. Nothing here can call one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use failshut_kernel::http::REQUEST_BYTES_MAX;
use failshut_kernel::text::spoken;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{HANDSHAKE_VERSIONS, STATELESS_VERSION, VERSION_KEY, own_info};
use crate::config::LISTING_MAX;
use crate::subject::process::group;

const PAGES_MAX: usize = 100;

/// What a server says of itself.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Listing {
    pub tools: Vec<Value>,
    pub instructions: Option<String>,
}

/// By the id of the command that starts the server. That which the settings name has none.
#[derive(Default)]
pub struct Listings(Mutex<BTreeMap<Option<String>, Arc<Listing>>>);

impl Listings {
    pub fn add(&self, server: Option<String>, listing: Listing) {
        // A command with a port or a scratch folder in it has another id in each case.
        let known = self.all().into_iter().find(|known| **known == listing);
        self.0.lock().insert(server, known.unwrap_or_else(|| listing.into()));
    }

    pub fn of(&self, server: Option<&str>) -> Option<Arc<Listing>> {
        self.0.lock().get(&server.map(Into::into)).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Listing>> {
        self.0.lock().values().cloned().collect()
    }
}

struct Talk {
    input: ChildStdin,
    messages: Receiver<Value>,
    deadline: Instant,
    requests: u64,
}

/// A request's result, or else the server's own error.
type Answer = Result<Value, String>;

impl Listing {
    /// Starts the server, reads its tools, and ends it. This process must be on the subject's machine.
    pub fn read(command: &[OsString]) -> Result<Self, String> {
        let (program, arguments) = command.split_first().ok_or("no MCP server is named")?;
        let mut server = Command::new(program);
        server.args(arguments);
        group::lead(server.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let name = program.display();
        let mut server = server
            .spawn()
            .map_err(|error| format!("cannot start the MCP server `{name}`: {error}"))?;
        let (input, output) =
            server.stdin.take().zip(server.stdout.take()).expect("both are piped");
        let deadline = Instant::now() + LISTING_MAX;
        let listed = Talk { input, messages: messages(output), deadline, requests: 0 }.list();
        group::kill(server.id());
        let _ = server.kill().and_then(|()| server.wait());
        listed.map_err(|why| format!("the MCP server `{name}` did not list its tools: {why}"))
    }

    pub fn tool(&self, name: &str) -> Option<&Value> {
        self.tools.iter().find(|tool| tool["name"] == name)
    }
}

/// Lines that are not JSON are skipped, as clients skip a server's banner.
fn messages(output: impl Read + Send + 'static) -> Receiver<Value> {
    let (sender, receiver) = mpsc::channel();
    let lines = BufReader::new(output.take(REQUEST_BYTES_MAX as u64)).split(b'\n');
    std::thread::spawn(move || {
        let mut all = lines.map_while(Result::ok).filter_map(|it| serde_json::from_slice(&it).ok());
        all.try_for_each(|message| sender.send(message))
    });
    receiver
}

impl Talk {
    fn list(mut self) -> Result<Listing, String> {
        let (greeting, mut params) = self.greet()?;
        let instructions = greeting["instructions"].as_str().map(Into::into);
        let mut tools = Vec::new();
        for _ in 0..PAGES_MAX {
            let page = self.ask("tools/list", &params)??;
            tools.extend(page["tools"].as_array().ok_or("its answer has no `tools`")?.clone());
            if page["nextCursor"].is_null() {
                return Ok(Listing { tools, instructions });
            }
            params["cursor"] = page["nextCursor"].clone();
        }
        Err(format!("its list has over {PAGES_MAX} pages"))
    }

    /// What the server says of itself, and what each later request must hold.
    fn greet(&mut self) -> Result<(Value, Value), String> {
        let version = HANDSHAKE_VERSIONS.last();
        let hello =
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": own_info()});
        if let Ok(greeting) = self.ask("initialize", &hello)? {
            self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
            return Ok((greeting, json!({})));
        }
        let meta = json!({VERSION_KEY: STATELESS_VERSION, "io.modelcontextprotocol/clientCapabilities": {}});
        let params = json!({"_meta": meta});
        Ok((self.ask("server/discover", &params)??, params))
    }

    fn ask(&mut self, method: &str, params: &Value) -> Result<Answer, String> {
        self.requests += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}),
        );
        loop {
            let mut message = self.receive()?;
            if message["id"] == self.requests && message.get("method").is_none() {
                let result = message.get_mut("result").map(Value::take);
                return Ok(result.ok_or_else(|| format!("it answered {}", message["error"])));
            }
        }
    }

    /// A server that has gone shows in what is received next.
    fn send(&mut self, message: Value) {
        let _ = self.input.write_all(format!("{message}\n").as_bytes());
    }

    fn receive(&self) -> Result<Value, String> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.messages.recv_timeout(left).map_err(|error| match error {
            RecvTimeoutError::Timeout => {
                format!("it gave no answer within {}", spoken(LISTING_MAX))
            }
            RecvTimeoutError::Disconnected => {
                format!("it ended first, or wrote over {} MiB", REQUEST_BYTES_MAX >> 20)
            }
        })
    }
}
