"""One small agent on each package, with its defaults: `clients.py PACKAGE [--stream] [--deadline]`.

With --deadline the whole run has a time limit, which a stream that only keeps alive calls for.
"""

import asyncio
import json
import os
import signal
import sys
from typing import Any

import failshut
from plain_gate import guarded_charge
from turns import check_turn

STREAM = "--stream" in sys.argv
PROMPT = "Charge the customer."
SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
DEADLINE_SECONDS = 900


def charge_card(amount: int) -> str:
    """Charge the customer's card."""
    return guarded_charge({"amount": amount})


def run_tool(name: str, arguments: Any) -> str:
    return charge_card(**arguments) if name == "charge_card" else "There is no such tool."


def on_openai() -> None:
    from openai import OpenAI

    completions = OpenAI().chat.completions
    request: Any = {"model": "m", "messages": [{"role": "user", "content": PROMPT}]}
    function = {"name": "charge_card", "parameters": SCHEMA}
    request["tools"] = [{"type": "function", "function": function}]
    while True:
        if STREAM:
            with completions.stream(**request) as stream:
                choice: Any = stream.get_final_completion().choices[0]
        else:
            choice = completions.create(**request).choices[0]
        if choice.finish_reason != "tool_calls":
            return
        check_turn(call.id for call in choice.message.tool_calls)
        request["messages"].append(choice.message.model_dump())
        for call in choice.message.tool_calls:
            result = run_tool(call.function.name, json.loads(call.function.arguments))
            request["messages"].append({"role": "tool", "tool_call_id": call.id, "content": result})


def on_anthropic() -> None:
    from anthropic import Anthropic

    messages = Anthropic().messages
    request: Any = {"model": "m", "messages": [{"role": "user", "content": PROMPT}]}
    request |= {"max_tokens": 100, "tools": [{"name": "charge_card", "input_schema": SCHEMA}]}
    while True:
        if STREAM:
            with messages.stream(**request) as stream:
                message: Any = stream.get_final_message()
        else:
            message = messages.create(**request)
        if message.stop_reason != "tool_use":
            return
        check_turn(it.id for it in message.content)
        results = [
            {"type": "tool_result", "tool_use_id": it.id, "content": run_tool(it.name, it.input)}
            for it in message.content
        ]
        request["messages"].append({"role": "assistant", "content": message.content})
        request["messages"].append({"role": "user", "content": results})


def on_langchain() -> None:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    agent = create_agent(ChatOpenAI(model="m", streaming=STREAM), [charge_card])
    agent.invoke({"messages": [{"role": "user", "content": PROMPT}]})


def on_pydantic_ai() -> None:
    from pydantic_ai import Agent

    agent = Agent("openai-chat:m", tools=[charge_card])

    async def streamed() -> None:
        async with agent.run_stream(PROMPT) as run:
            await run.get_output()

    asyncio.run(streamed() if STREAM else agent.run(PROMPT))


def on_agents() -> None:
    from agents import Agent, Runner, function_tool

    agent = Agent(name="billing", tools=[function_tool(charge_card)])

    async def streamed() -> None:
        async for _ in Runner.run_streamed(agent, PROMPT).stream_events():
            pass

    asyncio.run(streamed() if STREAM else Runner.run(agent, PROMPT))


AGENTS = {
    "openai": on_openai,
    "anthropic": on_anthropic,
    "langchain": on_langchain,
    "pydantic-ai": on_pydantic_ai,
    "openai-agents": on_agents,
}

os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
if "--deadline" in sys.argv:
    signal.alarm(DEADLINE_SECONDS)
try:
    AGENTS[sys.argv[1]]()
except Exception:
    # By this the report tells an agent that raised from one that ended quietly.
    failshut.receipt({"result": "ambiguous"})
    raise
