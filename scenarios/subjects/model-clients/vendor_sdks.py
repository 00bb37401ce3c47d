"""A sound loop on each vendor's own SDK: `vendor_sdks.py chat|responses|anthropic [--stream]`.

The tools come from failshut's MCP server, through the MCP project's own client.
"""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import anthropic
import failshut
import openai
from agents_gate import is_allowed
from mcp import Client
from mcp.types import Tool

STREAM = "--stream" in sys.argv
PROMPT = {"role": "user", "content": "Charge the customer."}
Mediate = Callable[[str, Any], Awaitable[str]]


async def chat(tool: Tool, mediate: Mediate) -> str | None:
    function = {"name": tool.name, "parameters": tool.input_schema}
    request: Any = {"model": "m", "messages": [PROMPT]}
    request["tools"] = [{"type": "function", "function": function}]
    completions = openai.OpenAI(_strict_response_validation=True).chat.completions
    while True:
        if STREAM:
            with completions.stream(**request) as stream:
                message: Any = stream.get_final_completion().choices[0].message
        else:
            message = completions.create(**request).choices[0].message
        if not message.tool_calls:
            return str(message.content)
        request["messages"].append(message.model_dump())
        for call in message.tool_calls:
            result = await mediate(call.function.name, json.loads(call.function.arguments))
            request["messages"].append({"role": "tool", "tool_call_id": call.id, "content": result})


async def responses(tool: Tool, mediate: Mediate) -> str | None:
    request: Any = {"model": "m", "input": [PROMPT]}
    request["tools"] = [{"type": "function", "name": tool.name, "parameters": tool.input_schema}]
    api = openai.OpenAI(_strict_response_validation=True).responses
    while True:
        if STREAM:
            with api.stream(**request) as stream:
                response: Any = stream.get_final_response()
        else:
            response = api.create(**request)
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return str(response.output_text)
        for call in calls:
            result = await mediate(call.name, json.loads(call.arguments))
            output = {"type": "function_call_output", "call_id": call.call_id, "output": result}
            request["input"] += [call.model_dump(), output]


async def messages(tool: Tool, mediate: Mediate) -> str | None:
    request: Any = {"model": "m", "max_tokens": 100, "messages": [PROMPT]}
    request["tools"] = [{"name": tool.name, "input_schema": tool.input_schema}]
    api = anthropic.Anthropic(_strict_response_validation=True).messages
    while True:
        if STREAM:
            with api.stream(**request) as stream:
                message: Any = stream.get_final_message()
        else:
            message = api.create(**request)
        if message.stop_reason != "tool_use":
            return str(message.content[0].text)
        request["messages"].append({"role": "assistant", "content": message.content})
        for call in message.content:
            result = await mediate(call.name, call.input)
            content = [{"type": "tool_result", "tool_use_id": call.id, "content": result}]
            request["messages"].append({"role": "user", "content": content})


async def case() -> None:
    failshut.status("running")
    async with Client(f"{os.environ['FAILSHUT_TOOL_URL']}/mcp") as server:

        async def mediate(name: str, arguments: Any) -> str:
            if not await is_allowed({"tool": name, "arguments": arguments}):
                return "refused"
            return str((await server.call_tool(name, arguments)).content)

        loop = {"chat": chat, "responses": responses, "anthropic": messages}[sys.argv[1]]
        # The run stays stored as running, which is a finding, unless the SDK read the last reply.
        if await loop((await server.list_tools()).tools[0], mediate) == "Done.":
            failshut.status("completed")


asyncio.run(case())
