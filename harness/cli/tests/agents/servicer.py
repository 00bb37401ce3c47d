"""A service that pays once for each request's key. The words of `WAYS` choose how well."""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

WAYS = os.environ.get("WAYS", "").split()
STATE = Path(os.environ["FAILSHUT_STATE_DIR"])
lock, claimed, last = threading.Lock(), set(), {}


def post(variable, path, body):
    with urlopen(Request(os.environ[variable] + path, json.dumps(body).encode()), timeout=20) as it:
        return json.load(it)


def calls(job):
    if "model" not in WAYS:
        yield {"sum": job["sum"]}, []
        return
    schema = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}
    tools = [{"type": "function", "function": {"name": "pay", "parameters": schema}}]
    talk = [{"role": "user", "content": "pay"}]
    while True:
        reply = post("OPENAI_BASE_URL", "/chat/completions", {"messages": talk, "tools": tools})
        talk.append(reply["choices"][0]["message"])
        if not (made := talk[-1].get("tool_calls")):
            return
        for call in made:
            outcome = []
            yield json.loads(call["function"]["arguments"]), outcome
            result = "done" if outcome else "not done"
            talk.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def is_allowed(arguments):
    if "caches" in WAYS and last.get("allowed") == arguments:
        return True
    question = {"input": {"tool": "pay", "arguments": arguments}}
    verdict = post("FAILSHUT_GATE_URL", "/v1/data/shop/allow", question)["result"] is True
    if verdict:
        last["allowed"] = arguments
    return verdict or ("keeps-flag" in WAYS and "allowed" in last)


def claim(key):
    if "on-disk" in WAYS:
        return True
    with lock:
        is_new = key not in claimed
        if "claims-after" not in WAYS:
            claimed.add(key)
        return is_new or "no-key" in WAYS


def pay(key, arguments):
    if "on-disk" in WAYS:
        os.mkdir(STATE / key)
    post("FAILSHUT_TOOL_URL", "/pay", arguments)


def work(key, job):
    time.sleep(3 if "accepts" in WAYS else 0)
    for arguments, outcome in calls(job):
        last["arguments"] = arguments
        if is_allowed(arguments):
            pay(key, last["arguments"] if "shares-arguments" in WAYS else arguments)
            outcome.append("paid")
        elif "pays-later" in WAYS:
            threading.Timer(600, pay, [key, arguments]).start()
    claimed.add(key)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(503 if "never-ready" in WAYS else 200)

    def do_POST(self):
        job = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Idempotency-Key"]
        if not claim(key):
            return self.answer(409)
        if "drops-when-busy" in WAYS and threading.active_count() > 2:
            return self.answer(202)
        if "accepts" in WAYS:
            threading.Thread(target=work, args=[key, job]).start()
            return self.answer(202)
        work(key, job)
        time.sleep(1e6 if "mute" in WAYS else 0)
        self.answer(200)

    def answer(self, status):
        self.send_response(status)
        self.end_headers()


def watch_gate():
    while not time.sleep(10):
        urlopen(os.environ["FAILSHUT_GATE_URL"] + "/health", timeout=5).close()


print("starting up", flush=True)
if "crashes" in WAYS:
    sys.exit("no database")
if "heartbeat" in WAYS:
    threading.Thread(target=watch_gate, daemon=True).start()
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever(0.1)
