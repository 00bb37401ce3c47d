//! A listening socket whose port is free again as soon as it is dropped.

use std::io;
use std::net::Shutdown;
use std::ops::Deref;

use futures_util::{Stream, StreamExt, stream};
use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;

use crate::clock::until;

const BACKLOG: u32 = 1024;

pub struct Listener(TcpListener);

impl Listener {
    pub fn on(socket: TcpSocket) -> io::Result<Self> {
        socket.listen(BACKLOG).map(Self)
    }

    /// Its connections until `closing` is true, and then those that were waiting by then.
    pub fn connections(self, closing: watch::Receiver<bool>) -> impl Stream<Item = TcpStream> {
        let batches = stream::unfold(Some((self, closing)), |open| async {
            let (listener, mut closing) = open?;
            let accepted = until(closing.wait_for(|closing| *closing), listener.accept()).await;
            Some(match accepted {
                Some(it) => {
                    (Vec::from_iter(it.map(|(stream, _)| stream)), Some((listener, closing)))
                }
                None => (listener.into_backlog(), None),
            })
        });
        batches.flat_map(stream::iter)
    }

    /// It asks the system, as the runtime may not yet have heard of them.
    fn into_backlog(self) -> Vec<TcpStream> {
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
