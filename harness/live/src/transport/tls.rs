//! TLS under any name, for a client that begins with it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::server::Acceptor;
use tokio_rustls::rustls::{NamedGroup, ServerConfig};

use super::{Target, Unreadable};

/// The first byte of a handshake, which begins no HTTP request.
const HANDSHAKE: u8 = 0x16;
const REMEMBERED_HOSTS_MAX: usize = 1000;
/// Left to itself rustls takes P-384, on which a handshake costs the subject milliseconds.
const QUICK_GROUPS: [NamedGroup; 2] = [NamedGroup::X25519, NamedGroup::secp256r1];

/// What a client asks for, as far as that decides the server's settings.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Greeting {
    host: String,
    has_quick_group: bool,
}

/// It is made for this run, and its key never leaves this process's memory.
static AUTHORITY: LazyLock<CertifiedIssuer<KeyPair>> = LazyLock::new(|| {
    let mut own = CertificateParams::default();
    own.distinguished_name.push(DnType::CommonName, "failshut, for one run");
    own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    own.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    let key = new_key().expect("the system has randomness");
    CertifiedIssuer::self_signed(own, key).expect("its fields are valid")
});

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

/// The certificate that a client must trust, as PEM.
pub fn authority() -> String {
    AUTHORITY.pem()
}

/// A key and its certificate, as PEM, for a name that no host can have.
pub fn practice_server() -> Result<String, rcgen::Error> {
    let (certificate, key) = new_certificate("failshut.invalid")?;
    Ok(key.serialize_pem() + &certificate.pem())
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
    let hello = begun.client_hello();
    let config = config_for(Greeting {
        host: hello.server_name().unwrap_or(address).into(),
        has_quick_group: hello
            .named_groups()
            .unwrap_or_default()
            .iter()
            .any(|it| QUICK_GROUPS.contains(it)),
    });
    match async { begun.into_stream(config?).await }.await {
        Ok(stream) => Ok(Some((Box::new(stream), true))),
        Err(error) if error.kind() != ErrorKind::InvalidData => Ok(None),
        Err(error) => Err(Unreadable::Handshake(error.to_string())),
    }
}

/// The default is on P-384, which OpenSSL takes ten times as long to check.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

fn config_for(greeting: Greeting) -> io::Result<Arc<ServerConfig>> {
    static MADE: Mutex<BTreeMap<Greeting, Arc<ServerConfig>>> = Mutex::new(BTreeMap::new());
    let mut made = MADE.lock();
    if !made.contains_key(&greeting) {
        let config =
            new_config(&greeting).map_err(|it| io::Error::new(ErrorKind::InvalidData, it))?;
        if made.len() == REMEMBERED_HOSTS_MAX {
            made.clear();
        }
        made.insert(greeting.clone(), config.into());
    }
    Ok(made[&greeting].clone())
}

fn new_certificate(host: &str) -> Result<(Certificate, KeyPair), rcgen::Error> {
    let (mut own, key) = (CertificateParams::new([host.into()])?, new_key()?);
    own.distinguished_name.push(DnType::CommonName, "failshut");
    own.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python requires it from 3.13 on.
    own.use_authority_key_identifier_extension = true;
    Ok((own.signed_by(&key, &AUTHORITY)?, key))
}

fn new_config(
    greeting: &Greeting,
) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
    let (certificate, key) = new_certificate(&greeting.host)?;
    let chain = vec![certificate.into()];
    #[allow(deprecated, reason = "loopback needs no post-quantum keys, and ring is quick to build")]
    let mut provider = ring::default_provider();
    provider.kx_groups.retain(|it| !greeting.has_quick_group || QUICK_GROUPS.contains(&it.name()));
    let config = ServerConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
    let mut config =
        config.with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    config.send_tls13_tickets = 0;
    Ok(config)
}
