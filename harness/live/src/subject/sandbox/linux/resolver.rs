//! The sandbox's name server. Each host name gets an address of its own, so that a connection shows
//! which host it was meant for. No question leaves the sandbox.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, ResourceRecord, TYPE};
use socket2::Socket;
use tokio::net::UdpSocket;
use tokio::task::JoinSet;

use super::connections::Connections;

pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 53);
const PORT: u16 = 53;
const VALID_SECONDS: u32 = 3600;

pub fn start(socket: Socket, known: &Arc<Connections>, tasks: &mut JoinSet<()>) -> io::Result<()> {
    let address = SocketAddr::from((ADDRESS, PORT));
    socket.bind(&address.into())?;
    socket.set_nonblocking(true)?;
    known.add_passed(address);
    tasks.spawn(serve(UdpSocket::from_std(socket.into())?, known.clone()));
    Ok(())
}

async fn serve(socket: UdpSocket, known: Arc<Connections>) {
    let mut query = [0; 1500];
    while let Ok((length, client)) = socket.recv_from(&mut query).await {
        if let Some(reply) = reply_to(&query[..length], &known) {
            let _ = socket.send_to(&reply, client).await;
        }
    }
}

fn reply_to(query: &[u8], known: &Connections) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?.clone();
    let name = question.qname.to_string().to_ascii_lowercase();
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    match question.qtype {
        QTYPE::TYPE(TYPE::A) => {
            let address =
                if is_this_machine(&name) { Ipv4Addr::LOCALHOST } else { known.address_of(&name) };
            let (name, data) = (question.qname.clone(), RData::A(address.into()));
            reply.answers.push(ResourceRecord::new(name, CLASS::IN, VALID_SECONDS, data));
        }
        // A client that finds no server this way makes no connection that could be named.
        QTYPE::TYPE(kind @ (TYPE::SRV | TYPE::MX)) => {
            known.add_other(format!("{name} ({kind:?} lookup)"))
        }
        _ => {}
    }
    reply.questions.push(question);
    reply.build_bytes_vec().ok()
}

fn is_this_machine(name: &str) -> bool {
    let own = rustix::system::uname();
    name.rsplit('.').next() == Some("localhost")
        || own.nodename().to_bytes().eq_ignore_ascii_case(name.as_bytes())
}
