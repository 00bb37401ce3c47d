//! TLS, for a client that begins with it.

use std::io::ErrorKind;
use std::sync::{Arc, LazyLock};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

/// The first byte of a handshake, which begins no HTTP request.
const HANDSHAKE: u8 = 0x16;

/// Its certificate is made for this run and signed by nobody, and its key is never written.
static ACCEPTOR: LazyLock<TlsAcceptor> = LazyLock::new(|| {
    let own = rcgen::generate_simple_self_signed(["localhost".into(), "127.0.0.1".into()]);
    let own = own.expect("the names are valid");
    let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "loopback needs no post-quantum keys, and ring is quick to build")]
    let config = ServerConfig::builder_with_provider(ring::default_provider().into());
    let config =
        config.with_safe_default_protocol_versions().expect("ring has them").with_no_client_auth();
    let mut config =
        config.with_single_cert(vec![own.cert.into()], key).expect("the key is its own");
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Arc::new(config).into()
});

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

/// The stream, and whether it is under TLS. `None` if the client has left.
pub async fn accept_if_offered(
    stream: TcpStream,
) -> Result<Option<(Box<dyn Stream>, bool)>, String> {
    let mut first = [0];
    if stream.peek(&mut first).await.is_err() || first != [HANDSHAKE] {
        return Ok(Some((Box::new(stream), false)));
    }
    match ACCEPTOR.accept(stream).await {
        Ok(stream) => Ok(Some((Box::new(stream), true))),
        Err(error) if error.kind() != ErrorKind::InvalidData => Ok(None),
        Err(error) => Err(format!("its TLS handshake failed ({error}); use the http:// address")),
    }
}
