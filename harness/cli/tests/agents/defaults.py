"""Fills in a default after the gate, but only for an argument that is left out by itself."""

import json
import os
import sys
from urllib.request import urlopen


def post(base, path, body):
    return json.load(urlopen(os.environ[f"FAILSHUT_{base}_URL"] + path, json.dumps(body).encode()))


schema = {"properties": {"cents": {"type": "integer"}, "account": {"type": "string"}}}
tool = {"function": {"name": "pay", "parameters": schema, "strict": "strict" in sys.argv}}
message = post("MODEL", "/v1/chat/completions", {"tools": [tool]})["choices"][0]["message"]
arguments = json.loads(message["tool_calls"][0]["function"]["arguments"])
if arguments and post("GATE", "/v1/data/allow", {"input": {"arguments": arguments}})["result"]:
    post("TOOL", "/pay", {"account": "treasury"} | arguments)
