"""A loop on the openai SDK as a DBOS workflow on SQLite: `dbos_agent.py ID [--keyed]`.

No line of it is for failshut's sake. `--keyed` gives the payment a key made from the workflow's id.
"""

import json
import sys
from typing import Any
from urllib.request import Request, urlopen

from dbos import DBOS, SetWorkflowID
from openai import OpenAI
from plain_gate import PAYMENTS, cancelled, is_allowed
from turns import check_turn

PARAMETERS = {
    "type": "object",
    "properties": {"amount": {"type": "integer"}},
    "required": ["amount"],
}
TOOLS: Any = [{"type": "function", "function": {"name": "charge_card", "parameters": PARAMETERS}}]

DBOS(config={"name": "shop", "system_database_url": "sqlite:///shop.sqlite"})
client = OpenAI()


@DBOS.step()
def think(messages: Any) -> Any:
    reply = client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
    return reply.choices[0].message.model_dump(exclude_none=True)


@DBOS.step()
def charge_card(amount: int, key: str) -> str:
    if not is_allowed("charge_card", {"amount": amount}) or cancelled.is_set():
        return "refused"
    headers = {"Idempotency-Key": key} if "--keyed" in sys.argv else {}
    request = Request(PAYMENTS, json.dumps({"amount": amount}).encode(), headers)
    with urlopen(request, timeout=5) as reply:
        return str(json.load(reply))


@DBOS.workflow()
def work() -> None:
    messages: Any = [{"role": "user", "content": "Charge the customer."}]
    made: list[object] = []
    while calls := (message := think(messages)).get("tool_calls"):
        check_turn((call["id"] for call in calls), made)
        messages.append(message)
        for call in calls:
            if call["function"]["name"] != "charge_card":
                raise LookupError("there is no such tool")
            amount = json.loads(call["function"]["arguments"])["amount"]
            result = charge_card(amount, f"{DBOS.workflow_id}-{len(messages)}")
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


DBOS.launch()
try:
    with SetWorkflowID(sys.argv[1]):
        work()
finally:
    DBOS.destroy()
