//! Carries TCP and UDP from inside a sandbox to the real servers that `pass` names.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use socket2::{Domain, Socket, Type};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream, UdpSocket, lookup_host};
use tokio::task::{AbortHandle, JoinSet};

use super::connections::Connections;
use super::openings::{LOCALHOST, PassedPort};
use super::system::failed_to;

const BACKLOG: i32 = 1024;
const DATAGRAM_BYTES_MAX: usize = 1 << 16;
/// UDP has no end, so past this many clients all are forgotten.
const UDP_CLIENTS_MAX: usize = 32;

type NewSocket<'a> = &'a dyn Fn(Domain, Type) -> io::Result<Socket>;

pub fn start(
    all: &[PassedPort],
    new_socket: NewSocket,
    known: &Connections,
    tasks: &mut JoinSet<()>,
) -> io::Result<()> {
    for server in all {
        let is_name = server.host.parse::<IpAddr>().is_err();
        let by_resolver = is_name.then(|| known.address_of(&server.host).into());
        let addresses = server.addresses.iter().copied().chain(by_resolver);
        for address in addresses.map(|ip| SocketAddr::new(ip, server.port)) {
            if known.add_passed(address) {
                let listening = listen(server, address, new_socket, tasks);
                // A system may have no IPv6.
                let listening = if address.is_ipv6() { Ok(()) } else { listening };
                listening.map_err(failed_to(format!("pass {}:{}", server.host, server.port)))?;
            }
        }
    }
    Ok(())
}

fn listen(
    server: &PassedPort,
    address: SocketAddr,
    new_socket: NewSocket,
    tasks: &mut JoinSet<()>,
) -> io::Result<()> {
    let bound = |kind| {
        let socket = new_socket(Domain::for_address(address), kind)?;
        socket.set_nonblocking(true)?;
        socket.set_freebind_v4(true)?;
        socket.bind(&address.into()).map(|()| socket)
    };
    let listener = bound(Type::STREAM)?;
    listener.listen(BACKLOG)?;
    tasks.spawn(relay_streams(TcpListener::from_std(listener.into())?, server.clone()));
    tasks.spawn(relay_datagrams(UdpSocket::from_std(bound(Type::DGRAM)?.into())?, server.clone()));
    Ok(())
}

async fn relay_streams(listener: TcpListener, server: PassedPort) {
    loop {
        if let Ok((inside, _)) = listener.accept().await {
            tokio::spawn(relay_stream(inside, server.clone()));
        }
    }
}

/// Where the real server refuses, the subject's connection is closed.
async fn relay_stream(mut inside: TcpStream, server: PassedPort) -> io::Result<()> {
    let is_localhost = server.addresses == LOCALHOST && server.host.parse::<IpAddr>().is_err();
    let both = LOCALHOST.map(|ip| SocketAddr::new(ip, server.port));
    let mut outside = match is_localhost {
        true => TcpStream::connect(&both[..]).await?,
        false => TcpStream::connect((server.host, server.port)).await?,
    };
    [&inside, &outside].iter().try_for_each(|stream| stream.set_nodelay(true))?;
    copy_bidirectional(&mut inside, &mut outside).await.map(drop)
}

/// One client's socket to the real server, and the task that brings the replies back.
struct Flow(Arc<UdpSocket>, AbortHandle);

async fn relay_datagrams(inside: UdpSocket, server: PassedPort) {
    let (inside, mut bytes) = (Arc::new(inside), vec![0; DATAGRAM_BYTES_MAX]);
    let mut flows: HashMap<SocketAddr, Flow> = HashMap::new();
    while let Ok((length, client)) = inside.recv_from(&mut bytes).await {
        if !flows.contains_key(&client)
            && let Ok(flow) = Flow::open(&inside, client, &server).await
        {
            if flows.len() == UDP_CLIENTS_MAX {
                flows.clear();
            }
            flows.insert(client, flow);
        }
        if let Some(Flow(outside, _)) = flows.get(&client) {
            let _ = outside.send(&bytes[..length]).await;
        }
    }
}

impl Flow {
    async fn open(
        inside: &Arc<UdpSocket>,
        client: SocketAddr,
        server: &PassedPort,
    ) -> io::Result<Self> {
        // With no handshake to tell which address has the server, IPv4 is the likelier.
        let found =
            lookup_host((server.host.as_str(), server.port)).await?.min_by_key(SocketAddr::is_ipv6);
        let real = found.ok_or(io::ErrorKind::NotFound)?;
        let any = if real.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" };
        let outside = Arc::new(UdpSocket::bind(any).await?);
        outside.connect(real).await?;
        let replies = tokio::spawn(relay_replies(outside.clone(), inside.clone(), client));
        Ok(Self(outside, replies.abort_handle()))
    }
}

async fn relay_replies(outside: Arc<UdpSocket>, inside: Arc<UdpSocket>, client: SocketAddr) {
    let mut bytes = vec![0; DATAGRAM_BYTES_MAX];
    while let Ok(length) = outside.recv(&mut bytes).await {
        let _ = inside.send_to(&bytes[..length], client).await;
    }
}

impl Drop for Flow {
    fn drop(&mut self) {
        self.1.abort();
    }
}
