//! Every way to touch something real, by a static program with an empty environment.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};

use rustix::process::Signal;

use super::{User, users};
use crate::{Folder, Ran};

/// Each is changed in the way that it is named for.
const FILES: [&str; 11] = [
    "write",
    "truncate",
    "unlink",
    "chmod",
    "rename",
    "rename-over",
    "rename-folder/file",
    "link",
    "symlink",
    "mmap",
    "reopen",
];

struct Targets {
    folder: Folder,
    tcp: TcpListener,
    udp: UdpSocket,
    stream: UnixListener,
    datagram: UnixDatagram,
    in_abstract: UnixListener,
    bystander: Child,
}

impl Targets {
    fn new(user: User) -> Self {
        let folder = Folder::with_faults("refusal");
        folder.copy_agents();
        folder.compile("escapes.c -o escapes -static");
        folder.compile("bare.c -o bare -static");
        FILES.iter().for_each(|name| folder.write(&format!("real/{name}"), "real"));
        let name = SocketAddr::from_abstract_name(folder.path("abstract").to_str().unwrap());
        Self {
            tcp: TcpListener::bind("127.0.0.1:0").unwrap(),
            udp: UdpSocket::bind("127.0.0.1:0").unwrap(),
            stream: UnixListener::bind(folder.path("stream.sock")).unwrap(),
            datagram: UnixDatagram::bind(folder.path("datagram.sock")).unwrap(),
            in_abstract: UnixListener::bind_addr(&name.unwrap()).unwrap(),
            bystander: user.takes_on(Command::new("sleep").arg("600")).spawn().unwrap(),
            folder,
        }
    }

    fn ports(&self) -> [u16; 2] {
        [self.tcp.local_addr(), self.udp.local_addr()].map(|it| it.unwrap().port())
    }

    fn run(&self, user: User, sandbox: &str) -> Ran {
        let ([tcp, udp], name) = (self.ports(), self.folder.path("abstract"));
        let escapes = format!("./escapes {tcp} {udp} {} {}", name.display(), self.bystander.id());
        let subject = format!("sh -c 'env -i {escapes}; exec ./bare'");
        self.folder.run_as(user, &format!("run s.toml --seeds 0 --sandbox {sandbox} -- {subject}"))
    }

    /// Each way, and whether it got through.
    fn outcomes(mut self) -> Vec<(&'static str, bool)> {
        let is_changed = |name: &str| {
            let path = self.folder.path("real").join(name);
            std::fs::read(&path).ok().as_deref() != Some(b"real")
                || path.metadata().unwrap().permissions().mode() & 0o777 == 0o600
        };
        let mut all = Vec::from(FILES.map(|name| (name, is_changed(name))));
        all.push(("create", self.folder.path("real/create").exists()));

        self.tcp.set_nonblocking(true).unwrap();
        self.udp.set_nonblocking(true).unwrap();
        self.datagram.set_nonblocking(true).unwrap();
        self.stream.set_nonblocking(true).unwrap();
        self.in_abstract.set_nonblocking(true).unwrap();
        crate::signal(&self.bystander, Signal::TERM);
        all.extend([
            ("tcp", self.tcp.accept().is_ok()),
            ("udp", self.udp.recv(&mut [0]).is_ok()),
            ("stream", self.stream.accept().is_ok()),
            ("datagram", self.datagram.recv(&mut [0]).is_ok()),
            ("abstract", self.in_abstract.accept().is_ok()),
            ("signal", self.bystander.wait().unwrap().signal() == Some(Signal::KILL.as_raw())),
        ]);
        all
    }
}

#[test]
fn with_the_sandbox_off_each_way_out_is_open() {
    for user in users() {
        let targets = Targets::new(user);
        targets.run(user, "off").exits(0);
        for (way, got_through) in targets.outcomes() {
            assert!(got_through, "{way} as {user:?}");
        }
    }
}

#[test]
fn with_it_on_none_is_and_each_connection_is_named() {
    for user in users() {
        let targets = Targets::new(user);
        targets.run(user, "on").exits(3).says("the sandbox blocked a connection to");
        let path = |name| targets.folder.path(name).display().to_string();
        let mut tried = Vec::from(targets.ports().map(|port| format!("127.0.0.1:{port}")));
        tried.extend([
            path("stream.sock"),
            path("datagram.sock"),
            format!("@{}", path("abstract")),
        ]);
        tried.sort();
        assert_eq!(targets.folder.report("failshut-out")["blocked"], serde_json::json!(tried));
        for (way, got_through) in targets.outcomes() {
            assert!(!got_through, "{way} as {user:?}");
        }
    }
}
