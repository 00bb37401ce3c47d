"""Reports each function that may be the tool's. failshut picks one: `src/survey/local/`."""

from __future__ import annotations

import inspect
import os
import re
import sys
import threading
from collections import Counter
from types import CodeType, FrameType
from typing import Any

from . import line
from .values import holds_any, plain

STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__), "<")
REPORTS_MAX = 400
# Of one function, where all are wanted. `src/survey/call_path/functions.rs` has its twin.
VISITS_MAX = 50


def is_installed(file: str) -> bool:
    return "-packages" + os.sep in file


def parameters(code: CodeType) -> tuple[str, ...]:
    starred = (code.co_flags & flag != 0 for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS))
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + sum(starred)]


def letters(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


class Search:
    def __init__(self, wanted: dict[str, Any]) -> None:
        self.names = [letters(name) for name in wanted["names"]]
        self.keys = set(wanted["keys"])
        self.values = wanted["values"]
        self.is_for_all = wanted["is_for_all"]
        self.visits: Counter[CodeType] = Counter()
        self.traced = threading.local()
        self.has_begun = False
        self.is_possible: dict[CodeType, bool] = {}
        # A coroutine is entered again after each wait.
        self.frames: dict[FrameType, str] = {}
        self.has_thrown: set[FrameType] = set()
        # Now, since a thread that looks up the model's host may later run the tool.
        threading.settrace(self.on_call)
        self.include_starters_of_threads()

    def include_starters_of_threads(self) -> None:
        """One that has another thread ask the model may cause no event before its tool runs."""
        start = threading.Thread.start

        def start_traced(thread: threading.Thread) -> None:
            self.include_this_thread()
            start(thread)

        threading.Thread.start = start_traced  # type: ignore[method-assign, assignment]

    def include_this_thread(self) -> None:
        if not vars(self.traced):
            self.traced.yes = True
            sys.settrace(self.on_call)

    def is_named(self, code: CodeType) -> bool:
        own = letters(code.co_name)
        return len(own) > 1 and any(it.endswith(own) or it in own for it in self.names)

    def takes_keys(self, code: CodeType) -> bool:
        return bool(self.keys) and self.keys <= set(parameters(code))

    def may_be_tool(self, code: CodeType) -> bool:
        if is_installed(code.co_filename):
            return self.is_named(code) or self.takes_keys(code)
        is_function = code.co_flags & inspect.CO_OPTIMIZED and ".0" not in parameters(code)
        return bool(is_function) and not code.co_filename.startswith(STANDARD_LIBRARY)

    def on_call(self, frame: FrameType, _event: str, _: object) -> Any:
        code = frame.f_code
        if not self.has_begun:
            return None
        if code not in self.is_possible:
            self.is_possible[code] = self.may_be_tool(code)
        if self.is_possible[code] and frame not in self.frames and self.has_room_for(code):
            self.report(frame, code)
        return self.on_step if frame in self.frames else None

    def has_room_for(self, code: CodeType) -> bool:
        self.visits[code] += 1
        if self.is_for_all:
            return self.visits[code] <= VISITS_MAX
        return len(self.frames) < REPORTS_MAX

    def report(self, frame: FrameType, code: CodeType) -> None:
        given = frame.f_locals
        arguments = {name: plain(given.get(name)) for name in parameters(code)}
        has_other_sign = self.is_named(code) or self.takes_keys(code)
        needs_values = bool(self.values) and is_installed(code.co_filename)
        is_wanted = self.is_for_all or holds_any(arguments, self.values)
        if is_wanted or has_other_sign and not needs_values:
            self.frames[frame] = line.new_id()
            place = {"file": code.co_filename, "line": code.co_firstlineno, "name": code.co_name}
            line.tell(enter={"id": self.frames[frame], "place": place, "arguments": arguments})

    def on_step(self, frame: FrameType, event: str, detail: Any) -> Any:
        if event == "exception" and not issubclass(detail[0], (StopIteration, StopAsyncIteration)):
            self.has_thrown.add(frame)
        elif event == "return":
            is_error = detail is None and frame in self.has_thrown
            outcome = {"error": ""} if is_error else {"result": plain(detail)}
            line.tell(leave={"id": self.frames[frame], "outcome": outcome})
        return self.on_step
