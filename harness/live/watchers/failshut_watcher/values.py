"""Turns what a function is handed into JSON, and runs none of the subject's code to do so."""

from __future__ import annotations

import enum
import math
import types
from contextlib import suppress
from typing import Any

# Stands for a value that has no such form, or is past a limit.
OPAQUE = "\0"
DEPTH_MAX = 8
VALUES_MAX = 600
NOT_DATA = (type, types.FunctionType, types.MethodType, types.ModuleType, BaseException)


def plain(value: object) -> Any:
    return Walk().convert(value, DEPTH_MAX)


class Walk:
    def __init__(self) -> None:
        self.left = VALUES_MAX

    def convert(self, value: Any, depth: int) -> Any:
        self.left -= 1
        kind = type(value)
        if self.left < 0 or depth == 0 or issubclass(kind, NOT_DATA):
            return OPAQUE
        if issubclass(kind, enum.Enum):
            return self.convert(value._value_, depth - 1)
        if issubclass(kind, str):
            return str.encode(value, errors="replace").decode()
        if value is None or kind is bool or kind is int and value.bit_length() < 64:
            return value
        if kind is float and math.isfinite(value):
            return value
        if kind in (list, tuple):
            return [self.convert(item, depth - 1) for item in value[:VALUES_MAX]]
        members = dict.items(value) if issubclass(kind, dict) else fields(value)
        if members is None:
            return OPAQUE
        named = [(key, item) for key, item in list(members)[:VALUES_MAX] if type(key) is str]
        return {key: self.convert(item, depth - 1) for key, item in named}


def fields(value: object) -> list[tuple[str, object]] | None:
    with suppress(AttributeError, TypeError):
        own = object.__getattribute__(value, "__dict__")
        return [it for it in own.items() if not str(it[0]).startswith("_")] or None
    with suppress(AttributeError):
        names = vars(type(value)).get("__dataclass_fields__", ())
        return [(name, object.__getattribute__(value, name)) for name in names] or None
    return None


def holds_any(converted: Any, wanted: list[object]) -> bool:
    if isinstance(converted, dict):
        converted = list(converted.values())
    if isinstance(converted, list):
        return any(holds_any(item, wanted) for item in converted)
    return converted in wanted
