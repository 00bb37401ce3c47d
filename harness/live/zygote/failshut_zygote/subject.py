"""Runs a script or a module as Python itself would."""

from __future__ import annotations

import builtins
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
INSTALLED = tuple(f"{os.sep}{kind}-packages{os.sep}" for kind in ("site", "dist"))


class Subject:
    def __init__(self, target: list[str]) -> None:
        self.target = target
        self.module = target[1] if target[0] == "-m" else None

    def stand_in(self) -> None:
        """Makes the arguments and the module path what they would be without the zygote."""
        sys.argv[:] = ["-m", *self.target[2:]] if self.module else self.target
        del sys.path[0]
        if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
            beside = os.path.dirname(os.path.realpath(self.target[0]))
            sys.path.insert(0, os.getcwd() if self.module else beside)

    def take_arguments(self, filled: dict[str, str]) -> None:
        """`filled` has this case's value for each word that is a template."""
        sys.argv[1:] = [filled.get(word, word) for word in sys.argv[1:]]

    def run(self) -> None:
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(__builtins__=builtins, __annotations__={})
        if self.module:
            # What `python -m` itself calls.
            vars(runpy)["_run_module_as_main"](self.module)
            return
        file = os.path.join(os.getcwd(), self.target[0])
        loader = SourceFileLoader("__main__", file)
        vars(main).update(__file__=file, __cached__=None, __loader__=loader)
        exec(loader.source_to_code(loader.get_data(file), file), vars(main))

    def owns(self, name: str, file: str | None) -> bool:
        """Whether a module is its own, and so to be imported anew in every case."""
        # Code that is installed may be its own too.
        if name.partition(".")[0] in ("__main__", (self.module or "").partition(".")[0]):
            return True
        if file is None or file.startswith(("<frozen", STANDARD_LIBRARY)):
            return False
        return not is_installed(file)


def is_installed(file: str | None) -> bool:
    return any(part in (file or "") for part in INSTALLED)


def file_of(module: object) -> str | None:
    # Through its dictionary, so that a lazy module stays unloaded.
    names = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
    file = names.get("__file__") or next(iter(names.get("__path__") or ()), None)
    return file if isinstance(file, str) else None
