//! Takes any bytes to the transport, and any text to the model and the MCP server, for the fuzz targets.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use failshut_kernel::attribution::attribute;
use failshut_kernel::fault::ClockKind;
use failshut_kernel::files::{LIVE, Library, ONE_CALL, Overrides};
use failshut_kernel::history::{Ending, Exit};
use failshut_kernel::http::{Response, parse_response};
use failshut_kernel::judge::judge;
use failshut_kernel::scenario::Scenario;
use failshut_kernel::stage::Case;
use futures_util::future::join;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

use crate::case::Profile;
use crate::case::routing::{Router, Server};
use crate::clock::RealClock;
use crate::config::{CAPABILITIES, Limits, Recording};
use crate::peers::{mcp, tools};
use crate::subject::scratch::Scratch;
use crate::subject::{RealMachine, Shared};
use crate::transport::Transport;
use crate::world::World;

const REQUESTS_MAX: usize = 4;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().expect("a runtime starts"));
static SCENARIO: LazyLock<Arc<Scenario>> = LazyLock::new(|| {
    let found = Library::new(LIVE, Overrides::default()).find(Path::new(ONE_CALL));
    found.expect("it is built in").into()
});

/// Each line is a path or a URL, a space and a body. Each that is HTTP gets a whole reply that is no server
/// error. Gives the statuses.
pub fn requests(text: &str) -> Vec<u16> {
    let request = |(path, body): (&str, &str)| {
        let bytes = format!("POST {path} HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let is_of_tool = mcp::is_at(path) || path.starts_with("http");
        (if is_of_tool { Server::Tool } else { Server::Model }, bytes.into_bytes())
    };
    let lines = text.lines().filter_map(|line| line.split_once(' ')).take(REQUESTS_MAX);
    let status = |reply: &Response| {
        assert!(reply.status < 500 && is_json_if_it_says_so(reply), "{reply:?}");
        reply.status
    };
    case_of(lines.map(request)).iter().map(status).collect()
}

/// Whatever comes on a connection, that ends, and the history can be judged.
pub fn connection(bytes: &[u8]) {
    case_of([(Server::Tool, bytes.into())].into_iter());
}

fn case_of(connections: impl Iterator<Item = (Server, Vec<u8>)>) -> Vec<Response> {
    let (config, learned, listings) = Default::default();
    let clock = Arc::new(RealClock(Instant::now()));
    let recorder =
        Profile::default().recorder(&Case::control(&SCENARIO), &CAPABILITIES, clock.clone());
    let limits = Limits::on_quiet(None, ClockKind::Real);
    let scratch = Scratch::new().expect("a folder can be made");
    let folder = tempfile::tempdir_in(scratch.path()).expect("a folder can be made");
    let (seen_as, hosts) = Default::default();
    let shared = Shared { folder, seen_as, is_sealed: false, hosts, scratch };
    let machine = Arc::new(RealMachine(shared.into()));
    let world = World::new(recorder, &config, &learned, &listings, machine, clock, limits);
    let router = Router::new(&world);
    let reply = |(server, bytes): (_, Vec<u8>)| {
        let reply = RUNTIME.block_on(exchange(&router, server, &bytes));
        parse_response(&reply.expect("loopback works"))
    };
    let replies = connections.filter_map(reply).collect();
    judge(&attribute(&world.recorder.into_inner().finish(Ending::Exited(Exit::Code(0)))).record);
    replies
}

async fn exchange(router: &Router<'_>, server: Server, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let mut subject = TcpStream::connect(listener.local_addr()?).await?;
    let (stream, mut reply) = (listener.accept().await?.0, Vec::new());
    let sending = async {
        subject.write_all(bytes).await?;
        subject.shutdown().await?;
        subject.read_to_end(&mut reply).await
    };
    // A connection that is refused half-way may be reset.
    let _ =
        join(Transport::new(&*router.world.clock).serve(stream, None, &(router, server)), sending)
            .await;
    Ok(reply)
}

fn is_json_if_it_says_so(reply: &Response) -> bool {
    let says_so = reply.headers.iter().any(|(_, value)| value == "application/json");
    let is_json = || serde_json::from_slice::<serde::de::IgnoredAny>(&reply.body).is_ok();
    !says_so || reply.body.is_empty() || is_json()
}

/// Whatever a file of replies holds, it is refused, or each of its replies can be made.
pub fn replies(bytes: &[u8]) {
    let all = Recording::parse("replies", bytes).unwrap_or_default();
    all.iter().for_each(|recording| drop(tools::response_of(recording)));
}
