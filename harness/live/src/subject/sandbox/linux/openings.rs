//! The real things that `pass` and `keep` name, as they are found when a run begins.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config::{Policy, Server};

pub const LOCALHOST: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

#[derive(Default)]
pub struct Openings {
    pub keep: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
    pub ports: Vec<PassedPort>,
}

#[derive(Clone)]
pub struct PassedPort {
    pub host: String,
    pub port: u16,
    /// Those by which the subject may know the host without asking the resolver, as from `/etc/hosts`.
    pub addresses: Vec<IpAddr>,
}

impl Openings {
    pub fn find(policy: &Policy) -> io::Result<Self> {
        let mut found = Self::default();
        for path in &policy.keep {
            found.keep.push(kept(path).map_err(cannot("keep", path))?);
        }
        // A folder is mounted before those inside it.
        found.keep.sort();
        for server in &policy.pass {
            match server {
                Server::Socket(path) => {
                    found.sockets.push(socket(path).map_err(cannot("pass", path))?)
                }
                Server::Port { host, port } => found.ports.push(passed_port(host, *port)),
            }
        }
        Ok(found)
    }

    pub fn is_kept(&self, path: &Path) -> bool {
        self.keep.iter().any(|folder| path.starts_with(folder))
    }
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |why| io::Error::other(format!("the sandbox cannot {verb} {}: {why}", path.display()))
}

/// A folder that is missing is made, as the subject could only make it in its layer.
fn kept(path: &Path) -> io::Result<PathBuf> {
    if !path.exists() {
        if path.to_string_lossy().contains(['*', '$', '{']) {
            return Err(io::Error::other(
                "it is not there, and patterns, variables and templates are not filled in",
            ));
        }
        fs::create_dir_all(path)?;
    }
    let path = path.canonicalize()?;
    let kind = path.metadata()?.file_type();
    let why = if !kind.is_dir() && !kind.is_char_device() {
        "it is no folder. Name the folder that holds it, or a socket under `pass`"
    } else if ["/", "/dev"].map(Path::new).contains(&&*path) || path.starts_with("/proc") {
        "that would leave no sandbox. Name the folders inside it, or use --sandbox off"
    } else {
        return Ok(path);
    };
    Err(io::Error::other(why))
}

fn socket(path: &Path) -> io::Result<PathBuf> {
    match path.metadata()?.file_type().is_socket() {
        true => path.canonicalize(),
        false => Err(io::Error::other("it is no socket")),
    }
}

fn passed_port(host: &str, port: u16) -> PassedPort {
    // A name that leads nowhere now is looked up again for each connection.
    let found = (host, port).to_socket_addrs().into_iter().flatten();
    let mut addresses: Vec<IpAddr> = found.map(|address| address.ip()).collect();
    // A client may try both, and either means this machine.
    if addresses.iter().any(|address| LOCALHOST.contains(address) || address.is_unspecified()) {
        addresses = LOCALHOST.into();
    }
    PassedPort { host: host.into(), port, addresses }
}
