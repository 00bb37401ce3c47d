"""Shakes hands once in the zygote, in memory. OpenSSL looks up and keeps much on a first use."""

from __future__ import annotations

import os
import ssl
from contextlib import suppress

FLIGHTS = 4


def practise(context: ssl.SSLContext) -> None:
    """A client's context keeps no session, so a fork finds nothing of this but OpenSSL's caches."""
    with suppress(OSError, KeyError):
        folder = os.path.dirname(os.environ["FAILSHUT_AUTHORITIES"])
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(os.path.join(folder, "practice.pem"))
        serving.set_ecdh_curve("prime256v1")
        inward, outward = ssl.MemoryBIO(), ssl.MemoryBIO()
        client = context.wrap_bio(inward, outward, server_hostname="failshut.invalid")
        server = serving.wrap_bio(outward, inward, server_side=True)
        for side in [client, server] * FLIGHTS:
            with suppress(ssl.SSLWantReadError):
                side.do_handshake()
