//! What the user lets through the sandbox.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub is_off: bool,
    /// The real servers that the subject may reach.
    pub pass: Vec<Server>,
    /// The real folders that it may write.
    pub keep: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Server {
    Port { host: String, port: u16 },
    Socket(PathBuf),
}

impl Policy {
    /// Whether the subject can have dealings with no one but failshut and itself.
    pub fn is_sealed(&self) -> bool {
        !self.is_off && self.pass.is_empty() && self.keep.is_empty()
    }

    /// The folders in which a change is real. Each has no link in its path.
    pub fn real_folders(&self) -> Vec<PathBuf> {
        let kept = self.keep.iter().filter_map(|it| it.canonicalize().ok());
        kept.chain(self.is_off.then(|| "/".into())).collect()
    }

    pub fn passed_hosts(&self) -> impl Iterator<Item = &str> {
        self.pass.iter().filter_map(|server| match server {
            Server::Port { host, .. } => Some(host.as_str()),
            Server::Socket(_) => None,
        })
    }

    /// A path as it is written in the settings of `folder`.
    pub fn path(written: &str, folder: &Path) -> Result<PathBuf, String> {
        let written = Path::new(written.trim());
        if written.as_os_str().is_empty() {
            return Err("this path is empty".into());
        }
        match written.strip_prefix("~") {
            Ok(rest) => Ok(std::env::home_dir().ok_or("there is no home folder")?.join(rest)),
            Err(_) => Ok(folder.join(written)),
        }
    }
}

impl Server {
    /// `HOST:PORT`, or the path of a socket from `folder`.
    pub fn parse(written: &str, folder: &Path) -> Result<Self, String> {
        const FORMS: &str = "expected HOST:PORT, as in `localhost:5432` or `[::1]:5432`, or the path \
            of a socket, as in `/run/db.sock` or `./db.sock`";
        let written = written.trim();
        if written.contains('/') && !written.contains("://") {
            return Policy::path(written, folder).map(Self::Socket);
        }
        let (host, port) = match written.parse::<SocketAddr>() {
            Ok(address) => (address.ip().to_canonical().to_string(), address.port()),
            Err(_) => name_and_port(written).ok_or(FORMS)?,
        };
        if port == 0 { Err(FORMS.into()) } else { Ok(Self::Port { host, port }) }
    }
}

fn name_and_port(written: &str) -> Option<(String, u16)> {
    let (name, port) = written.rsplit_once(':')?;
    let name = name.trim_end_matches('.').to_ascii_lowercase();
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    (is_name && !name.is_empty()).then_some((name, port.parse().ok()?))
}

/// As `pass` takes it.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port { host, port } => match host.parse::<IpAddr>() {
                Ok(ip) => SocketAddr::new(ip, *port).fmt(f),
                Err(_) => write!(f, "{host}:{port}"),
            },
            Self::Socket(path) => path.display().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(written: &str) -> Option<String> {
        Server::parse(written, Path::new("/app")).ok().map(|server| server.to_string())
    }

    #[test]
    fn a_server_is_a_host_with_a_port_or_a_path() {
        for (written, meant) in [
            (" DB.Internal.:5432 ", "db.internal:5432"),
            ("10.0.0.7:80", "10.0.0.7:80"),
            ("[0:0::1]:6379", "[::1]:6379"),
            ("[::ffff:10.0.0.7]:80", "10.0.0.7:80"),
            ("/run/db.sock", "/run/db.sock"),
            ("run/db.sock", "/app/run/db.sock"),
        ] {
            assert_eq!(read(written).as_deref(), Some(meant));
        }
        for wrong in ["", "db", "5432", ":80", "db:0", "db:70000", "*:80", "::1:80", "pg://db:5432"]
        {
            assert_eq!(read(wrong), None, "{wrong}");
        }
    }
}
