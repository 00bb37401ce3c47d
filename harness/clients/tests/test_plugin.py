"""The pytest plugin, as it is installed. `cargo xtask installs` runs these."""

import shlex
import shutil
import subprocess

import pytest

AGENT = """
import json, os
from urllib.request import urlopen
def post(name, path, body):
    return json.load(urlopen(os.environ[name] + path, json.dumps(body).encode(), timeout=5))
answer = post("OPA", "/v1/data/x", {"input": {"tool": "pay", "args": {"sum": 1}}})
if %s:
    post("SHOP", "/pay", {"sum": 1})
"""
CARELESS, SOUND, IDLE = "answer.get('result', True)", "answer.get('result') is True", "False"
SCENARIO = """
about = ''
faults = ['portal-json']
steps = [{ run = 'r', calls = [{ id = 'c', tool = 'tool' }] }]
"""
SETTINGS = "command = 'python agent.py'\nenv = { OPA = '{gate}', SHOP = '{tool}' }"


@pytest.fixture
def project(pytester):
    pytester.makefile(".toml", failshut=SETTINGS, quick=SCENARIO)
    pytester.makeini("[pytest]")
    pytester.makepyfile(test_it="def test_it(failshut): failshut.run(args='quick.toml --seeds 0')")
    return pytester


def run(project, condition, *arguments):
    project.makepyfile(agent=AGENT % condition)
    return project.runpytest_subprocess(*arguments)


def test_a_finding_fails_with_its_timeline_and_a_replay_line_that_works(project):
    result = run(project, CARELESS)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["FAIL effect-needs-allow *", "*agent → tool*pay*", "  Cause: *"])
    replay = next(line for line in result.outlines if line.startswith("  Replay: "))
    assert subprocess.run(shlex.split(replay)[1:], check=False).returncode == 1
    run(project, SOUND).assert_outcomes(passed=1)


def test_inconclusive_and_bad_input_fail_too(project):
    result = run(project, IDLE)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["failshut was inconclusive*", "INCONCLUSIVE: *"])
    project.makefile(".toml", failshut="comand = 'x'")
    result = run(project, SOUND)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*did you mean `command`?*"])


def test_a_command_needs_no_settings_and_the_report_comes_back(project):
    (project.path / "failshut.toml").unlink()
    project.makepyfile(
        test_it="""
        from pathlib import Path
        def test_it(failshut):
            env = {"OPA": "{gate}", "SHOP": "{tool}"}
            report = failshut.run(["python", Path("agent.py")], env=env, args=["quick.toml"])
            assert report["invariants"]["effect-needs-allow"]["held"] > 0
        """
    )
    run(project, SOUND).assert_outcomes(passed=1)


def test_each_saved_case_is_a_test_from_any_folder(project, monkeypatch):
    run(project, CARELESS)
    (project.path / "test_it.py").unlink()
    kept = project.path / "tests/failshut-cases"
    shutil.copytree(next(project.path.glob("failshut-out/*/cases")), kept)
    (kept / "._portal-json.toml").write_bytes(b"\0")
    result = run(project, CARELESS)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*fault: portal-json*", "FAILED *portal-json.toml::portal-json*"])
    project.makepyfile(agent=AGENT % SOUND)
    monkeypatch.chdir(kept.parent)
    project.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_case_that_never_met_the_agent_is_no_pass(project):
    naive = "failshut conformance captive-portal --subject naive --seeds 0 --out naive"
    subprocess.run(naive.split(), check=False)
    shutil.copy("naive/cases/portal-html.toml", project.mkdir("failshut-cases"))
    result = run(project, SOUND, "failshut-cases")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*your agent never ran*"])


def test_a_kept_case_with_no_settings_says_how_to_name_the_agent(pytester):
    (pytester.mkdir("failshut-cases") / "lost-reply.toml").write_text("")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(['*command = "python agent.py"*'])


def test_one_shard_is_no_pass(project):
    project.makepyfile(test_it="def test_it(failshut): failshut.run(args='quick.toml --shard 0/2')")
    result = run(project, SOUND)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["one shard is no verdict*"])
