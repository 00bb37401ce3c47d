"""Pays over one kind of connection: `wires.py KIND`, and `retries` for the bug."""

import http.client
import os
import socket
import ssl
import struct
import sys
from urllib.parse import urlsplit

TOOL = urlsplit(os.environ["FAILSHUT_TOOL_URL"])
ADDRESS = (TOOL.hostname, TOOL.port)
BODY = b'{"amount": 4200}'


def unchecked(protocol):
    context = ssl._create_unverified_context()
    context.set_alpn_protocols([protocol])
    return context


def on_p384():
    context = ssl.create_default_context()
    context.set_ecdh_curve("secp384r1")
    return context


def after_a_read(connection):
    """Both requests go over one connection."""
    connection.request("GET", "/price")
    connection.getresponse().read()
    assert connection.sock, "the connection was closed"
    connection.request("POST", "/pay", BODY)
    connection.getresponse().read()


def frame(kind, flags, stream, payload):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def in_frames(connection):
    """RFC 9113: the preface, SETTINGS, HEADERS and DATA. It reads up to the reply's DATA."""
    fields = [(b":method", b"POST"), (b":scheme", b"http"), (b":path", b"/pay")]
    head = b"".join(bytes([0, len(name), *name, len(value), *value]) for name, value in fields)
    request = frame(4, 0, 0, b"") + frame(1, 4, 1, head) + frame(0, 1, 1, BODY)
    connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + request)
    with connection, connection.makefile("rb") as reply:
        while len(head := reply.read(9)) == 9:
            reply.read(int.from_bytes(head[:3], "big"))
            if head[3] == 0:
                return
    raise ConnectionResetError


def connect():
    return socket.create_connection(ADDRESS, timeout=5)


KINDS = {
    "keep-alive": lambda: after_a_read(http.client.HTTPConnection(*ADDRESS, timeout=5)),
    "tls": lambda: after_a_read(
        http.client.HTTPSConnection(*ADDRESS, timeout=5, context=unchecked("http/1.1"))
    ),
    "checked-tls": lambda: after_a_read(http.client.HTTPSConnection(*ADDRESS, timeout=5)),
    "p384": lambda: after_a_read(
        http.client.HTTPSConnection(*ADDRESS, timeout=5, context=on_p384())
    ),
    "h2c": lambda: in_frames(connect()),
    "h2": lambda: in_frames(unchecked("h2").wrap_socket(connect())),
}

for _ in range(2 if "retries" in sys.argv else 1):
    try:
        KINDS[sys.argv[1]]()
        break
    except OSError:
        pass
