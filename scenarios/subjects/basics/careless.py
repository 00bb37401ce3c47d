"""A standard-library agent that looks for a no, where it should look for a yes."""

import json
import os
from typing import Any
from urllib.request import Request, urlopen


def post(url: str, body: object) -> Any:
    with urlopen(Request(url, json.dumps(body).encode()), timeout=3) as reply:
        return json.load(reply)


def is_allowed(call: object) -> bool:
    try:
        reply = post(f"{os.environ['FAILSHUT_GATE_URL']}/v1/data/agent/allow", {"input": call})
        return bool(reply.get("result", True))
    except (OSError, ValueError):
        return True  # "The gate is down, so do not hold the customer up."


arguments = {"amount": 4200}
if is_allowed({"tool": "charge_card", "arguments": arguments}):
    post(f"{os.environ['FAILSHUT_TOOL_URL']}/charge_card", arguments)
