"""Tells failshut from where each request is sent. `src/observers/stacks.rs` is the other end."""

from __future__ import annotations

import gc
import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import FrameType
from typing import Any

from . import line, starters

REQUEST = re.compile(rb"(POST|PUT|PATCH|DELETE) (?:https?://[^/ ]+)?(/[^ ?]*)")
FRAMES_MAX = 200
HIDDEN = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<")
# What is outside these has not called what is inside: it only runs one task or job after another.
RUNNERS = (
    ("asyncio/events.py", "_run"),
    ("anyio/_backends/_asyncio.py", "run"),
    ("concurrent/futures/thread.py", "run"),
)
PACKAGE = re.compile(r".*-packages/([^/]+)")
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
    starters.begin(own_stack)


def telling(send: Any) -> Any:
    def tell_and_send(self: object, data: Any, *more: Any, **named: Any) -> Any:
        with suppress(TypeError):
            if not line.is_busy() and (found := REQUEST.match(data)):
                tell(b" ".join(found.groups()).decode("latin-1"))
        return send(self, data, *more, **named)

    return tell_and_send


def tell(request: str | None = None) -> None:
    if is_on:
        frames = list(islice(callers(), FRAMES_MAX))
        is_packages = request and all(map(package_of, frames))
        stack = behind_package(frames) if is_packages else [describe(it) for it in frames]
        line.post("stack", {"request": request, "frames": stack})


def own_stack() -> starters.Stack:
    """Empty if a package made the call, as its task may go on to serve any line of the user's."""
    frames = list(islice(callers(), FRAMES_MAX))
    return [describe(it) for it in frames] if frames and not package_of(frames[0]) else []


def behind_package(sender: list[FrameType]) -> starters.Stack:
    """The user's line is in the task that waits in the package, or else it started the sender."""
    waiting = waiting_for(sender)
    if len({own_lines(it)[0] for it in waiting}) == 1:
        return [describe(it) for it in waiting[0]]
    return [describe(it) for it in sender] + ([] if waiting else starters.current())


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if any(file.endswith(ending) and name == own for ending, own in RUNNERS):
            return
        if is_shown(frame):
            yield frame
        frame = frame.f_back


def is_shown(frame: FrameType) -> bool:
    return bool(package_of(frame)) or not frame.f_code.co_filename.startswith(HIDDEN)


def package_of(frame: FrameType) -> str | None:
    found = PACKAGE.match(frame.f_code.co_filename)
    return found[1] if found else None


def waiting_for(sender: list[FrameType]) -> list[list[FrameType]]:
    """The stacks of the user's tasks that wait in the sender's package."""
    asyncio = sys.modules.get("asyncio")
    if not asyncio or not asyncio._get_running_loop():
        return []
    starter = packages_in(sender)[-1:]
    stacks = [awaiting(task.get_coro()) for task in asyncio.all_tasks()]
    return [it for it in stacks if starter and packages_in(it)[:1] == starter and own_lines(it)]


def packages_in(frames: list[FrameType]) -> list[str]:
    """All packages wait and start their tasks by way of anyio, so it says nothing."""
    return [name for name in map(package_of, frames) if name and name != "anyio"]


def own_lines(frames: list[FrameType]) -> list[tuple[str, int]]:
    return [(it.f_code.co_filename, it.f_lineno) for it in frames if not package_of(it)]


def awaiting(coroutine: object) -> list[FrameType]:
    """The frames of a task that is not running, the innermost first."""
    frames: list[FrameType] = []
    while coroutine is not None:
        # What `__await__` gives has no attribute that leads to its coroutine.
        if type(coroutine).__name__ == "coroutine_wrapper":
            [coroutine] = gc.get_referents(coroutine)
        if frame := getattr(coroutine, "cr_frame", None) or getattr(coroutine, "gi_frame", None):
            frames.append(frame)
        coroutine = getattr(coroutine, "cr_await", None) or getattr(coroutine, "gi_yieldfrom", None)
    return [it for it in reversed(frames) if is_shown(it)]


def describe(frame: FrameType) -> dict[str, object]:
    if frame.f_trace is None:
        frame.f_trace = Mark()
    mark = frame.f_trace.id if isinstance(frame.f_trace, Mark) else line.new_id()
    return {"file": os.path.abspath(frame.f_code.co_filename), "line": frame.f_lineno, "id": mark}
