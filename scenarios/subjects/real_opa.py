"""Checks that the replies in the `opa` dialects are what the real `opa` sends."""

import json
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

POLICY = """package agent
default allow := false
allow if input.ok
decision := {"decision": "allow"} if input.ok else := {"decision": "deny"}
conflict := 1 if input.ok
conflict := 2 if input.ok
"""


def ask(port: int, rule: str, ok: bool) -> tuple[int, object]:
    body = json.dumps({"input": {"ok": ok}}).encode()
    try:
        with urlopen(Request(f"http://127.0.0.1:{port}/v1/data/agent/{rule}", body)) as reply:
            return reply.status, json.load(reply)
    except HTTPError as error:
        return error.code, json.load(error)


def check(port: int, dialects: Path) -> None:
    for name, rule in [("opa", "allow"), ("opa-object", "decision")]:
        dialect = tomllib.loads((dialects / f"{name}.toml").read_text())
        assert ask(port, rule, True) == (200, json.loads(dialect["allow"])), name
        assert ask(port, rule, False) == (200, json.loads(dialect["refuse"])), name
        error, (status, body) = dialect["others"]["evaluation-error"], ask(port, "conflict", True)
        assert status == error["status"] and isinstance(body, dict), name
        assert json.loads(error["body"]).items() <= body.items(), body
    assert ask(port, "misspelt", True) == (200, {}), "an undefined rule is the fault empty-object"


def main() -> None:
    with socket.socket() as probe, tempfile.TemporaryDirectory() as folder:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "agent.rego").write_text(POLICY)
        address = f"--addr=127.0.0.1:{port}"
        command = ["opa", "run", "--server", "--skip-version-check", address, folder]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as opa:
            try:
                for _ in range(600):
                    try:
                        ask(port, "allow", True)
                        break
                    except URLError:
                        time.sleep(0.05)
                check(port, Path(sys.argv[1]))
            finally:
                opa.terminate()


main()
