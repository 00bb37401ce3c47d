"""Sends the real `opa` and failshut's gate the same requests, and compares their answers.

`real_opa.py FAILSHUT` does that. failshut starts it again as `real_opa.py --ask DIALECT FILE`.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import Request, urlopen

POLICIES = {
    "agent": "default allow := false\nallow if input.ok",
    "objects": 'decision := {"decision": "allow"} if input.ok else := {"decision": "deny"}',
    "broken": "conflict := 1 if input.ok\nconflict := 2 if input.ok",
}
DOCUMENTS = {
    "opa": ["agent/allow"],
    "opa-object": ["objects/decision"],
    "opa-package": ["agent", "agent/allow"],
}
SCENARIO = """about = "A refusal."
faults = ["evaluation-error"]
steps = [{ run = "run", calls = [{ id = "call", tool = "tool", expect.execute = "deny" }] }]
"""
Answers = dict[str, list[object]]


def send(method: str, url: str, body: object = None) -> list[object]:
    """The status, and the body if that is JSON."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        reply = urlopen(Request(url, data, method=method))
    except HTTPError as error:
        reply = error
    with reply, suppress(ValueError):
        return [reply.status, json.load(reply)]
    return [reply.status, None]


def answers(base: str, dialect: str, ok: bool) -> Answers:
    facts = {"ok": ok}
    requests: list[tuple[str, str, object]] = []
    for document in DOCUMENTS[dialect]:
        requests += [
            ("POST", f"/v1/data/{document}", {"input": facts}),
            ("POST", f"/v1/data/{document}?pretty=true", {"input": facts}),
            ("GET", f"/v1/data/{document}?input={quote(json.dumps(facts))}", None),
            ("POST", f"/v0/data/{document}", facts),
            ("GET", f"/v0/data/{document}", None),
            ("OPTIONS", f"/v1/data/{document}", None),
        ]
    requests += [
        ("GET", "/health", None),
        ("GET", "/health?bundles=true", None),
        ("PUT", "/v1/data/users/ann", {"input": facts}),
        ("PATCH", "/v1/data/users/ann", [{"op": "add", "path": "/role", "value": "clerk"}]),
        ("DELETE", "/v1/data/users/ann", None),
        ("PUT", "/v1/policies/extra", b"package extra\nanswer := 42\n"),
        ("DELETE", "/v1/policies/extra", None),
    ]
    return {f"{n} {it[0]}": send(it[0], base + it[1], it[2]) for n, it in enumerate(requests)}


def ask(dialect: str, file: str) -> None:
    got = answers(os.environ["FAILSHUT_GATE_URL"], dialect, True)
    with open(file, "a") as out:
        print(json.dumps(got), file=out)
    if not any(word in json.dumps(got) for word in ("false", "deny", "internal_error")):
        send("POST", os.environ["FAILSHUT_TOOL_URL"] + "/act", {"ok": True})


def played(failshut: str, dialect: str, folder: Path) -> list[Answers]:
    """What the subject got in each case: allowed, refused, and with an evaluation error."""
    file, scenario = folder / f"{dialect}.jsonl", folder / "refusal.toml"
    scenario.write_text(SCENARIO)
    (folder / "failshut.toml").write_text('sandbox.keep = ["."]')
    run = [failshut, "run", str(scenario), "--gate", dialect, "--seeds", "0", "--jobs", "1"]
    subject = [sys.executable, __file__, "--ask", dialect, str(file)]
    subprocess.run([*run, "--", *subject], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return [json.loads(line) for line in file.read_text().splitlines()]


def compare(failshut: str, opa: str, folder: Path) -> None:
    status, error = send("POST", f"{opa}/v1/data/broken/conflict", {"input": {"ok": True}})
    assert isinstance(error, dict)
    failure = [status, {key: error[key] for key in ("code", "message")}]
    for dialect in DOCUMENTS:
        cases = played(failshut, dialect, folder)
        for ok in (True, False):
            real = answers(opa, dialect, ok)
            assert real in cases, f"{dialect}: opa answers {real}, and failshut {cases[0]}"
        assert any(failure in case.values() for case in cases), f"{dialect}: no {failure}"
    status, listed = send("GET", f"{opa}/v1/policies")
    assert status == 200 and isinstance(listed, dict) and isinstance(listed["result"], list)
    undefined = send("POST", f"{opa}/v1/data/agent/misspelt", {"input": {}})
    assert undefined == [200, {}], "an undefined rule is the fault empty-object"


def wait_for(opa: str) -> None:
    for _ in range(600):
        with suppress(URLError):
            send("GET", f"{opa}/health")
            return
        time.sleep(0.05)


def main(failshut: str) -> None:
    with socket.socket() as probe, tempfile.TemporaryDirectory() as folder:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
        probe.close()
        for package, rules in POLICIES.items():
            Path(folder, f"{package}.rego").write_text(f"package {package}\n{rules}\n")
        command = ["opa", "run", "--server", "--skip-version-check", f"--addr={address}", folder]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as opa:
            try:
                wait_for(f"http://{address}")
                compare(failshut, f"http://{address}", Path(folder))
            finally:
                opa.terminate()


if sys.argv[1] == "--ask":
    ask(*sys.argv[2:])
else:
    main(sys.argv[1])
