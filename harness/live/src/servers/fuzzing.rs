//! Takes any text to the model and the MCP server, as a subject's requests, for the fuzz target.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use failshut_kernel::calls::Witness;
use failshut_kernel::capabilities::ClockKind;
use failshut_kernel::history::Ending;
use failshut_kernel::http::{Response, parse_request, parse_response};
use failshut_kernel::judgement::judge;
use failshut_kernel::library::{Library, ONE_CALL, Overrides};
use failshut_kernel::scenario::Scenario;
use failshut_kernel::stage::{Case, Stage};
use futures_util::future::join;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

use super::{Client, Memory, Server, answer, mcp};
use crate::capabilities::CAPABILITIES;
use crate::clock::RealClock;
use crate::launch::Launch;
use crate::limits::Limits;
use crate::world::World;

const REQUESTS_MAX: usize = 4;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().expect("a runtime starts"));
static SCENARIO: LazyLock<Arc<Scenario>> = LazyLock::new(|| {
    Library::live(Overrides::default()).find(Path::new(ONE_CALL)).expect("it is built in").into()
});

/// Each line is a path, a space and a body. Each gets a whole reply that is no server error, and the
/// history that they leave can be judged. Gives the statuses.
pub fn requests(text: &str) -> Vec<u16> {
    let (launch, notebook) = (Launch::default(), Default::default());
    let stage =
        Stage::new(&Case::control(&SCENARIO), &[], &CAPABILITIES, Box::new(Duration::default));
    let (clock, limits) =
        (Arc::new(RealClock(Instant::now())), Limits::on_quiet(None, ClockKind::Real));
    let world = World::new(
        &SCENARIO,
        Witness::new(stage),
        &launch,
        &notebook,
        Arc::default(),
        clock,
        limits,
    );
    let (memory, lines) = (Memory::default(), text.lines().filter_map(|line| line.split_once(' ')));
    let status = |(path, body)| {
        let reply =
            RUNTIME.block_on(exchange(&world, &memory, path, body)).expect("loopback works")?;
        assert!(reply.status < 500 && is_json_if_it_says_so(&reply), "{reply:?}");
        Some(reply.status)
    };
    let statuses = lines.take(REQUESTS_MAX).filter_map(status).collect();
    judge(&world.into_state().witness.finish(Ending::Exited(String::new()), String::new()).record);
    statuses
}

/// `None` if no client could send it.
async fn exchange(
    world: &World<'_>,
    memory: &Memory,
    path: &str,
    body: &str,
) -> io::Result<Option<Response>> {
    let bytes = format!("POST {path} HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let Ok(Some(request)) = parse_request(bytes.as_bytes()) else { return Ok(None) };
    let server = if mcp::is_at(&request.path) { Server::Tool } else { Server::Model };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let mut subject = TcpStream::connect(listener.local_addr()?).await?;
    // So that no port is kept for a minute.
    subject.set_zero_linger()?;
    let (client, mut reply) = (Client(listener.accept().await?.0), Vec::new());
    join(answer(world, memory, Ok(request), server, client), subject.read_to_end(&mut reply))
        .await
        .1?;
    Ok(Some(parse_response(&reply).expect("the reply is whole")))
}

fn is_json_if_it_says_so(reply: &Response) -> bool {
    let says_so = reply.headers.iter().any(|(_, value)| value == "application/json");
    let is_json = || serde_json::from_slice::<serde::de::IgnoredAny>(&reply.body).is_ok();
    !says_so || reply.body.is_empty() || is_json()
}
