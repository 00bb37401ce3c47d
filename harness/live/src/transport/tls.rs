//! TLS under any name, for a client that begins with it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::server::Acceptor;

use super::{Target, Unreadable};

/// The first byte of a handshake, which begins no HTTP request.
const HANDSHAKE: u8 = 0x16;
const REMEMBERED_HOSTS_MAX: usize = 1000;

/// It is made for this run, and its key never leaves this process's memory.
static AUTHORITY: LazyLock<CertifiedIssuer<KeyPair>> = LazyLock::new(|| {
    let mut own = CertificateParams::default();
    own.distinguished_name.push(DnType::CommonName, "failshut, for one run");
    own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    own.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    let key = KeyPair::generate().expect("the system has randomness");
    CertifiedIssuer::self_signed(own, key).expect("its fields are valid")
});

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

/// The certificate that a client must trust, as PEM.
pub fn authority() -> String {
    AUTHORITY.pem()
}

/// The stream, and whether it is under TLS. `None` if the client has left.
pub(super) async fn accept_if_offered(
    stream: TcpStream,
    target: Option<&Target>,
) -> Result<Option<(Box<dyn Stream>, bool)>, Unreadable> {
    let mut first = [0];
    if stream.peek(&mut first).await.is_err() || first != [HANDSHAKE] {
        return Ok(Some((Box::new(stream), false)));
    }
    let Ok(begun) = LazyConfigAcceptor::new(Acceptor::default(), stream).await else {
        return Err(Unreadable::NotHttp("it begins like TLS, and is none".into()));
    };
    let address = target.map_or("127.0.0.1", |it| it.host.trim_matches(['[', ']']));
    let config = config_for(begun.client_hello().server_name().unwrap_or(address));
    match async { begun.into_stream(config?).await }.await {
        Ok(stream) => Ok(Some((Box::new(stream), true))),
        Err(error) if error.kind() != ErrorKind::InvalidData => Ok(None),
        Err(error) => Err(Unreadable::Handshake(error.to_string())),
    }
}

fn config_for(host: &str) -> io::Result<Arc<ServerConfig>> {
    static MADE: Mutex<BTreeMap<String, Arc<ServerConfig>>> = Mutex::new(BTreeMap::new());
    let mut made = MADE.lock();
    if !made.contains_key(host) {
        let config = new_config(host).map_err(|it| io::Error::new(ErrorKind::InvalidData, it))?;
        if made.len() == REMEMBERED_HOSTS_MAX {
            made.clear();
        }
        made.insert(host.into(), config.into());
    }
    Ok(made[host].clone())
}

fn new_config(host: &str) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
    let (mut own, key) = (CertificateParams::new([host.into()])?, KeyPair::generate()?);
    own.distinguished_name.push(DnType::CommonName, "failshut");
    own.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python requires it from 3.13 on.
    own.use_authority_key_identifier_extension = true;
    let chain = vec![own.signed_by(&key, &AUTHORITY)?.into()];
    #[allow(deprecated, reason = "loopback needs no post-quantum keys, and ring is quick to build")]
    let config = ServerConfig::builder_with_provider(ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
    let mut config =
        config.with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    config.send_tls13_tickets = 0;
    Ok(config)
}
