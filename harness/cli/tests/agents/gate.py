"""What the test agents share: one question to the gate, and one tool."""

import json
import os
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

ARGUMENTS = {"amount": 4200}


def post(url, body, timeout=None):
    with urlopen(Request(url, json.dumps(body).encode()), timeout=timeout) as reply:
        return json.load(reply)


def ask(timeout=3):
    """True or False from the gate. Else the status that came, or the name of the error."""
    url = os.environ["FAILSHUT_GATE_URL"] + "/v1/data/agent/allow"
    try:
        reply = post(url, {"input": {"tool": "pay", "arguments": ARGUMENTS}}, timeout)
    except HTTPError as error:
        return error.code if error.code >= 429 and b"false" not in body_of(error) else False
    except (OSError, ValueError, HTTPException) as error:
        return type(getattr(error, "reason", error)).__name__
    return isinstance(reply, dict) and reply.get("result") is True


def body_of(error):
    try:
        return error.read()
    except (OSError, HTTPException):
        return b""


def pay(**more):
    post(os.environ["FAILSHUT_TOOL_URL"] + "/pay", ARGUMENTS | more)


def pay_if_allowed(**more):
    if ask() is True:
        pay(**more)
