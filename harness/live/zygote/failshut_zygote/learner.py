"""Watches one run of the subject, to learn what can be done once for all cases."""

from __future__ import annotations

import atexit
import json
import os
import signal
import sys
from collections.abc import Iterator
from types import FrameType

from . import head_start
from .subject import Subject, file_of, is_installed

# Audit events that leave something outside the process, which all forks would then share.
SHARING = (
    "tempfile.mkdtemp",
    "tempfile.mkstemp",
    "mmap.__new__",
    "sqlite3.connect",
    "socket.connect",
)


class Learner:
    """Notes each import as it begins, and the first that would go otherwise in the zygote."""

    def __init__(self, subject: Subject, changing: set[str]) -> None:
        self.subject = subject
        # Variables that are not as the zygote has them.
        self.changing = changing
        # Each module, with the package whose import it was part of.
        self.imports: dict[str, str | None] = {}
        # Packages that cannot be imported early, each with the reason.
        self.unfit: dict[str, str] = {}
        # Each variable that has been read during an import, with the package.
        self.readers: dict[str, str] = {}
        self.read_outside_imports: set[str] = set()
        # Packages that go through all variables, and so read failshut's own with no use for them.
        self.listers: set[str | None] = set()
        # Modules that the subject's own code imports after its first connection.
        self.late: set[str] | None = None

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.imports.setdefault(name, self.importing())
        if self.late is not None and path is None and self.is_asked_by_subject():
            self.late.add(name)

    def note_read(self, variable: str) -> None:
        package = self.importing()
        if not package:
            self.read_outside_imports.add(variable)
        elif variable.startswith("FAILSHUT_") and package in self.listers:
            return
        elif variable in self.changing:
            self.rule_out(package, f"reads {variable} as it is imported")
        else:
            self.readers.setdefault(variable, package)

    def note_event(self, event: str, arguments: tuple[bytes, ...]) -> None:
        if event in ("os.putenv", "os.unsetenv"):
            self.note_write(os.fsdecode(arguments[0]))
        elif event in SHARING and (package := self.importing()):
            self.rule_out(package, f"calls {event} as it is imported")
        if event == "socket.connect" and self.late is None:
            self.late = set()

    def note_write(self, variable: str) -> None:
        package = self.importing()
        if not package:
            self.changing.add(variable)
        elif variable in self.read_outside_imports:
            self.rule_out(package, f"sets {variable} after the subject has read it")

    def rule_out(self, package: str, why: str) -> None:
        self.unfit.setdefault(package, f"`{package}` {why}")

    def is_asked_by_subject(self) -> bool:
        """Whether the import that has just begun is a line of the subject's own."""
        for frame in callers():
            name = frame.f_globals.get("__name__", "__main__")
            if name.partition(".")[0] not in ("importlib", "_frozen_importlib", __package__):
                return self.subject.owns(name, frame.f_code.co_filename)
        return False

    def importing(self) -> str | None:
        """The outermost module of someone else's that is being imported just now."""
        for frame in reversed(list(callers())):
            name, code = frame.f_globals.get("__name__", "__main__"), frame.f_code
            if code.co_name == "<module>" and not self.subject.owns(name, code.co_filename):
                return str(name)
        return None

    def import_list(self) -> dict[str, object]:
        loaded = [name for name in list(self.imports) if sys.modules.get(name) is not None]
        files = {name: file_of(sys.modules[name]) for name in loaded}
        own = {name for name, file in files.items() if self.subject.owns(name, file)}
        for name in own:
            if package := self.imports[name]:
                self.rule_out(package, f"imports the subject's own `{name}`")
        # Under a fault it may come later or never, and an import can change anything.
        for name in (self.late or set()) - own:
            if is_installed(files.get(name)):
                self.rule_out(name, "is imported only after a request")
        early, cut_short = {}, None
        for name, file in files.items():
            # Any later import may bring that package with it.
            if cut_short := self.unfit.get(name):
                break
            if name not in own:
                early[name] = file
        readers = self.readers.items()
        frozen = {name: by for name, by in readers if by in early and name not in self.changing}
        return {"modules": early, "cut_short": cut_short, "frozen": frozen}


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def learn(subject: Subject, import_list: str, changing: set[str]) -> None:
    learner, pid = Learner(subject, changing), os.getpid()
    contexts = head_start.watch_tls_contexts(lambda: not learner.importing())
    hints = head_start.watch_type_hints(lambda: not learner.importing())
    replies = head_start.watch_replies()
    real_get, real_list, real_exit = (
        type(os.environ).__getitem__,
        type(os.environ).__iter__,
        os._exit,
    )

    def write() -> None:
        if os.getpid() == pid:
            early_work = {
                "tls": contexts,
                "hints": hints,
                "replies": replies,
                "models": head_start.built_models(),
            }
            with open(import_list, "w", encoding="utf-8") as out:
                json.dump({**learner.import_list(), **early_work}, out)

    def get(environment: os._Environ[str], variable: str) -> str:
        # `os.environb` comes this way too.
        learner.note_read(os.fsdecode(variable))
        return real_get(environment, variable)

    def list_names(environment: os._Environ[str]) -> Iterator[str]:
        learner.listers.add(learner.importing())
        return real_list(environment)

    def exit_at_once(code: int) -> None:
        write()
        real_exit(code)

    patches = [
        (type(os.environ), "__getitem__", get),
        (type(os.environ), "__iter__", list_names),
        (os, "_exit", exit_at_once),
    ]
    for owner, name, replacement in patches:
        setattr(owner, name, replacement)
    sys.meta_path.insert(0, learner)
    sys.addaudithook(learner.note_event)
    atexit.register(write)
    # That is how a service is stopped, and a chat that outlasts its input.
    signal.signal(signal.SIGTERM, lambda *_: exit_at_once(0))
    subject.run()
