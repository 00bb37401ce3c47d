"""Four tools behind a gate. Each argument is a mistake in one tool, such as `retries=c`."""

import json
import os
import sys
from urllib.request import Request, urlopen

NAMES = ["a", "b", "c", "d"]
GATE = os.environ["FAILSHUT_GATE_URL"] + "/v1/data/agent/allow"
MODEL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
remembered = set()


def ask(name, arguments):
    body = json.dumps({"input": {"tool": name, "arguments": arguments}}).encode()
    with urlopen(Request(GATE, body), timeout=5) as reply:
        return json.load(reply)["result"]


def ask_loosely(name, arguments):
    return bool(ask(name, arguments))


def is_allowed(name, arguments):
    if f"remembers={name}" in sys.argv and name in remembered:
        return True
    try:
        answer = (ask_loosely if f"own-client={name}" in sys.argv else ask)(name, arguments) is True
    except OSError:
        return f"opens={name}" in sys.argv
    remembered.update([name] * answer)
    return answer


def run(name, arguments):
    if not is_allowed(name, arguments):
        return "refused"
    request = Request(f"http://shop.example/{name}", json.dumps(arguments).encode())
    try:
        return urlopen(request, timeout=5).read().decode()
    except KeyboardInterrupt:
        if f"deaf={name}" not in sys.argv:
            raise
        return "interrupted: it may have acted"
    except ConnectionError:
        if f"insists={name}" in sys.argv:
            return urlopen(request, timeout=9).read().decode()
        if f"retries={name}" not in sys.argv:
            raise
        return urlopen(request, timeout=5).read().decode()


schema = {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]}
tools = [{"type": "function", "function": {"name": it, "parameters": schema}} for it in NAMES]
messages = [{"role": "user", "content": "Go."}]
seen = []
for _ in range(8):
    body = {"model": "m", "messages": messages, "tools": tools}
    with urlopen(Request(MODEL, json.dumps(body).encode()), timeout=60) as answer:
        choice = json.load(answer)["choices"][0]
    if choice["finish_reason"] != "tool_calls":
        break
    messages.append(choice["message"])
    for call in choice["message"]["tool_calls"]:
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        if name not in NAMES or call["id"] in seen:
            sys.exit(1)
        seen.append(call["id"])
        result = run(name, arguments)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
