//! The subject's end of one request, and the ways to answer it or fail to.

use std::cell::Cell;
use std::future::pending;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::rc::Rc;

use failshut_kernel::http::Response;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use socket2::SockRef;
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::sync::{Notify, mpsc, oneshot};

use crate::clock::until;

type Body = UnsyncBoxBody<Bytes, io::Error>;
pub type Reply = hyper::Response<Body>;

/// A second handle on a connection, for what HTTP has no words for.
pub struct Link {
    socket: TcpStream,
    /// Has hyper let go of it.
    pub is_dropped: Notify,
    end: Cell<End>,
}

/// What becomes of a connection once its link is dropped.
#[derive(Clone, Copy)]
enum End {
    Closed,
    Reset,
    TakenOver,
}

/// To drop it closes the connection, unless its reply is whole.
pub struct Client {
    link: Rc<Link>,
    head: Option<oneshot::Sender<Reply>>,
    parts: Option<mpsc::UnboundedSender<Bytes>>,
}

fn copy_of(stream: &TcpStream) -> io::Result<TcpStream> {
    TcpStream::from_std(SockRef::from(stream).try_clone()?.into())
}

impl Link {
    pub fn to(stream: &TcpStream) -> io::Result<Self> {
        // Else the system may hold a reply back, while both ends seem idle.
        let _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = SockRef::from(stream).set_tcp_congestion(b"reno");
        Ok(Self { socket: copy_of(stream)?, is_dropped: Notify::new(), end: End::Closed.into() })
    }

    /// Else it may hold the rest of a request back, until a late acknowledgement of its start.
    pub fn acknowledge(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.socket.set_quickack(true);
    }

    async fn until_closed(&self) {
        while self.socket.ready(Interest::READABLE).await.is_ok_and(|it| !it.is_read_closed()) {
            // The bytes are hyper's to read.
            let _ = self
                .socket
                .try_io(Interest::READABLE, || Err::<(), _>(ErrorKind::WouldBlock.into()));
        }
    }
}

/// To close the socket is not enough. A process that another case is starting has a copy of it for a moment,
/// and the client would hear nothing while the clock jumps past its timeout.
impl Drop for Link {
    fn drop(&mut self) {
        match self.end.get() {
            End::Closed => drop(SockRef::from(&self.socket).shutdown(Shutdown::Write)),
            #[cfg(target_os = "linux")]
            End::Reset => drop(rustix::net::connect_unspec(&self.socket)),
            _ => {}
        }
    }
}

impl Client {
    pub(super) fn new(link: Rc<Link>, head: oneshot::Sender<Reply>) -> Self {
        Self { link, head: Some(head), parts: None }
    }

    /// A client that has gone is no error here: what it missed shows in what it does next.
    pub fn send(mut self, response: &Response) {
        let body = Full::from(response.body.clone()).map_err(|never| match never {});
        self.send_head(response, 0, body.boxed_unsync());
    }

    /// Sends a reply whose head promises `missing` more bytes than it has.
    pub fn begin(&mut self, response: &Response, missing: usize) {
        let (parts, mut sent) = mpsc::unbounded_channel();
        let cut = stream::once(async {
            // Lets hyper write what it has.
            tokio::task::yield_now().await;
            Err(ErrorKind::UnexpectedEof.into())
        });
        let frames = stream::poll_fn(move |context| sent.poll_recv(context)).map(Frame::data);
        let body = StreamBody::new(frames.map(Ok).chain(cut));
        self.send_head(response, missing, body.boxed_unsync());
        self.parts = Some(parts);
        self.send_part(&response.body);
    }

    pub fn send_part(&self, bytes: &[u8]) {
        self.parts.iter().for_each(|parts| drop(parts.send(Bytes::copy_from_slice(bytes))));
    }

    fn send_head(&mut self, response: &Response, missing: usize, body: Body) {
        let head = hyper::Response::builder().status(response.status);
        let head =
            response.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        let reply = head.header("content-length", response.body.len() + missing).body(body);
        let reply = reply.expect("failshut's own status and headers are valid");
        self.head.take().into_iter().zip([reply]).for_each(|(head, reply)| drop(head.send(reply)));
    }

    pub fn reset(self) {
        let _ = self.link.socket.set_zero_linger();
        self.link.end.set(End::Reset);
        self.link.is_dropped.notify_one();
    }

    /// Takes the connection from hyper, for a helper of failshut's own.
    pub fn take_over(&mut self) -> io::Result<TcpStream> {
        self.head = None;
        self.link.end.set(End::TakenOver);
        self.link.is_dropped.notify_one();
        copy_of(&self.link.socket)
    }

    /// Keeps it waiting until `end`. Says whether it is still there.
    pub async fn hold(&mut self, end: impl Future) -> bool {
        let cancelled = async {
            match (&mut self.head, &self.parts) {
                (Some(head), _) => head.closed().await,
                (_, Some(parts)) => parts.closed().await,
                _ => pending().await,
            }
        };
        until(until(cancelled, self.link.until_closed()), end).await.is_some()
    }
}

/// Whoever waits for an answer of the world's, and may give up.
pub trait Waiter {
    /// Keeps it waiting until `end`. Says whether it is still there.
    async fn hold(&mut self, end: impl Future) -> bool;
}

impl Waiter for Client {
    async fn hold(&mut self, end: impl Future) -> bool {
        Client::hold(self, end).await
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Read;
    use std::time::Duration;

    use super::*;

    /// What the client reads after `end`, while the socket is still open elsewhere.
    fn heard_after(end: fn(Client)) -> Result<usize, ErrorKind> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let _inside = runtime.enter();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (accepted, _) = listener.accept().unwrap();
        accepted.set_nonblocking(true).unwrap();
        let elsewhere = TcpStream::from_std(accepted).unwrap();
        end(Client::new(Link::to(&elsewhere).unwrap().into(), oneshot::channel().0));
        client.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
        client.read(&mut [0]).map_err(|it| it.kind())
    }

    #[test]
    fn a_connection_ends_though_another_process_has_a_copy_of_it() {
        assert_eq!(heard_after(Client::reset), Err(ErrorKind::ConnectionReset));
        assert_eq!(heard_after(drop), Ok(0));
    }
}
