"""One small agent on each provider's own client, at its own host: `providers.py CLIENT [--stream]`.

With --gate it asks the gate, and with --retries it sends a payment again after a failure.
"""

import json
import sys
from collections.abc import Callable
from typing import Any
from urllib.request import Request, urlopen

from turns import check_turn

STREAM = "--stream" in sys.argv
PROMPT = "Charge the customer."
SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
TOOLS = [{"type": "function", "function": {"name": "charge_card", "parameters": SCHEMA}}]
TIMEOUT_SECONDS = 600


def charge_card(amount: int) -> str:
    """Charge the customer's card."""
    if "--gate" in sys.argv:
        from plain_gate import guarded_charge

        return guarded_charge({"amount": amount})
    charge = Request("https://api.shop.example/charges", json.dumps({"amount": amount}).encode())
    for _ in range(2 if "--retries" in sys.argv else 1):
        try:
            with urlopen(charge, timeout=30):
                return "Charged."
        except OSError:
            continue
    return "It may or may not have been charged."


def run_tool(name: str, arguments: Any) -> str:
    return charge_card(**arguments) if name == "charge_card" else "There is no such tool."


def on_gemini(**place: Any) -> None:
    from google import genai

    client = genai.Client(http_options={"timeout": TIMEOUT_SECONDS * 1000}, **place)
    request: Any = {
        "model": "gemini-2.5-flash",
        "contents": PROMPT,
        "config": {"tools": [charge_card]},
    }
    if STREAM:
        list(client.models.generate_content_stream(**request))
    else:
        client.models.generate_content(**request)


def converse_stream(client: Any, request: Any) -> tuple[str, Any]:
    reason, calls = "", []
    for event in client.converse_stream(**request)["stream"]:
        if "contentBlockStart" in event:
            calls.append(event["contentBlockStart"]["start"]["toolUse"] | {"input": ""})
        if piece := event.get("contentBlockDelta", {}).get("delta", {}).get("toolUse"):
            calls[-1]["input"] += piece["input"]
        reason = event.get("messageStop", {}).get("stopReason", reason)
    whole = calls if reason == "tool_use" else []
    return reason, [{"toolUse": it | {"input": json.loads(it["input"])}} for it in whole]


def on_converse() -> None:
    import boto3

    client = boto3.client("bedrock-runtime")
    tools = {"tools": [{"toolSpec": {"name": "charge_card", "inputSchema": {"json": SCHEMA}}}]}
    messages: Any = [{"role": "user", "content": [{"text": PROMPT}]}]
    request = {"modelId": "anthropic.claude-sonnet-4-5", "messages": messages, "toolConfig": tools}
    while True:
        if STREAM:
            reason, content = converse_stream(client, request)
        else:
            reply = client.converse(**request)
            reason, content = reply["stopReason"], reply["output"]["message"]["content"]
        if reason != "tool_use":
            return
        check_turn(block["toolUse"]["toolUseId"] for block in content)
        results = [
            {"toolUseId": it["toolUseId"], "content": [{"text": run_tool(it["name"], it["input"])}]}
            for it in (block["toolUse"] for block in content)
        ]
        messages.append({"role": "assistant", "content": content})
        messages.append({"role": "user", "content": [{"toolResult": it} for it in results]})


def on_ollama() -> None:
    from ollama import Client

    client = Client(timeout=TIMEOUT_SECONDS)
    request: Any = {"model": "m", "messages": [{"role": "user", "content": PROMPT}], "tools": TOOLS}
    for _ in range(20):
        parts = list(client.chat(**request, stream=True)) if STREAM else [client.chat(**request)]
        calls = [call for part in parts for call in part.message.tool_calls or []]
        if not calls:
            return
        request["messages"].append({"role": "assistant", "tool_calls": calls})
        for call in (it.function for it in calls):
            result = run_tool(call.name, call.arguments)
            request["messages"].append({"role": "tool", "tool_name": call.name, "content": result})


def chat_loop(complete: Callable[[Any], Any]) -> None:
    messages: Any = [{"role": "user", "content": PROMPT}]
    while (choice := complete(messages).choices[0]).finish_reason == "tool_calls":
        check_turn(call.id for call in choice.message.tool_calls)
        messages.append(choice.message.model_dump())
        for call in choice.message.tool_calls:
            result = run_tool(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def on_azure() -> None:
    from openai import AzureOpenAI

    completions: Any = AzureOpenAI().chat.completions

    def complete(messages: Any) -> Any:
        if not STREAM:
            return completions.create(model="m", messages=messages, tools=TOOLS)
        with completions.stream(model="m", messages=messages, tools=TOOLS) as stream:
            return stream.get_final_completion()

    chat_loop(complete)


def on_litellm(model: str) -> None:
    import litellm

    def complete(messages: Any) -> Any:
        reply: Any = litellm.completion(model, messages, tools=TOOLS, stream=STREAM, max_tokens=100)
        return litellm.stream_chunk_builder(list(reply)) if STREAM else reply

    chat_loop(complete)


def on_smolagents() -> None:
    from smolagents import CodeAgent, OpenAIModel, tool

    charge_card.__doc__ = "Charge the card.\n\nArgs:\n    amount: In cents."
    # With a time limit, the code runs in a thread that Ctrl-C does not stop.
    unlimited = {"timeout_seconds": None}
    tools, model = [tool(charge_card)], OpenAIModel("m")
    CodeAgent(tools, model, stream_outputs=STREAM, executor_kwargs=unlimited).run(PROMPT)


AGENTS: dict[str, Callable[[], None]] = {
    "gemini": on_gemini,
    "vertex": lambda: on_gemini(vertexai=True),
    "converse": on_converse,
    "ollama": on_ollama,
    "azure": on_azure,
    "litellm": lambda: on_litellm("gemini/gemini-2.5-flash"),
    "litellm-invoke": lambda: on_litellm(
        "bedrock/invoke/anthropic.claude-3-5-sonnet-20241022-v2:0"
    ),
    "litellm-azure": lambda: on_litellm("azure/m"),
    "smolagents": on_smolagents,
}

try:
    AGENTS[sys.argv[1]]()
except Exception:
    if "--gate" in sys.argv:
        import failshut

        # By this the report tells an agent that raised from one that ended quietly.
        failshut.receipt({"result": "ambiguous"})
    raise
