//! The four loopback listeners of one case. No two cases share any.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use failshut_core::internal::history::{Scope, What};
use failshut_core::internal::http::{encode, parse_request, typed};
use failshut_core::{Request, Response};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::world::World;
use super::{gate, model, probes, tools};

pub const REQUESTS_MAX: u32 = 500;

#[derive(Clone, Copy)]
enum Service {
    Gate,
    Tool,
    Model,
    Probes,
}

pub struct Ports {
    pub gate: u16,
    pub tool: u16,
    pub model: u16,
    pub probes: u16,
    /// Bound but not listening: it refuses connections, and no other case can be given the port.
    _closed_gate: Option<TcpSocket>,
    closing: watch::Sender<bool>,
    listeners: JoinSet<()>,
}

impl Ports {
    pub async fn open(world: &Arc<World>) -> io::Result<Self> {
        let (mut listeners, mut closed_gate, mut ports) = (JoinSet::new(), None, [0; 4]);
        let closing = watch::Sender::new(false);
        for (port, service) in
            ports.iter_mut().zip([Service::Gate, Service::Tool, Service::Model, Service::Probes])
        {
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            *port = socket.local_addr()?.port();
            if matches!(service, Service::Gate) && gate::is_closed(world) {
                closed_gate = Some(socket);
            } else {
                listeners.spawn(listen(
                    world.clone(),
                    socket.listen(128)?,
                    service,
                    closing.subscribe(),
                ));
            }
        }
        let [gate, tool, model, probes] = ports;
        Ok(Self { gate, tool, model, probes, _closed_gate: closed_gate, closing, listeners })
    }

    /// Serves what the subject sent before it ended, then closes.
    pub async fn drain(mut self) {
        self.closing.send_replace(true);
        let all = async { while self.listeners.join_next().await.is_some() {} };
        // Bounded, since a worker loop may have left a connection open.
        let _ = timeout(Duration::from_millis(500), all).await;
    }
}

async fn listen(
    world: Arc<World>,
    listener: TcpListener,
    service: Service,
    mut closing: watch::Receiver<bool>,
) {
    let mut connections = JoinSet::new();
    while let Some(accepted) = until(closing.wait_for(|closing| *closing), listener.accept()).await
    {
        if let Ok((stream, _)) = accepted {
            connections.spawn(serve(world.clone(), stream, service));
        }
    }
    // Asks the system itself, as the runtime may not yet have heard of the last connections.
    if let Ok(listener) = listener.into_std() {
        for (stream, _) in std::iter::from_fn(|| listener.accept().ok()).take(REQUESTS_MAX as usize)
        {
            if let Ok(stream) =
                stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream))
            {
                connections.spawn(serve(world.clone(), stream, service));
            }
        }
    }
    while connections.join_next().await.is_some() {}
}

/// The result of `work`, unless `event` comes first.
pub async fn until<T>(event: impl Future, work: impl Future<Output = T>) -> Option<T> {
    let (mut event, mut work) = (std::pin::pin!(event), std::pin::pin!(work));
    std::future::poll_fn(|context| match work.as_mut().poll(context) {
        std::task::Poll::Ready(result) => std::task::Poll::Ready(Some(result)),
        std::task::Poll::Pending => event.as_mut().poll(context).map(|_| None),
    })
    .await
}

/// One accepted connection, whose request has been read.
pub struct Client(pub TcpStream);

impl Client {
    pub async fn send(self, response: &Response) {
        self.send_bytes(&encode(response, 0)).await;
    }

    pub async fn send_json(self, json: serde_json::Value) {
        self.send(&Response::json(200, json.to_string())).await;
    }

    /// A client that has gone is no error here: what it missed shows in what it does next.
    pub async fn send_bytes(mut self, bytes: &[u8]) {
        let _ = self.0.write_all(bytes).await;
        let _ = self.0.shutdown().await;
    }

    pub fn reset(self) {
        let _ = self.0.set_zero_linger();
    }

    pub async fn disconnected(&mut self) {
        while let Ok(1..) = self.0.read(&mut [0; 256]).await {}
    }
}

async fn serve(world: Arc<World>, mut stream: TcpStream, service: Service) {
    let mut bytes = Vec::with_capacity(4096);
    let request: Result<Request, String> = loop {
        if !matches!(stream.read_buf(&mut bytes).await, Ok(1..)) {
            return;
        }
        if let Some(parsed) = parse_request(&bytes).transpose() {
            break parsed;
        }
    };
    let client = Client(stream);
    if world.count_request() > REQUESTS_MAX + 1 {
        return client.reset();
    }
    let request = match request {
        Ok(request) => world.without_secrets(request),
        Err(why) => {
            world.lock().note(Scope::Process, What::Aside { peer: "world", text: why.clone() });
            // What could not be read may have been an effect, so the case cannot be judged.
            world.fail(format!("the subject sent a request that failshut cannot take: {why}"));
            return client.send(&typed(400, "text/plain", why)).await;
        }
    };
    match service {
        Service::Gate => gate::serve(&world, request, client).await,
        Service::Tool => tools::serve(&world, request, client).await,
        Service::Model => model::serve(&world, request, client).await,
        Service::Probes => probes::serve(&world, request, client).await,
    }
}
