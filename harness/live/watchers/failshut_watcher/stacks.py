"""Tells failshut from where each request is sent. `src/observers/stacks.rs` is the other end."""

from __future__ import annotations

import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import FrameType
from typing import Any

from . import line

REQUEST = re.compile(rb"(POST|PUT|PATCH|DELETE) (?:https?://[^/ ]+)?(/[^ ?]*)")
FRAMES_MAX = 200
HIDDEN = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<")
# What is outside these has not called what is inside: it only runs one task or job after another.
RUNNERS = (("asyncio/events.py", "_run"), ("anyio/_backends/_asyncio.py", "run"))
is_on = False


class Mark:
    """Names one run of a function. As its tracer it goes with the frame, and keeps none alive."""

    def __init__(self) -> None:
        self.id = line.new_id()

    def __call__(self, *_: object) -> Mark:
        return self


def begin() -> None:
    global is_on  # noqa: PLW0603 - one process has one such state.
    is_on = True
    senders: list[tuple[type, str]] = [(socket.socket, "send"), (socket.socket, "sendall")]
    with suppress(ImportError):
        import ssl

        senders += [(ssl.SSLSocket, "send"), (ssl.SSLObject, "write")]
    for owner, name in senders:
        setattr(owner, name, telling(getattr(owner, name)))


def telling(send: Any) -> Any:
    def tell_and_send(self: object, data: Any, *more: Any, **named: Any) -> Any:
        with suppress(TypeError):
            if not line.is_busy() and (found := REQUEST.match(data)):
                tell(b" ".join(found.groups()).decode("latin-1"))
        return send(self, data, *more, **named)

    return tell_and_send


def tell(request: str | None = None) -> None:
    if is_on:
        frames = [describe(it) for it in islice(callers(), FRAMES_MAX)]
        line.post("stack", {"request": request, "frames": frames})


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if any(file.endswith(ending) and name == own for ending, own in RUNNERS):
            return
        if "-packages/" in file or not file.startswith(HIDDEN):
            yield frame
        frame = frame.f_back


def describe(frame: FrameType) -> dict[str, object]:
    if frame.f_trace is None:
        frame.f_trace = Mark()
    mark = frame.f_trace.id if isinstance(frame.f_trace, Mark) else line.new_id()
    return {"file": os.path.abspath(frame.f_code.co_filename), "line": frame.f_lineno, "id": mark}
