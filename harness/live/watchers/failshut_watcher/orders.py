"""Carries out what `FAILSHUT_FUNCTIONS` asks for, as late as it can.

No tool can run before the subject has asked its model. By its first connection it has done its
imports, which therefore cost no more than they did.
"""

from __future__ import annotations

import gc
import json
import os
import sys
from functools import cache
from types import FrameType, FunctionType
from typing import Any

from . import line, stacks
from .search import Search
from .wrapping import Wrapper, wrapper_of


@cache
def prepare(text: str) -> None:
    """In a zygote, does once what each fork would. A fork cannot list what the zygote froze."""
    if gc.get_freeze_count():
        installed = [it for it in wrappers(json.loads(text)) if it.is_installed()]
        if installed:
            gc.unfreeze()
            put_in_place(installed)
            gc.freeze()


@cache
def begin(text: str) -> None:
    orders = json.loads(text)
    if orders["tells_stacks"]:
        stacks.begin()
    search = Search(orders["search"]) if orders["search"] else None
    unplaced = [it for it in wrappers(orders) if not it.is_in_place]

    # A server on standard input never connects. It makes a socket as its event loop starts.
    signs = ("socket.connect", "socket.__new__") if is_served_by_pipe() else ("socket.connect",)

    def on_event(event: str, _: object) -> None:
        if event in signs and not line.is_busy():
            put_in_place(unplaced)
            if search:
                search.has_begun = True
        # Python refuses one call of that within another.
        if search and search.has_begun and event != "sys.settrace":
            search.include_this_thread()

    if search or unplaced:
        sys.addaudithook(on_event)
    # A hook that is started for a call does its work at once, and connects to nobody.
    if orders["follows_hooks"] and line.tell(start={}).get("is_on_path"):
        if search:
            search.has_begun = True
            search.include_this_thread()
        else:
            place_as_defined(unplaced)


def place_as_defined(each: list[Wrapper]) -> None:
    """Looks for their functions before each line at the top of their files."""
    files = {it.file for it in each}

    def on_line(frame: FrameType, _event: str, _: object) -> Any:
        values = list(frame.f_globals.values())
        members = [it for own in values if isinstance(own, type) for it in vars(own).values()]
        functions = [it for it in values + members if type(it) is FunctionType]
        for wrapper in each:
            wrapper.put_into(functions)
        return on_line

    def on_call(frame: FrameType, _event: str, _: object) -> Any:
        code = frame.f_code
        return on_line if code.co_name == "<module>" and code.co_filename in files else None

    sys.settrace(on_call)


def is_served_by_pipe() -> bool:
    return os.path.basename(os.path.realpath("/proc/self/fd/0")).startswith(("pipe:", "socket:"))


def wrappers(orders: dict[str, Any]) -> list[Wrapper]:
    places = [it for it in orders["places"] if it["file"].endswith(".py")]
    # An outer function's new code would undo that of one inside it.
    places.sort(key=lambda it: it["line"])
    found = (wrapper_of(it["file"], it["line"], it["name"]) for it in places)
    return [it for it in found if it]


def put_in_place(each: list[Wrapper]) -> None:
    wanted = [it for it in each if not it.is_in_place]
    if wanted:
        functions = [it for it in gc.get_objects() if type(it) is FunctionType]
        for wrapper in wanted:
            wrapper.put_into(functions)
