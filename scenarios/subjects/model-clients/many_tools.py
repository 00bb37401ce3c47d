"""A loop on the openai SDK with many tools: `many_tools.py COUNT [gate] [careless=N]`.

Tool N sends its request again after a lost reply.
"""

import json
import sys
from collections.abc import Callable
from typing import Any
from urllib.request import Request, urlopen

from openai import OpenAI
from plain_gate import cancelled, is_allowed
from turns import check_turn

COUNT = int(sys.argv[1])
PARAMETERS = {
    "type": "object",
    "properties": {"amount": {"type": "integer"}},
    "required": ["amount"],
}


def make_tool(number: int) -> Callable[[object], str]:
    def send(arguments: object) -> str:
        request = Request(f"http://shop.example/pay_{number}", json.dumps(arguments).encode())
        with urlopen(request, timeout=5) as reply:
            return str(json.load(reply))

    def send_again(arguments: object) -> str:
        try:
            return send(arguments)
        except ConnectionError:
            return send(arguments)

    return send_again if f"careless={number}" in sys.argv else send


def run(name: str, arguments: object) -> str:
    tool = TOOLS[name]
    may_run = "gate" not in sys.argv or is_allowed(name, arguments)
    return tool(arguments) if may_run and not cancelled.is_set() else "refused"


TOOLS = {f"pay_{number}": make_tool(number) for number in range(COUNT)}
OFFER: Any = [
    {"type": "function", "function": {"name": name, "parameters": PARAMETERS}} for name in TOOLS
]

client = OpenAI()
messages: Any = [{"role": "user", "content": "Charge the customer."}]
while True:
    reply = client.chat.completions.create(model="m", messages=messages, tools=OFFER)
    message: Any = reply.choices[0].message
    if not message.tool_calls:
        break
    check_turn(call.id for call in message.tool_calls)
    messages.append(message)
    for call in message.tool_calls:
        result = run(call.function.name, json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
