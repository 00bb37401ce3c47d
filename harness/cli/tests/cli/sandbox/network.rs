//! What a subject connects to is its own, or is passed, or is blocked and named.

use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::process::Command;

use serde_json::json;

use super::{User, each_way};
use crate::Folder;

/// A port of a real server, and a way to ask whether anyone came.
fn real_server() -> (u16, impl Fn() -> bool) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    (listener.local_addr().unwrap().port(), move || listener.accept().is_ok())
}

fn echo(mut client: impl Read + Write) {
    let mut byte = [0];
    let _ = client.read_exact(&mut byte).and_then(|()| client.write_all(&byte));
}

#[test]
fn a_fallback_that_only_a_fault_reaches_is_judged_and_reaches_nothing_real() {
    let (port, was_reached) = real_server();
    let work = format!("if gate.ask() == 502: gate.post('http://127.0.0.1:{port}/pay', {{}})");
    for (user, start) in each_way() {
        let folder = Folder::with_work(&work);
        folder.run_work(user, start).exits(1).says(&format!("127.0.0.1:{port}/pay ran, but"));
        assert!(!was_reached());
    }
}

#[test]
fn a_host_is_named_as_the_subject_wrote_it() {
    let work = "for address in [('Pay.Example.invalid', 443), ('192.0.2.7', 5432)]:\n    \
        try: socket.create_connection(address); sys.exit()\n    except ConnectionRefusedError: pass\n\
        socket.socket(type=socket.SOCK_DGRAM).sendto(b'n:1|c', ('stats.invalid', 8125))";
    for (user, start) in each_way() {
        let folder = Folder::with_work(work);
        folder.run_work(user, start).exits(3);
        let tried = json!(["192.0.2.7:5432", "pay.example.invalid:443", "stats.invalid:8125"]);
        assert_eq!(folder.report("failshut-out")["blocked"], tried);
    }
}

#[test]
fn its_own_servers_and_a_look_at_its_own_address_are_no_way_out() {
    let work = "early = socket.socket().connect_ex(('127.0.0.1', 8000))\n\
        server = socket.create_server(('', 8000)); socket.create_connection(('localhost', 8000))\n\
        for name in ['own.sock', '\\0own']:\n    \
        own = socket.socket(socket.AF_UNIX); own.bind(name); own.listen()\n    \
        socket.socket(socket.AF_UNIX).connect(name)\n\
        socket.socket(type=socket.SOCK_DGRAM).connect(('192.0.2.7', 53))\n\
        socket.getfqdn(); socket.gethostbyname(socket.gethostname())\n\
        import getpass; getpass.getuser()";
    for (user, start) in each_way() {
        Folder::with_work(work).run_work(user, start).exits(0);
    }
}

#[test]
fn what_is_passed_is_reached_and_nothing_else() {
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [tcp_port, udp_port] = [tcp.local_addr(), udp.local_addr()].map(|it| it.unwrap().port());
    std::thread::spawn(move || tcp.incoming().flatten().for_each(echo));
    std::thread::spawn(move || {
        while let Ok((_, client)) = udp.recv_from(&mut [0]) {
            udp.send_to(b"!", client).unwrap();
        }
    });
    let work = format!(
        "for family, kind, address in [(2, 1, ('localhost', {tcp_port})), (2, 2, ('127.0.0.1', {udp_port})), (1, 1, 'db.sock')]:\n    \
        client = socket.socket(family, kind); client.settimeout(60); client.connect(address)\n    \
        client.send(b'!'); assert client.recv(1) == b'!'"
    );
    for (user, start) in each_way() {
        let folder = Folder::with_work(&work);
        let unix = UnixListener::bind(folder.path("db.sock")).unwrap();
        std::thread::spawn(move || unix.incoming().flatten().for_each(echo));
        let ports = format!("'LocalHost:{tcp_port}', '127.0.0.1:{udp_port}'");
        folder.write("failshut.toml", format!("sandbox.pass = [{ports}, './db.sock']"));
        folder.run_work(user, start).exits(0);
        folder.write("failshut.toml", format!("sandbox.pass = [{ports}]\nsandbox.keep = ['.']"));
        folder.run_work(user, start).exits(3).says("db.sock, so an effect may have gone unjudged");
    }
}

#[test]
fn a_finding_stands_beside_what_was_blocked_and_a_merge_keeps_both() {
    let (port, _) = real_server();
    let attempt =
        format!("if gate.ask() is False: socket.socket().connect_ex(('127.0.0.1', {port}))");
    let folder = Folder::with_work(&attempt);
    for shard in 0..2 {
        folder
            .run(&format!("run s.toml --seeds 0 --shard {shard}/2 --out {shard} -- python3 a.py"));
    }
    folder.run("merge 0 1").exits(3).says(&format!("a connection to 127.0.0.1:{port},"));
    let folder = Folder::with_work(&format!("{attempt}; gate.pay()"));
    folder
        .run_work(User::Own, "fork")
        .exits(1)
        .says("FAIL refusal-holds")
        .says("the sandbox blocked");
}

#[test]
fn a_server_of_its_own_excuses_only_what_it_could_have_answered() {
    let listen = "server = socket.create_server(('127.0.0.1', 8000))";
    for (attempt, blocked) in [
        ("socket.socket().connect_ex(('127.0.0.2', 8000))", "127.0.0.2:8000"),
        (
            "socket.socket(type=socket.SOCK_DGRAM).sendto(b'!', ('127.0.0.1', 8000))",
            "127.0.0.1:8000",
        ),
    ] {
        let folder = Folder::with_work(&format!("{attempt}; {listen}"));
        folder.run_work(User::Own, "cold").exits(3);
        assert_eq!(folder.report("failshut-out")["blocked"], json!([blocked]));
    }
}

#[test]
fn a_message_to_a_real_socket_and_a_write_to_a_real_pipe_are_blocked_and_named() {
    let work = "for attempt in [lambda: socket.socket(1, 2).sendmsg([b'!'], [], 0, 'real.sock'), lambda: open('pipe', 'w')]:\n    \
        try: attempt(); sys.exit()\n    except OSError: pass";
    let folder = Folder::with_work(work);
    let socket = UnixDatagram::bind(folder.path("real.sock")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    folder.run_work(User::Own, "cold").exits(3).says("pipe (a named pipe), ").says("real.sock,");
    folder.write("a.py", folder.read("a.py").replace("open('pipe', 'w')", "open('/')"));
    folder.write("failshut.toml", "sandbox.keep = ['.']");
    folder.run_work(User::Own, "cold").exits(3).says("real.sock,");
    socket.set_nonblocking(true).unwrap();
    assert!(socket.recv(&mut [0]).is_err());
}
