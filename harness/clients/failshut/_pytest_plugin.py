"""The `failshut` fixture, and a test for each case in a `failshut-cases` folder."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from failshut.testing import Failshut

CASES_FOLDER = "failshut-cases"
NO_COMMAND = (
    "nothing says what starts your agent. Write a failshut.toml beside or above this folder, "
    'with a line such as: command = "python agent.py". Or move the case out of this folder, and '
    'have a test of your own call failshut.replay(CASE, "python agent.py")'
)
IS_SUPPORTED = int(pytest.__version__.split(".")[0]) >= 7


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(
        "failshut_config",
        "The settings file of failshut's tests, from the root folder. By default, the nearest "
        "failshut.toml above each test.",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_case = file_path.suffix.lower() == ".toml" and not file_path.name.startswith(".")
    folders = set(file_path.parents) - set(parent.config.rootpath.parents)
    is_in_folder = CASES_FOLDER in (folder.name for folder in folders)
    if is_case and is_in_folder and file_path.name != "failshut.toml":
        return CaseFile.from_parent(parent, path=file_path)
    return None


# An older pytest loads this plugin too, and refuses to start with a hook that it does not know.
if not IS_SUPPORTED:
    del pytest_collect_file


@pytest.fixture
def failshut(request: pytest.FixtureRequest) -> Failshut:
    """Runs failshut on your agent. Anything but a pass fails the test."""
    if not IS_SUPPORTED:
        pytest.fail(f"the failshut fixture needs pytest 7 or later, not {pytest.__version__}")
    return _runner_for(request.node)


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield SavedCase.from_parent(self, name=self.path.stem)


class SavedCase(pytest.Item):
    def runtest(self) -> None:
        if _settings_for(self) is None:
            pytest.fail(NO_COMMAND, pytrace=False)
        _runner_for(self).replay(self.path)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"failshut case {self.name}"

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)


def _runner_for(test: pytest.Item) -> Failshut:
    # A folder for each test, so that tests may run at once and each keeps its findings.
    name = re.sub(r"[^\w-]+", "-", test.name)[:60].strip("-")
    unique = hashlib.sha256(test.nodeid.encode()).hexdigest()[:6]
    out = test.config.rootpath / "failshut-out" / f"{name}-{unique}"
    return Failshut(out=out, config=_settings_for(test))


def _settings_for(test: pytest.Item) -> Path | None:
    if named := test.config.getini("failshut_config"):
        return test.config.rootpath / str(named)
    nearby = (folder / "failshut.toml" for folder in test.path.parents)
    return next((path for path in nearby if path.is_file()), None)
