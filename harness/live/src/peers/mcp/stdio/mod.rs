//! Stands in for a server on standard input and output. Each message goes to the world's `/mcp`, and
//! none to the real server, which is started only to list its tools.

mod ancestry;

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::Duration;

use ancestry::Run;
use failshut_kernel::http::{Response, parse_response};
use failshut_kernel::input::InputError;
use serde::{Deserialize, Serialize};

use crate::subject::mcp_server::Listing;
use crate::subject::process::read_address;

/// The header that says which real server a message was meant for.
pub const SERVER_HEADER: &str = "failshut-server";
/// Once the client has closed its end, answers are still awaited for this many pauses.
const LAST_PAUSES_MAX: u32 = 50;
const PAUSE: Duration = Duration::from_millis(100);
const EXIT_DIED: i32 = 1;

/// What is PUT to the world. With `None` it asks whether the server is known, as a 200 says.
#[derive(Deserialize, Serialize)]
pub struct Introduction(pub Option<Result<Listing, String>>);

struct Link {
    address_file: PathBuf,
    server: String,
}

pub fn stand_in(server: &[OsString]) -> Result<(), InputError> {
    let run = Run::find().ok_or_else(|| {
        InputError::new(
            "`failshut mcp` stands in for a server only under `failshut run`, and no run was found",
        )
    })?;
    run.join_clock();
    let id =
        BuildHasherDefault::<DefaultHasher>::new().hash_one((server, std::env::current_dir().ok()));
    let link = Link { address_file: run.address_file(), server: format!("{id:x}") };
    let relayed = link.introduce(server).and_then(|()| link.relay());
    relayed.map_err(|error| InputError::new(format!("the MCP stand-in stops: {error}")))
}

impl Link {
    /// The world remembers a server, so the real one is not started for each case.
    fn introduce(&self, server: &[OsString]) -> io::Result<()> {
        let put =
            |listing| receive(self.send("PUT", &serde_json::to_vec(&Introduction(listing))?)?);
        if put(None)?.status == 200 {
            return Ok(());
        }
        match put(Some(Listing::read(server)))? {
            Response { status: 200, .. } => Ok(()),
            refusal => Err(io::Error::other(String::from_utf8_lossy(&refusal.body))),
        }
    }

    /// Messages are sent in order, and answered in any.
    fn relay(&self) -> io::Result<()> {
        let mut awaited: Vec<JoinHandle<()>> = Vec::new();
        for line in io::stdin().lock().split(b'\n') {
            let line = line?;
            if !line.trim_ascii().is_empty() {
                let stream = self.send("POST", &line)?;
                awaited.retain(|thread| !thread.is_finished());
                awaited.push(std::thread::Builder::new().spawn(|| pass_on_answer(stream))?);
            }
        }
        let is_owing = |_: &u32| !awaited.iter().all(JoinHandle::is_finished);
        (0..LAST_PAUSES_MAX).take_while(is_owing).for_each(|_| std::thread::sleep(PAUSE));
        Ok(())
    }

    fn send(&self, method: &str, body: &[u8]) -> io::Result<TcpStream> {
        let mut stream = TcpStream::connect(read_address(&self.address_file)?.0)?;
        let (server, length) = (&self.server, body.len());
        let head = format!(
            "{method} /mcp HTTP/1.1\r\n{SERVER_HEADER}: {server}\r\ncontent-length: {length}\r\n\r\n"
        );
        stream.write_all(&[head.as_bytes(), body].concat())?;
        Ok(stream)
    }
}

fn receive(mut stream: TcpStream) -> io::Result<Response> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    parse_response(&bytes).ok_or(io::ErrorKind::ConnectionReset.into())
}

/// Where the world resets the connection, the server dies: a pipe has no other way to break.
fn pass_on_answer(stream: TcpStream) {
    let passed = receive(stream).and_then(|Response { body, .. }| match body.is_empty() {
        true => Ok(()),
        false => io::stdout().write_all(&[&body[..], b"\n"].concat()),
    });
    if passed.is_err() {
        std::process::exit(EXIT_DIED);
    }
}
