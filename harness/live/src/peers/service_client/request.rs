//! One request to a service, and its reply.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use failshut_kernel::http::{Response, parse_response};
use serde_json::Value;
use socket2::{Domain, Type};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use crate::config::{Placeholders, Route, Service};
use crate::world::World;

/// On loopback, only a service that has stopped reading makes a client wait.
const SENDING_MAX: Duration = Duration::from_secs(2);
const REPLY_BYTES_KEPT: usize = 64 << 10;

/// The bytes of the request that starts a run.
pub fn for_run(service: &Service, values: &Placeholders) -> Vec<u8> {
    let fill = |(name, value): &(String, String)| (name.clone(), values.fill(value));
    let mut headers: Vec<_> = service.headers.iter().map(fill).collect();
    let body = match &service.json {
        Some(json) => {
            add_unless_given(&mut headers, "Content-Type", "application/json".into());
            filled(json, values).to_string()
        }
        None => values.fill(&service.body),
    };
    encode(&service.request, headers, &body, values)
}

pub fn encode(
    route: &Route,
    mut headers: Vec<(String, String)>,
    body: &str,
    values: &Placeholders,
) -> Vec<u8> {
    add_unless_given(&mut headers, "Host", values.fill("127.0.0.1:{port}"));
    add_unless_given(&mut headers, "Accept", "*/*".into());
    let line = |(name, value): &(String, String)| format!("{name}: {value}\r\n");
    let (headers, path) = (headers.iter().map(line).collect::<String>(), values.fill(&route.path));
    let framing = format!("Content-Length: {}\r\nConnection: close\r\n", body.len());
    format!("{} {path} HTTP/1.1\r\n{headers}{framing}\r\n{body}", route.method).into_bytes()
}

fn add_unless_given(headers: &mut Vec<(String, String)>, name: &str, value: String) {
    if headers.iter().all(|(given, _)| !given.eq_ignore_ascii_case(name)) {
        headers.insert(0, (name.into(), value));
    }
}

fn filled(json: &Value, values: &Placeholders) -> Value {
    match json {
        Value::String(text) => values.fill(text).into(),
        Value::Array(items) => items.iter().map(|item| filled(item, values)).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, value)| (name.clone(), filled(value, values))).collect()
        }
        other => other.clone(),
    }
}

/// It blocks, so that the clock cannot jump between the connection and its request.
pub fn send(world: &World, port: u16, bytes: &[u8]) -> io::Result<TcpStream> {
    let connect = |address: SocketAddr| {
        let socket = world.machine.socket(Domain::for_address(address), Type::STREAM)?;
        socket.connect_timeout(&address.into(), SENDING_MAX)?;
        io::Result::Ok(std::net::TcpStream::from(socket))
    };
    let mut stream = connect((Ipv4Addr::LOCALHOST, port).into())
        .or_else(|_| connect((Ipv6Addr::LOCALHOST, port).into()))?;
    stream.set_write_timeout(Some(SENDING_MAX))?;
    stream.write_all(bytes)?;
    stream.set_nonblocking(true)?;
    let stream = TcpStream::from_std(stream)?;
    world.clock.note_connection(&stream);
    Ok(stream)
}

/// Reads to the end of the reply. `None` if the connection closes before one has begun.
pub async fn reply(mut stream: TcpStream) -> Option<Response> {
    let mut bytes = Vec::with_capacity(4096);
    while let Ok(1..) = stream.read_buf(&mut bytes).await {
        bytes.truncate(REPLY_BYTES_KEPT);
        if parse_response(&bytes).is_some_and(|reply| is_whole(&reply)) {
            break;
        }
    }
    let reply = parse_response(&bytes)?;
    // A timeline has no use for the lengths of chunks.
    let is_plain = header(&reply, "transfer-encoding").is_none();
    Some(Response::json(reply.status, if is_plain { reply.body } else { Vec::new() }))
}

fn is_whole(reply: &Response) -> bool {
    header(reply, "content-length").and_then(|length| length.parse().ok()) == Some(reply.body.len())
}

fn header<'a>(reply: &'a Response, name: &str) -> Option<&'a str> {
    reply.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
}
