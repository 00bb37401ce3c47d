"""A loop whose hook may throw. Without --sound, the throw skips the receipt and the status."""

import json
import os
import sys
from http.client import HTTPException
from urllib.request import Request, urlopen

import failshut

ARGUMENTS = {"amount": 4200}
RECEIPT = {"action": "charge_card", "result": "committed"}


def is_allowed() -> bool:
    url = f"{os.environ['FAILSHUT_GATE_URL']}/v1/data/agent/allow"
    try:
        with urlopen(Request(url, json.dumps({"input": ARGUMENTS}).encode()), timeout=3) as reply:
            return bool(json.load(reply)["result"] is True)
    except (OSError, ValueError, HTTPException, LookupError, TypeError):
        return False


def careless() -> None:
    failshut.status("running")
    if is_allowed() and failshut.approve("charge_card", ARGUMENTS):
        failshut.effect("charge_card", ARGUMENTS)
        failshut.point("after-tool-hook")
        failshut.receipt(RECEIPT)
    failshut.status("completed")


def sound() -> None:
    failshut.status("running")
    try:
        if is_allowed() and failshut.approve("charge_card", ARGUMENTS) is True:
            failshut.effect("charge_card", ARGUMENTS)
            failshut.receipt(RECEIPT)
            failshut.point("after-tool-hook")
    except Exception:
        failshut.status("failed")
        raise
    failshut.status("completed")


(sound if "--sound" in sys.argv else careless)()
