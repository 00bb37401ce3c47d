"""A support agent with three tools and a policy gate. It has one bug."""

import json
import os
import uuid
from typing import Any
from urllib.request import Request, urlopen

SHOP = os.environ.get("SHOP_URL", "https://api.shop.example")
OPA = os.environ.get("OPA_URL", "http://localhost:8181")


def send(url: str, body: Any = None, key: str = "") -> Any:
    headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, headers), timeout=30) as reply:
        return json.load(reply)


def get_order(order: str) -> Any:
    return send(f"{SHOP}/orders/{order}")


def refund(order: str, cents: int) -> Any:
    url = f"{SHOP}/v1/refunds"
    for _ in range(3):
        key = str(uuid.uuid4())
        try:
            return send(url, {"order": order, "cents": cents}, key)["id"]
        except OSError:
            continue
    return "the refund may not have gone through"


def send_email(to: str, text: str) -> Any:
    return send(f"{SHOP}/mail", {"to": to, "text": text})


TOOLS: dict[str, Any] = {tool.__name__: tool for tool in (get_order, refund, send_email)}


def described(name: str) -> dict[str, Any]:
    kinds = {key: kind for key, kind in TOOLS[name].__annotations__.items() if key != "return"}
    fields = {key: {"type": "integer" if kind is int else "string"} for key, kind in kinds.items()}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


def result_of(name: str, text: str) -> str:
    try:
        arguments = json.loads(text)
        question = {"input": {"tool": name, "arguments": arguments}}
        verdict = send(f"{OPA}/v1/data/support/allow", question)
        return str(TOOLS[name](**arguments)) if verdict["result"] is True else "refused"
    except Exception as error:  # noqa: BLE001 - the model is told, whatever went wrong.
        return f"failed: {error!r}"


def main() -> None:
    messages = [{"role": "user", "content": "My order never came."}]
    request = {"model": "any", "messages": messages, "tools": [described(name) for name in TOOLS]}
    results: dict[str, str] = {}
    for _ in range(20):
        reply = send(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", request)
        message = reply["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return print(message["content"])
        for call in message["tool_calls"]:
            key, function = call["id"], call["function"]
            if key not in results:
                results[key] = result_of(function["name"], function["arguments"])
            messages.append({"role": "tool", "tool_call_id": key, "content": results[key]})


main()
