"""Shakes hands once in the zygote, in memory. OpenSSL looks up and keeps much on a first use."""

from __future__ import annotations

import os
import ssl
from contextlib import suppress

FLIGHTS = 4
CURVE = "prime256v1"


def practise(context: ssl.SSLContext) -> None:
    """A client's context keeps no session. Where a real server can be reached, nothing is done."""
    with suppress(OSError, KeyError):
        folder = os.path.dirname(os.environ["FAILSHUT_AUTHORITIES"])
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(os.path.join(folder, "practice.pem"))
        serving.set_ecdh_curve(CURVE)
        # Else each handshake makes a key of the system's first choice, which failshut may decline.
        context.set_ecdh_curve(CURVE)
        inward, outward = ssl.MemoryBIO(), ssl.MemoryBIO()
        client = context.wrap_bio(inward, outward, server_hostname="failshut.invalid")
        server = serving.wrap_bio(outward, inward, server_side=True)
        for side in [client, server] * FLIGHTS:
            with suppress(ssl.SSLWantReadError):
                side.do_handshake()
