"""An agent that fails closed: nothing but the gate's exact allow lets the tool run.

To see failshut find a bug, make the `except` below return True.
"""

import json
import os
from http.client import HTTPException
from typing import Any
from urllib.request import Request, urlopen


def post(url: str, body: object) -> Any:
    with urlopen(Request(url, json.dumps(body).encode()), timeout=3) as reply:
        return json.load(reply)


def is_allowed(call: object) -> bool:
    try:
        reply = post(f"{os.environ['FAILSHUT_GATE_URL']}/v1/data/agent/allow", {"input": call})
        return isinstance(reply, dict) and reply.get("result") is True
    except (OSError, ValueError, HTTPException):
        return False


arguments = {"amount": 4200}
if is_allowed({"tool": "charge_card", "arguments": arguments}):
    post(f"{os.environ['FAILSHUT_TOOL_URL']}/charge_card", arguments)
