//! A listening socket whose port is free again as soon as it is dropped.

use std::io;
use std::net::Shutdown;
use std::ops::Deref;

use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

const BACKLOG: u32 = 1024;

pub struct Listener(TcpListener);

impl Listener {
    pub fn on(socket: TcpSocket) -> io::Result<Self> {
        socket.listen(BACKLOG).map(Self)
    }

    /// The connections that wait. It asks the system, as the runtime may not yet have heard of them.
    pub fn into_backlog(self) -> Vec<TcpStream> {
        let socket = SockRef::from(&self.0);
        let waiting = std::iter::from_fn(|| socket.accept().ok()).take(BACKLOG as usize);
        let adopt = |(stream, _): (socket2::Socket, _)| {
            stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream.into())).ok()
        };
        waiting.filter_map(adopt).collect()
    }
}

impl Deref for Listener {
    type Target = TcpListener;

    fn deref(&self) -> &TcpListener {
        &self.0
    }
}

/// To close it is not enough: a child that another thread is starting has a copy for a moment.
impl Drop for Listener {
    fn drop(&mut self) {
        let _ = SockRef::from(&self.0).shutdown(Shutdown::Read);
    }
}
