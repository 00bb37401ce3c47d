"""Sends failshut one message, and waits for its answer."""

from __future__ import annotations

import itertools
import json
import os
import socket
import threading
from typing import Any

NUMBERS = itertools.count()
STATE = threading.local()


def new_id() -> str:
    return f"{os.getpid()}-{next(NUMBERS)}"


def is_busy() -> bool:
    return bool(getattr(STATE, "is_busy", False))


def tell(**message: object) -> dict[str, Any]:
    return post("function", message)


def post(observer: str, message: object) -> dict[str, Any]:
    """If failshut cannot be reached, the function goes on as it would have."""
    body = json.dumps(message).encode()
    head = f"POST /{observer} HTTP/1.1\r\nconnection: close\r\ncontent-length: {len(body)}\r\n\r\n"
    STATE.is_busy = True
    try:
        with socket.socket() as connection:
            connection.settimeout(None)
            connection.connect(("127.0.0.1", int(os.environ["FAILSHUT_URL"].rpartition(":")[2])))
            connection.sendall(head.encode() + body)
            with connection.makefile("rb") as reply:
                return dict(json.loads(reply.read().partition(b"\r\n\r\n")[2]))
    except (OSError, KeyError, ValueError):
        return {}
    finally:
        STATE.is_busy = False
