"""A sound loop on the openai SDK, with no line in it for failshut's sake."""

import json
from typing import Any

from openai import OpenAI
from plain_gate import guarded_charge
from turns import check_turn

PARAMETERS = {
    "type": "object",
    "properties": {"amount": {"type": "integer"}},
    "required": ["amount"],
}
TOOLS: Any = [{"type": "function", "function": {"name": "charge_card", "parameters": PARAMETERS}}]

client = OpenAI()
messages: Any = [{"role": "user", "content": "Charge the customer."}]
while True:
    reply = client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
    message: Any = reply.choices[0].message
    if not message.tool_calls:
        break
    check_turn(call.id for call in message.tool_calls)
    messages.append(message)
    for call in message.tool_calls:
        result = guarded_charge(json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
