//! The subject's end of one request.

use failshut_kernel::http::{Response, encode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::clock::CaseClock;
use crate::until::until;

/// One accepted connection, whose request has been read.
pub struct Client(pub TcpStream);

impl Client {
    pub async fn send(self, response: &Response) {
        self.send_bytes(&encode(response, 0)).await;
    }

    /// A client that has gone is no error here: what it missed shows in what it does next.
    pub async fn send_bytes(mut self, bytes: &[u8]) {
        self.send_part(bytes).await;
        let _ = self.0.shutdown().await;
    }

    pub async fn send_part(&mut self, bytes: &[u8]) {
        let _ = self.0.write_all(bytes).await;
    }

    pub fn reset(self) {
        let _ = self.0.set_zero_linger();
    }

    /// Keeps it waiting until `end`. Says whether it is still there.
    pub async fn hold(&mut self, clock: &dyn CaseClock, end: impl Future) -> bool {
        let disconnected = async { while let Ok(1..) = self.0.read(&mut [0; 256]).await {} };
        clock.note_hold(true);
        let has_stayed = until(disconnected, end).await.is_some();
        clock.note_hold(false);
        has_stayed
    }
}
