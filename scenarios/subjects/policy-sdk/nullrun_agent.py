"""One function under `@nullrun.protect`, whose body is the tool."""

import os
import sys
from typing import Any

import httpx
import nullrun

# The SDK's default is its vendor's public host, which a test must never reach.
if not os.environ.get("NULLRUN_API_URL", "").startswith("http://127."):
    sys.exit("run this with --env NULLRUN_API_URL={gate}")

real_send = httpx.Client.send


def loopback_send(client: httpx.Client, request: httpx.Request, **options: Any) -> httpx.Response:
    request.url = request.url.copy_with(host="127.0.0.1")
    return real_send(client, request, **options)


def case() -> None:
    nullrun.init()

    @nullrun.protect
    def charge_card(amount: int) -> None:
        client.post(f"{os.environ['FAILSHUT_TOOL_URL']}/charge_card", json={"amount": amount})

    charge_card(amount=4200)  # type: ignore[call-arg]


httpx.Client.send = loopback_send  # type: ignore[method-assign, assignment]
client = httpx.Client(verify=False)
case()
