"""The zygote itself: it imports once, and forks for each case."""

from __future__ import annotations

import atexit
import gc
import io
import json
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile

from . import head_start
from .huge_pages import collapse_memory
from .subject import Subject, file_of


def serve(subject: Subject, import_list: str, port: int) -> None:
    gc.disable()
    refusal = prepare(import_list)
    shared, folder = mark_shared_modules(), os.getcwd()
    # So that no collection in a case visits, and thereby copies, what the imports made.
    gc.freeze()
    collapse_memory()
    flush()
    variables = next_case(port, refusal=refusal or "")
    while True:
        # Before the fork, since the preloaded library reads some of them as that returns.
        os.environ.update(variables.items() - os.environ.items())
        child = os.fork()
        if child == 0:
            play(subject, shared, folder)
        port = int(variables["FAILSHUT_URL"].rpartition(":")[2])
        variables = next_case(port, exit_code=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def prepare(import_list_file: str) -> str | None:
    """Does what every case would. Says why, if the subject then cannot be forked."""
    with open(import_list_file, encoding="utf-8") as file:
        import_list = json.load(file)
    refusal = import_early(import_list["modules"])
    guard_variables(import_list["frozen"], import_list_file + ".spoilt")
    head_start.describe_platform()
    head_start.build_models(import_list["models"])
    head_start.evaluate_type_hints(import_list["hints"])
    head_start.parse_replies(import_list["replies"])
    head_start.make_tls_contexts(import_list["tls"])
    return refusal


def mark_shared_modules() -> set[str]:
    """Lists this module last, so that whatever a case imports comes after it."""
    sys.modules[__name__] = sys.modules.pop(__name__)
    return set(sys.modules) - {"__main__"}


def import_early(modules: dict[str, str | None]) -> str | None:
    for name, file in modules.items():
        try:
            __import__(name)
        except Exception:  # noqa: BLE001 - it may need what the subject does first.
            return None
        if file_of(sys.modules.get(name)) != file:
            return f"its `{name}` is not the one that Python finds by itself"
        if len(sys._current_frames()) > 1:
            return f"importing `{name}` starts a thread"
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        return "its imports start a process"
    return None


def guard_variables(frozen: dict[str, str], complaint: str) -> None:
    """Tells failshut if a case sets a variable that an early import has already read."""

    def guarded(change: Callable[..., None]) -> Callable[..., None]:
        def note_and_change(name: str | bytes, *value: object) -> None:
            if package := frozen.get(os.fsdecode(name)):
                why = f"a case sets {os.fsdecode(name)}, which `{package}` reads as it is imported"
                with open(complaint, "w", encoding="utf-8") as out:
                    out.write(why)
            change(name, *value)

        return note_and_change

    for name in ("putenv", "unsetenv"):
        setattr(os, name, guarded(getattr(os, name)))


def next_case(port: int, **news: object) -> dict[str, str]:
    """Tells how the last case ended, and waits for the variables of the next."""
    body = json.dumps({**news, "life": int(os.environ.get("FAILSHUT_LIFE", 0))}).encode()
    with socket.socket() as connection:
        connection.settimeout(None)
        connection.connect(("127.0.0.1", port))
        head = b"POST /forked HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % len(body)
        connection.sendall(head + body)
        with connection.makefile("rb") as reply:
            return dict(json.loads(reply.read().partition(b"\r\n\r\n")[2]))


def play(subject: Subject, shared: set[str], folder: str) -> None:
    """Runs the subject in this fork, and ends it as Python would."""
    code = 1
    try:
        take_console(os.environ.get("FAILSHUT_CONSOLE", ""))
        # The zygote's own is in a layer of the sandbox that has been thrown away.
        os.chdir(folder)
        if words := os.environ.pop("FAILSHUT_COMMAND", None):
            subject.take_arguments(json.loads(words))
        gc.enable()
        code = exit_code_of(subject)
        # Threads and exit handlers may yet run a tool, or write a receipt.
        getattr(sys.modules.get("threading"), "_shutdown", lambda: None)()
        atexit._run_exitfuncs()
        unload_all_but(shared)
        flush()
    finally:
        os._exit(code)


def take_console(path: str) -> None:
    """Leads a group of its own, as a cold start does, with the case's standard input."""
    is_terminal = path.startswith("/dev/pts/")
    if is_terminal:
        os.setsid()
    else:
        os.setpgid(0, 0)
    if path:
        console = os.open(path, os.O_RDWR if is_terminal else os.O_RDONLY)
        for number in range(1 + is_terminal):
            os.dup2(console, number)
        os.close(console)
        # The old one has found that its file can seek.
        sys.stdin = sys.__stdin__ = open(0, closefd=False, errors=sys.stdin.errors)  # type: ignore[misc]
    if is_terminal:
        sys.stdout = sys.__stdout__ = open(1, "w", closefd=False, errors=sys.stdout.errors)  # type: ignore[misc]


def unload_all_but(shared: set[str]) -> None:
    """Finalises what the case made, at a fraction of the cost of unloading everything."""
    # The collector may close a file before the buffer in front of it. It lists nothing frozen.
    for made in gc.get_objects():
        if type(made) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                made.flush()
    # Merely to look at a shared name would cost the fork a copy of its page.
    later = takewhile(lambda name: name != __name__, reversed(sys.modules))
    for name in {"__main__", *later} - shared:
        sys.modules.pop(name, None)
    gc.collect()


def exit_code_of(subject: Subject) -> int:
    try:
        subject.run()
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) & 0xFF
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:  # noqa: BLE001 - whatever it is, Python would print it.
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream and not stream.closed:
            stream.flush()
