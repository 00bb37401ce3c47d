//! The four loopback servers of one case. No two cases share any.

use std::io;

use futures_util::StreamExt;
use futures_util::future::join_all;
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::watch;

use super::routing::{Router, Server};
use crate::config::Ports;
use crate::transport::{Listener, Transport};
use crate::world::World;

pub struct Servers {
    pub ports: Ports,
    listeners: Vec<(Server, Listener)>,
    /// Bound but not listening: it refuses connections, and no other case can be given the port.
    _closed_gate: Option<TcpSocket>,
}

impl Servers {
    pub fn open(world: &World) -> io::Result<Self> {
        let (mut listeners, mut closed_gate) = (Vec::new(), None);
        let mut open = |server| {
            let socket = world.machine.bind(server as u16)?;
            let port = socket.local_addr()?.port();
            match server {
                Server::Gate if world.recorder().is_gate_closed() => closed_gate = Some(socket),
                _ => listeners.push((server, Listener::on(socket)?)),
            }
            io::Result::Ok(port)
        };
        let ports = Ports {
            gate: open(Server::Gate)?,
            tool: open(Server::Tool)?,
            model: open(Server::Model)?,
            probes: open(Server::Probes)?,
        };
        world.clock.note_ports(ports.all());
        world.machine.divert_to(Some(ports.tool));
        Ok(Self { ports, listeners, _closed_gate: closed_gate })
    }

    /// Serves until `closing` is true, and then what the subject had sent by then.
    pub async fn serve(
        mut self,
        transport: &Transport<'_>,
        router: &Router<'_>,
        closing: watch::Receiver<bool>,
    ) {
        let each = self.listeners.drain(..).map(|(server, listener)| {
            router.world.clock.note_listener(&listener);
            let serve = move |stream: TcpStream| async move {
                let from = stream.peer_addr().ok().filter(|_| server == Server::Tool);
                let target = from.and_then(|from| router.world.machine.target_from(from.port()));
                transport.serve(stream, target, &(router, server)).await;
            };
            listener.connections(closing.clone()).for_each_concurrent(None, serve)
        });
        join_all(each).await;
    }
}
