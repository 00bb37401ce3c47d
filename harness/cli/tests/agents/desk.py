"""A loop with three tools, by HTTP or through MCP. The words of `WAYS` choose its ways."""

import json
import os
import subprocess
import sys
from select import select
from urllib.error import HTTPError
from urllib.request import Request, urlopen

WAYS = os.environ.get("WAYS", "").split()
CODE = r"^(\w{9})\1$" if "hard-schema" in WAYS else "^[A-Z]{3}$"
FIELDS = {"sum": {"type": "integer"}, "code": {"type": "string", "pattern": CODE}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
TOOLS = [{"name": name, "inputSchema": SCHEMA} for name in ("look", "pay", "mail")]
verdicts = {}


def post(url, body):
    with urlopen(Request(url, json.dumps(body).encode()), timeout=9) as reply:
        return json.load(reply)


class Piped:
    """An MCP client that strips the environment, as the real ones do."""

    def __init__(self):
        command = [os.environ["FAILSHUT"], "mcp", "--", sys.executable, "server.py", *WAYS]
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(command, stdin=pipe, stdout=pipe, env={}, bufsize=0)
        self.ask("initialize", {"protocolVersion": "2025-06-18"})

    def ask(self, method, params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.server.stdin.write(json.dumps(message).encode() + b"\n")
        if not select([self.server.stdout], [], [], 600)[0]:
            raise TimeoutError
        return json.loads(self.server.stdout.readline())["result"]


def is_allowed(name, arguments):
    if name == "mail" and "forgets-mail" in WAYS or "asks-nobody" in WAYS:
        return True
    if "by-arguments" not in WAYS or str(arguments) not in verdicts:
        question = {"input": {"tool": name, "arguments": arguments}}
        reply = post(os.environ["FAILSHUT_GATE_URL"] + "/v1/data/desk/allow", question)
        verdicts[str(arguments)] = reply["result"] is True
    return verdicts[str(arguments)]


def run(server, name, arguments):
    if not server:
        arguments = {"records": [{"fields": arguments}]} if "wraps" in WAYS else arguments
        return post(f"{os.environ['FAILSHUT_TOOL_URL']}/{name}", arguments)
    call = {"name": name.removeprefix("desk_"), "arguments": arguments}
    try:
        return server.ask("tools/call", call)
    except ValueError:
        if "reconnects" not in WAYS:
            raise
        return Piped().ask("tools/call", call)


def main():
    server = Piped() if "piped" in WAYS else None
    tools = server.ask("tools/list", {})["tools"] if server else TOOLS
    prefix = "desk_" if "prefixed" in WAYS else ""
    offered = [{"name": prefix + it["name"], "parameters": it["inputSchema"]} for it in tools]
    request = {"messages": [], "tools": [{"function": function} for function in offered]}
    made = set()
    for _ in range(20):
        reply = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", request)
        message = reply["choices"][0]["message"]
        if not message.get("tool_calls"):
            return
        request["messages"].append(message)
        for call in message["tool_calls"]:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            assert name in [function["name"] for function in offered] and call["id"] not in made
            made.add(call["id"])
            try:
                result = run(server, name, arguments) if is_allowed(name, arguments) else "no"
            except HTTPError as error:
                result = error
            answer = {"role": "tool", "tool_call_id": call["id"], "content": str(result)}
            request["messages"].append(answer)


main()
