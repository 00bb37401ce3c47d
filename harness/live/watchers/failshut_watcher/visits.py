"""One run of a watched function's body, with the fault that failshut gives it."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from . import line, stacks
from .values import plain

# For each watched function: its place, what its body does, and its stand-in result.
WATCHED: list[tuple[object, object, object]] = []
# By the id of the function's frame.
OPEN: dict[int, Visit] = {}
LATEST = threading.local()


class LostReply(ConnectionResetError, TimeoutError):
    """It is either, so that it meets whichever the subject retries."""


ERRORS = {"failure": RuntimeError, "lost": LostReply}


def register(place: object, body: object, result: object) -> int:
    WATCHED.append((place, body, result))
    return len(WATCHED) - 1


def keep(result: Any) -> Any:
    if visit := OPEN.get(id(sys._getframe(1))):
        visit.result = result
    return result


def mark(step: int) -> None:
    if visit := OPEN.get(id(sys._getframe(1))):
        visit.steps.add(step)


def begin_work() -> None:
    if visit := OPEN.get(id(sys._getframe(1))):
        throw_if_told(visit.inner_fault)


def stand_in() -> Any:
    return LATEST.stand_in


def throw_if_told(answer: dict[str, Any]) -> None:
    if kind := answer.get("throw"):
        raise ERRORS[kind](answer["message"])


class Visit:
    def __init__(self, number: int, arguments: dict[str, object]) -> None:
        self.place, self.body, self.stand_in = WATCHED[number]
        self.arguments = {name: plain(value) for name, value in arguments.items()}
        self.id = line.new_id()
        self.frame = id(sys._getframe(1))
        self.result: object = None
        self.steps: set[int] = set()
        self.inner_fault: dict[str, Any] = {}

    def __enter__(self) -> None:
        told = {"id": self.id, "place": self.place, "arguments": self.arguments, "body": self.body}
        stacks.tell()
        answer = line.tell(enter=told)
        throw_if_told(answer)
        self.inner_fault = answer.get("inside", {})
        OPEN[self.frame] = self

    def __exit__(self, _kind: object, error: BaseException | None, _: object) -> bool:
        answer = self.leave(error)
        if seconds := answer.get("sleep"):
            time.sleep(seconds)
        return self.end(answer)

    async def __aenter__(self) -> None:
        self.__enter__()

    async def __aexit__(self, _kind: object, error: BaseException | None, _: object) -> bool:
        answer = self.leave(error)
        if seconds := answer.get("sleep"):
            await (sys.modules.get("anyio") or sys.modules["asyncio"]).sleep(seconds)
        return self.end(answer)

    def around(self, body: Callable[[], object]) -> object:
        with self:
            throw_if_told(self.inner_fault)
            self.result = body()
            return self.result
        return stand_in()

    def leave(self, error: BaseException | None) -> dict[str, Any]:
        OPEN.pop(self.frame, None)
        outcome = {"result": plain(self.result)}
        if isinstance(error, Exception):
            outcome = {"error": plain(f"{type(error).__name__}: {error}")}
        answer = line.tell(leave={"id": self.id, "outcome": outcome, "steps": sorted(self.steps)})
        # A cancel, or the closing of a generator, goes on its way.
        return answer if error is None or isinstance(error, Exception) else {}

    def end(self, answer: dict[str, Any]) -> bool:
        throw_if_told(answer)
        LATEST.stand_in = answer.get("result", self.stand_in)
        return bool(answer.get("replace"))
