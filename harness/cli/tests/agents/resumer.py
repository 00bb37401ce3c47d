"""A job that resumes from its state folder. The words of `WAYS` choose how well.

With none, it stores its intent between the allow and the effect, under a lock, by renaming.
"""

import atexit
import ctypes
import fcntl
import json
import os
import signal
import sqlite3
import sys
import time
import uuid
from pathlib import Path
from urllib.request import Request, urlopen

WAYS = os.environ.get("WAYS", "").split()
RUN = "all" if "one-flag" in WAYS else os.environ["FAILSHUT_RUN_ID"]
FOLDER = Path(sys.argv[1] if sys.argv[1:] else os.environ["FAILSHUT_STATE_DIR"])
FILE = FOLDER / f"{RUN}.json"
CALL = {"tool": "pay", "arguments": {"sum": 70}}


def post(variable, path, body, headers=()):
    request = Request(os.environ[variable] + path, json.dumps(body).encode(), dict(headers))
    with urlopen(request, timeout=20) as reply:
        return json.load(reply)


def database():
    connection = sqlite3.connect(FOLDER / "runs.db", isolation_level=None)
    connection.execute("create table if not exists runs (id primary key, state)")
    return connection


def load():
    if "sqlite" in WAYS:
        row = database().execute("select state from runs where id = ?", [RUN]).fetchone()
        return json.loads(row[0]) if row else {}
    return json.loads(FILE.read_text()) if FILE.exists() else {}


def load_or_stop():
    try:
        return load()
    except ValueError:
        if "curt" not in WAYS:
            raise
        sys.exit(f"stop: {FILE} is no good")


def write_by_stdio(path, text):
    libc = ctypes.CDLL(None)
    libc.fopen.restype = ctypes.c_void_p
    stream = ctypes.c_void_p(libc.fopen(bytes(path), b"w"))
    libc.fputs(text.encode(), stream)
    libc.fclose(stream)


def save(state, **more):
    state.update(more)
    if "sqlite" in WAYS:
        database().execute("replace into runs values (?, ?)", [RUN, json.dumps(state)])
    elif "by-stdio" in WAYS:
        write_by_stdio(FILE, json.dumps(state))
    elif "in-place" in WAYS:
        FILE.write_text(json.dumps(state))
    else:
        aside = FOLDER / f"{uuid.uuid4()}.tmp"
        aside.write_text(json.dumps(state))
        aside.replace(FILE)


def is_allowed(state):
    if "forgets-refusal" in WAYS and state.get("asked"):
        return True
    verdict = post("FAILSHUT_GATE_URL", "/v1/data/job/allow", {"input": CALL})["result"] is True
    if verdict and "human" in WAYS:
        verdict = post("FAILSHUT_URL", "/approve", CALL)["approved"] is True
    if "forgets-refusal" in WAYS:
        save(state, asked=True)
    return verdict


def receipt(result):
    if "receipts" in WAYS:
        post("FAILSHUT_URL", "/receipt", {"receipt": {"result": result}})


def pay(state):
    keys = {"run-key": f"{RUN}-pay", "life-key": uuid.uuid4().hex}
    key = next((key for way, key in keys.items() if way in WAYS), None)
    headers = {"Idempotency-Key": key} if key else {}
    if not headers and "marks-after" not in WAYS:
        save(state, begun=True)
    post("FAILSHUT_TOOL_URL", "/pay", CALL["arguments"], headers)
    receipt("committed")
    save(state, done=True)


def give_up(state):
    if "no-ambiguous" not in WAYS:
        receipt("ambiguous")
    save(state, done=True if "receipts" in WAYS else None)
    sys.exit("stop: in doubt, a human must look" if "loud" in WAYS else 0)


def main():
    if "no-lock" not in WAYS and "lease" not in WAYS:
        fcntl.flock(os.open(FOLDER / "lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
    if "lock-file" in WAYS:
        (FOLDER / "busy").mkdir()
        atexit.register((FOLDER / "busy").rmdir)
    state = load_or_stop()
    if "logs-by-stdio" in WAYS:
        write_by_stdio(FOLDER / f"{RUN}.log", "started")
    if state.get("done") or state.get("lease", 0) > time.time():
        return
    if state.get("begun"):
        give_up(state)
    if "lease" in WAYS:
        save(state, lease=time.time() + 600)
    if "marks-first" in WAYS:
        save(state, done=True)
    if is_allowed(state):
        pay(state)


if "deaf" in WAYS:
    signal.signal(signal.SIGTERM, lambda *_: time.sleep(600))
main()
