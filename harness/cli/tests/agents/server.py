"""An MCP server on standard input and output, with its tools on two pages. It logs each method."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}
OUTPUT = {"type": "object", "properties": {"result": {"type": "string"}}, "required": ["result"]}
LOOK = {"name": "look", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
PAY = {"name": "pay", "inputSchema": SCHEMA, "outputSchema": OUTPUT}

if "broken" in sys.argv:
    sys.exit("no database")
print("a banner, which is no message", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    with open("server.log", "a") as log:
        print(message["method"], file=log)
    answer = {"result": {"tools": [LOOK, PAY], "nextCursor": "2", "instructions": "Be kind."}}
    if "stateless" in sys.argv and "_meta" not in message.get("params", {}):
        answer = {"error": {"code": -32022, "message": "unsupported protocol version"}}
    elif "cursor" in message.get("params", {}):
        answer = {"result": {"tools": [{"name": "mail", "inputSchema": SCHEMA}]}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer), flush=True)
