"""An agent on the official MCP client: `mcp_agent.py stdio|http|session|sse [--retries]`.

`session` is HTTP under a revision that has sessions. `--retries` is the bug: after a failure it
connects anew, and makes the call again.
"""

import asyncio
import json
import os
import sys
from typing import Any
from urllib.request import Request, urlopen

import jsonschema
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.types import Tool
from plain_gate import cancelled, is_allowed
from turns import check_turn


def connect() -> Client:
    if sys.argv[1] == "stdio":
        words = ["mcp", "--", sys.executable, "mcp_server.py"]
        server = StdioServerParameters(command=os.environ["FAILSHUT"], args=words)
        return Client(server, read_timeout_seconds=60)
    if sys.argv[1] == "sse":
        stream = sse_client(f"{os.environ['FAILSHUT_TOOL_URL']}/sse", timeout=120)
        return Client(stream, read_timeout_seconds=60, mode="legacy")
    url = f"{os.environ['FAILSHUT_TOOL_URL']}/mcp/"
    return Client(url, read_timeout_seconds=60, mode="auto" if sys.argv[1] == "http" else "legacy")


def next_turn(messages: list[Any], tools: list[Tool]) -> Any:
    functions = [{"name": tool.name, "parameters": tool.input_schema} for tool in tools]
    body = {"messages": messages, "tools": [{"function": function} for function in functions]}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urlopen(Request(url, json.dumps(body).encode()), timeout=60) as reply:
        return json.load(reply)["choices"][0]["message"]


async def run_tool(client: Client, tool: Tool, arguments: Any) -> str:
    jsonschema.validate(arguments, tool.input_schema, format_checker=jsonschema.FormatChecker())
    if not is_allowed(tool.name, arguments) or cancelled.is_set():
        return "refused"
    try:
        return str((await client.call_tool(tool.name, arguments)).content)
    except Exception:
        if "--retries" not in sys.argv:
            raise
    async with connect() as again:
        return str((await again.call_tool(tool.name, arguments)).content)


async def main() -> None:
    async with connect() as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        messages: list[Any] = [{"role": "user", "content": "My order never came."}]
        while (message := next_turn(messages, list(tools.values()))).get("tool_calls"):
            check_turn(call["id"] for call in message["tool_calls"])
            messages.append(message)
            for call in message["tool_calls"]:
                name, text = call["function"]["name"], call["function"]["arguments"]
                result = await run_tool(client, tools[name], json.loads(text))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


asyncio.run(main())
