"""Forks a Python subject for each case, from a process that has done its imports.

`zygote.py learn LIST NAMES TARGET...` runs the subject once, and writes to LIST what it imported.
NAMES are the variables that differ from case to case.
`zygote.py serve LIST PORT TARGET...` imports that, and then plays the cases that it is given.
TARGET is `script.py ARGUMENT...` or `-m module ARGUMENT...`.

It runs on the subject's own Python, and is itself a subject's first code: so it imports little.
"""

from __future__ import annotations

import atexit
import builtins
import gc
import importlib.machinery
import io
import json
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType, ModuleType

MODE, LIST, DETAIL, *TARGET = sys.argv[1:]
IS_MODULE = TARGET[0] == "-m"
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
INSTALLED = tuple(f"{os.sep}{kind}-packages{os.sep}" for kind in ("site", "dist"))
# Code that is installed may be the subject's own too.
OWN_PACKAGE = TARGET[1].partition(".")[0] if IS_MODULE else "__main__"


def is_shared(name: str, file: str | None) -> bool:
    """Whether a module is someone else's. The subject's own are imported anew in every case."""
    if name.partition(".")[0] in (OWN_PACKAGE, "__main__"):
        return False
    if file is None or file.startswith(("<frozen", STANDARD_LIBRARY)):
        return True
    return any(part in file for part in INSTALLED)


def file_of(module: object) -> str | None:
    # Through its dictionary, so that a lazy module stays unloaded.
    names = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
    file = names.get("__file__") or next(iter(names.get("__path__") or ()), None)
    return file if isinstance(file, str) else None


class Learner:
    """Notes each import as it begins, and the first that would go otherwise in the zygote."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.changing = set(DETAIL.split(","))
        # Each name, with the shared module whose import it was part of.
        self.imports: dict[str, str | None] = {}
        # Shared modules that cannot be imported early, each with the reason.
        self.unfit: dict[str, str] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.imports.setdefault(name, importing())

    def note_read(self, variable: str) -> None:
        if variable in self.changing and (module := importing()):
            self.unfit.setdefault(module, f"`{module}` reads {variable} as it is imported")

    def note_event(self, event: str, arguments: tuple[bytes, ...]) -> None:
        if event in ("os.putenv", "os.unsetenv") and not importing():
            self.changing.add(os.fsdecode(arguments[0]))

    def write(self) -> None:
        if os.getpid() != self.pid:
            return
        loaded = [name for name in list(self.imports) if sys.modules.get(name) is not None]
        files = {name: file_of(sys.modules[name]) for name in loaded}
        for name, file in files.items():
            if (module := self.imports[name]) and not is_shared(name, file):
                self.unfit.setdefault(module, f"`{module}` imports the subject's own `{name}`")
        early, why = {}, None
        for name, file in files.items():
            if why := self.unfit.get(name):
                break
            if is_shared(name, file):
                early[name] = file
        with open(LIST, "w", encoding="utf-8") as out:
            json.dump({"modules": early, "cut_short": why}, out)


def importing() -> str | None:
    """The outermost shared module that is being imported just now."""
    for frame in reversed(list(callers())):
        name = frame.f_globals.get("__name__", "__main__")
        if frame.f_code.co_name == "<module>" and is_shared(name, frame.f_code.co_filename):
            return str(name)
    return None


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def learn() -> None:
    learner, real_get, real_exit = Learner(), type(os.environ).__getitem__, os._exit

    def get(environment: os._Environ[str], variable: str) -> str:
        learner.note_read(variable)
        return real_get(environment, variable)

    def exit_at_once(code: int) -> None:
        learner.write()
        real_exit(code)

    patches = [(type(os.environ), "__getitem__", get), (os, "_exit", exit_at_once)]
    for owner, name, replacement in patches:
        setattr(owner, name, replacement)
    sys.meta_path.insert(0, learner)
    sys.addaudithook(learner.note_event)
    atexit.register(learner.write)
    run_subject()


def import_early() -> str | None:
    """Imports what the subject will. Says why, if it then cannot be forked."""
    with open(LIST, encoding="utf-8") as listed:
        modules: dict[str, str | None] = json.load(listed)["modules"]
    for name, file in modules.items():
        try:
            __import__(name)
        except Exception:  # noqa: BLE001 - it may need what the subject does first.
            return None
        if file_of(sys.modules.get(name)) != file:
            return f"its `{name}` is not the one that Python finds by itself"
        if len(sys._current_frames()) > 1:
            return f"importing `{name}` starts a thread"
    return None


def serve() -> None:
    gc.disable()
    refusal = import_early()
    # So that no collection in a case visits, and thereby copies, what the imports made.
    gc.freeze()
    flush()
    variables = next_case(int(DETAIL), refusal or "")
    while True:
        child = os.fork()
        if child == 0:
            play(variables)
        port = int(variables["FAILSHUT_URL"].rpartition(":")[2])
        variables = next_case(port, f"the subject ends with {described(os.waitpid(child, 0)[1])}")


def described(status: int) -> str:
    if os.WIFSIGNALED(status):
        return f"signal: {os.WTERMSIG(status)}"
    return f"exit status: {os.WEXITSTATUS(status)}"


def next_case(port: int, how: str) -> dict[str, str]:
    """Tells how the last case ended, and waits for the variables of the next."""
    body = json.dumps({"how": how}).encode()
    with socket.socket() as connection:
        connection.settimeout(None)
        connection.connect(("127.0.0.1", port))
        connection.sendall(b"POST /done HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % len(body) + body)
        with connection.makefile("rb") as reply:
            return dict(json.loads(reply.read().partition(b"\r\n\r\n")[2]))


def play(variables: dict[str, str]) -> None:
    """Runs the subject in this fork, and ends it as Python would."""
    code, shared = 1, set(sys.modules) - {"__main__"}
    try:
        os.setpgid(0, 0)
        os.environ.update(variables)
        gc.enable()
        code = exit_code_of_subject()
        # Threads and exit handlers may yet run a tool, or write a receipt.
        getattr(sys.modules.get("threading"), "_shutdown", lambda: None)()
        atexit._run_exitfuncs()
        unload_all_but(shared)
        flush()
    finally:
        os._exit(code)


def unload_all_but(shared: set[str]) -> None:
    """Finalises what the case made, at a fraction of the cost of unloading everything."""
    # The collector may close a file before the buffer in front of it. It lists nothing frozen.
    for made in gc.get_objects():
        if type(made) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                made.flush()
    for name in set(sys.modules) - shared:
        del sys.modules[name]
    gc.collect()


def exit_code_of_subject() -> int:
    try:
        run_subject()
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) & 0xFF
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:  # noqa: BLE001 - whatever it is, Python would print it.
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def run_subject() -> None:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    if IS_MODULE:
        # What `python -m` itself calls.
        vars(__import__("runpy"))["_run_module_as_main"](TARGET[1])
        return
    file = os.path.join(os.getcwd(), TARGET[0])
    loader = importlib.machinery.SourceFileLoader("__main__", file)
    vars(main).update(__file__=file, __cached__=None, __loader__=loader)
    exec(loader.source_to_code(loader.get_data(file), file), vars(main))


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream and not stream.closed:
            stream.flush()


def stand_in_for_subject() -> None:
    """Makes the arguments and the module path what they would be without this file."""
    sys.argv[:] = ["-m", *TARGET[2:]] if IS_MODULE else TARGET
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        sys.path[0] = os.getcwd() if IS_MODULE else os.path.dirname(os.path.realpath(TARGET[0]))


# Its names must outlast its place in `sys.modules`.
ZYGOTE = sys.modules["__main__"]
stand_in_for_subject()
learn() if MODE == "learn" else serve()
