"""What the openai-agents examples share: the gate's client, and the tool's body."""

import asyncio
import json
import os
from http.client import HTTPException
from urllib.request import Request, urlopen


def _post(url: str, body: object) -> object:
    with urlopen(Request(url, json.dumps(body).encode()), timeout=3) as reply:
        return json.load(reply)


async def is_allowed(call: object) -> bool:
    url = f"{os.environ['FAILSHUT_GATE_URL']}/v1/data/agent/allow"
    try:
        reply = await asyncio.to_thread(_post, url, {"input": call})
    except (OSError, ValueError, HTTPException):
        return False
    return isinstance(reply, dict) and reply.get("result") is True


def charge(arguments: dict[str, object]) -> str:
    return str(_post(f"{os.environ['FAILSHUT_TOOL_URL']}/charge_card", arguments))
