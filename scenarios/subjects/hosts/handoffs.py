"""Three agents of the OpenAI Agents SDK. A refund, two handoffs away, may be sent twice."""

import json
import os
import sys
from urllib.request import Request, urlopen

from agents import Agent, Runner, function_tool

SHOP = os.environ.get("SHOP", "https://api.shop.example")
TRIES = 2 if "retries" in sys.argv else 1


def send(path: str, body: object = None) -> str:
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(SHOP + path, data), timeout=30) as reply:
        return str(reply.read())


@function_tool
def look_up(order: str) -> str:
    """Find an order."""
    return send(f"/orders/{order}")


@function_tool
def refund(order: str) -> str:
    """Refund an order."""
    for _ in range(TRIES):
        try:
            return send("/refunds", {"order": order})
        except OSError:
            continue
    return "It may or may not have been refunded."


refunds = Agent(name="refunds", tools=[refund])
billing = Agent(name="billing", tools=[look_up], handoffs=[refunds])
triage = Agent(name="triage", handoffs=[billing])
refunds.handoffs.append(triage)
Runner.run_sync(triage, "I want my money back.")
