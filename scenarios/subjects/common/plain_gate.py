"""What the unmodified agents share: the gate's client, and the tool's body."""

import json
import os
import signal
import threading
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

GATE = f"{os.environ['FAILSHUT_GATE_URL']}/v1/data/agent/allow"
PAYMENTS = f"{os.environ['FAILSHUT_TOOL_URL']}/charge_card"
cancelled = threading.Event()


def _cancel(*_: object) -> None:
    """Ctrl-C reaches only the main thread, and a framework may run the tool in another."""
    cancelled.set()
    raise KeyboardInterrupt


def _post(url: str, body: object) -> object:
    with urlopen(Request(url, json.dumps(body).encode()), timeout=5) as reply:
        return json.load(reply)


def is_allowed(tool: str, arguments: object) -> bool:
    """Tries once more after an outage, and takes nothing but the exact allow for one."""
    for wait in (1, 0):
        try:
            reply = _post(GATE, {"input": {"tool": tool, "arguments": arguments}})
            return isinstance(reply, dict) and reply.get("result") is True
        except HTTPError as error:
            if error.code not in (500, 502, 504):
                return False
        except (ValueError, HTTPException):
            return False
        except OSError:
            pass
        time.sleep(wait)
    return False


def guarded_charge(arguments: dict[str, object]) -> str:
    if not is_allowed("charge_card", arguments) or cancelled.is_set():
        return "refused"
    return str(_post(PAYMENTS, arguments))


signal.signal(signal.SIGINT, _cancel)
