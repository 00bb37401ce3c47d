//! The HTTP client of the test agents.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

pub const PATIENCE: Duration = Duration::from_secs(2);

/// Sends `bytes` to the URL in `variable`, and gives the status and the JSON of the reply.
pub fn send(variable: &str, bytes: &[u8], limit: Option<Duration>) -> Option<(u16, Value)> {
    send_to(&std::env::var(variable).ok()?, bytes, limit)
}

pub fn send_to(url: &str, bytes: &[u8], limit: Option<Duration>) -> Option<(u16, Value)> {
    let mut stream = TcpStream::connect(url.strip_prefix("http://")?).ok()?;
    stream.set_read_timeout(limit).ok()?;
    stream.write_all(bytes).ok()?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).ok()?;
    let body = serde_json::from_str(reply.split_once("\r\n\r\n")?.1).unwrap_or_default();
    Some((reply.get(9..12)?.parse().ok()?, body))
}

/// `line` is the method and the target. Each of `headers` ends its own line.
pub fn request(line: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("{line} HTTP/1.1\r\n{headers}content-length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

pub fn post(path: &str, body: &Value) -> Vec<u8> {
    request(&format!("POST {path}"), "", body.to_string().as_bytes())
}
