"""What pytest's `failshut` fixture gives a test."""

from __future__ import annotations

import importlib.metadata
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pytest

__all__ = ["Failshut"]

_Word: TypeAlias = str | os.PathLike[str]
_Words: TypeAlias = str | Sequence[_Word]

_FAILURES = {
    1: "failshut found a violation",
    2: "failshut could not run",
    3: "failshut was inconclusive, which is no pass",
}


class Failshut:
    """Runs failshut. Anything but a pass fails the test, with what failshut printed."""

    def __init__(self, *, out: Path, config: Path | None) -> None:
        self._out, self._config = out, config

    def run(
        self,
        command: _Words = (),
        *,
        config: _Word | None = None,
        env: Mapping[str, str] | None = None,
        args: _Words = (),
    ) -> dict[str, Any]:
        """Search for a fault that breaks the agent, and return what report.json holds.

        With no `command`, it is that of the settings file. `env` has templates such as `{gate}`,
        and `args` are any other arguments of `failshut run`.
        """
        __tracebackhide__ = True
        return self._judge(["run", *_split(args)], command, config, env)

    def replay(
        self,
        case: _Word,
        command: _Words = (),
        *,
        config: _Word | None = None,
        env: Mapping[str, str] | None = None,
        args: _Words = (),
    ) -> dict[str, Any]:
        """Play one saved case against the agent. The rest is as for `run`."""
        __tracebackhide__ = True
        report = self._judge(["replay", _from_here(case), *_split(args)], command, config, env)
        if report["engine"] != "live":
            pytest.fail(f"{case} is a case of the simulator, so your agent never ran", False)
        return report

    def _judge(
        self, words: list[str], command: _Words, config: _Word | None, env: Mapping[str, str] | None
    ) -> dict[str, Any]:
        __tracebackhide__ = True
        if settings := config or self._config:
            words += ["--config", _from_here(settings)]
        words += [f"--env={name}={template}" for name, template in (env or {}).items()]
        words += ["--out", _from_here(self._out), "--", *_split(command)]
        code, printed = _execute(words)
        if code != 0:
            why = _FAILURES.get(code, f"failshut ended with status {code}")
            pytest.fail(f"{why}\n\n{printed}", pytrace=False)
        report = dict(json.loads((self._out / "report.json").read_bytes()))
        if (report["shard"] or {}).get("count", 1) > 1:
            pytest.fail("one shard is no verdict: leave out --shard", pytrace=False)
        return report


def _execute(words: list[str]) -> tuple[int, str]:
    # `python` is then the one that runs the tests, even if its environment was never activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    ended = subprocess.run(
        [_program(), *words],
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    return ended.returncode, ended.stdout


def _program() -> str:
    """The one that came in this package's wheel, if it came in one."""
    wheels = importlib.metadata.distributions(name="failshut")
    files = (file for wheel in wheels for file in wheel.files or [])
    return next((str(file.locate()) for file in files if file.stem == "failshut"), "failshut")


def _split(words: _Words) -> list[str]:
    return shlex.split(words) if isinstance(words, str) else [os.fspath(word) for word in words]


def _from_here(path: _Word) -> str:
    """Short, as it is shown in the replay line. The dot keeps it from reading as a flag."""
    relative = os.path.relpath(path)
    return os.path.join(".", relative) if relative.startswith("-") else relative
