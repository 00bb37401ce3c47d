"""Probes that show failshut what no socket does. One file, with no dependencies.

Outside a failshut run the reporting probes do nothing, so they can stay in your code.
"""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Callable, Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

Status = Literal[
    "running", "completed", "failed", "cancelled", "waiting-for-tool", "waiting-for-approval"
]


class Injected(Exception):
    """Raised by `point` when the plan has a fault there."""


def effect(tool: str, arguments: Mapping[str, Any], *, call: str | None = None) -> None:
    """Report that a local tool is acting."""
    _probe("effect", tool=tool, arguments=dict(arguments), call=call)


def point(site: str, *, call: str | None = None) -> None:
    """A named place at which failshut may make your code raise."""
    if _probe("point", site=site, call=call).get("throw"):
        raise Injected(f"injected error at {site}")


def approve(
    tool: str,
    arguments: Mapping[str, Any],
    *,
    call: str | None = None,
    on_change: Callable[[dict[str, Any]], object] | None = None,
) -> object:
    """Ask the human. The answer comes as it was given: only `True` is a yes.

    `on_change` is given each change that the scenario made while the human thought.
    """
    reply = _probe("approve", tool=tool, arguments=dict(arguments), call=call)
    for change in reply.get("changes", []):
        if on_change:
            on_change(change)
    return reply.get("approved")


def status(stored: Status) -> None:
    """Report the status that was just stored for the run."""
    _probe("status", status=stored)


def receipt(record: Mapping[str, Any], *, call: str | None = None) -> None:
    """Report a receipt that was just stored."""
    _probe("receipt", receipt=dict(record), call=call)


def hop(name: str, *, own_id: str, created_by: str | None) -> None:
    """Report the scenario's hop `name`, which receipts call `own_id`, and the call that made it."""
    _probe("hop", hop=name, own_id=own_id, call=created_by)


def calls() -> list[dict[str, Any]]:
    """The scenario's calls, for a subject that has no model to make them."""
    return list(_probe("calls").get("calls", []))


def _probe(name: str, **fields: object) -> dict[str, Any]:
    # A bare socket, so that no proxy, patch or mock of the subject's HTTP client sees a probe.
    url = urlsplit(os.environ.get("FAILSHUT_URL", ""))
    if not url.hostname or not url.port:
        return {}
    body = json.dumps(fields, default=repr).encode()
    head = f"POST /{name} HTTP/1.1\r\nhost: failshut\r\ncontent-length: {len(body)}\r\n\r\n"
    with socket.create_connection((url.hostname, url.port), timeout=None) as connection:
        connection.sendall(head.encode() + body)
        with connection.makefile("rb") as reply:
            return dict(json.loads(reply.read().partition(b"\r\n\r\n")[2]))
