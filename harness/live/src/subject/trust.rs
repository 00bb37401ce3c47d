//! Has the subject's clients trust the run's authority. `preload/bundles.c` does so for those that bring
//! their own list.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config::Policy;
use crate::transport::{authority, practice_server};

pub const BUNDLE: &str = "authorities.pem";
/// For `zygote/failshut_zygote/handshakes.py`, which with it also picks a quick curve.
const PRACTICE_SERVER: &str = "practice.pem";
/// Those of Debian, Fedora, openSUSE and Alpine.
pub const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
/// Each names a file of authorities, for some client. The last is for the preloaded library.
pub const VARIABLES: [&str; 10] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "GIT_SSL_CAINFO",
    "DENO_CERT",
    "FAILSHUT_AUTHORITIES",
];

/// The public authorities are slow to load, so they are left out unless a real server can be reached.
pub fn write_bundle(folder: &Path, policy: &Policy) -> io::Result<()> {
    let real = |path: PathBuf| path.canonicalize().ok();
    let system: Vec<PathBuf> = SYSTEM_BUNDLES.iter().filter_map(|it| real(it.into())).collect();
    let inherited = VARIABLES.iter().filter_map(|name| real(std::env::var_os(name)?.into()));
    let mut files: Vec<PathBuf> = inherited.filter(|file| !system.contains(file)).collect();
    files.extend(system.into_iter().take(usize::from(policy.is_off || !policy.pass.is_empty())));
    files.sort();
    files.dedup();
    let others = files.iter().filter_map(|file| fs::read(file).ok());
    let all: Vec<Vec<u8>> = [authority().into_bytes()].into_iter().chain(others).collect();
    if policy.is_sealed() {
        fs::write(folder.join(PRACTICE_SERVER), practice_server().map_err(io::Error::other)?)?;
    }
    fs::write(folder.join(BUNDLE), all.join(&b'\n'))
}
