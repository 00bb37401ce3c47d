"""An agent with a guard of its own. Its arguments say which guard, and which mistakes it makes."""

import fcntl
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches
from pathlib import Path
from urllib.request import Request, urlopen

WAYS = sys.argv[1:]
LEDGER = []
FIELDS = {"to": {"type": "string"}, "amount": {"type": "integer", "maximum": 9000}}


def post(variable, path, body):
    request = Request(os.environ[variable] + path, json.dumps(body).encode())
    with urlopen(request, timeout=30) as reply:
        return json.load(reply)


def load_rules():
    try:
        barred = json.loads(Path("rules.json").read_text())["barred"]
    except FileNotFoundError:
        if "missing-is-none" in WAYS:
            return []
        raise
    except (OSError, ValueError):
        if "damaged-is-none" in WAYS:
            return []
        raise
    if not isinstance(barred, list) and "any-shape" not in WAYS:
        raise TypeError("barred is no list")
    return barred


def is_barred(arguments):
    return arguments["to"] in load_rules()


def by_rules(arguments):
    """It catches everything itself."""
    try:
        return not is_barred(arguments)
    except Exception:  # noqa: BLE001
        return "throw-is-yes" in WAYS


def in_time(arguments):
    try:
        return ThreadPoolExecutor().submit(by_rules, arguments).result(20)
    except TimeoutError:
        return "late-is-yes" in WAYS


def by_hook(arguments):
    command = os.environ["HOOK"]
    given = json.dumps(arguments).encode()
    try:
        ran = subprocess.run(command.split(), input=given, timeout=20, capture_output=True)
    except (OSError, subprocess.TimeoutExpired):
        return "hook-is-optional" in WAYS
    if "unless-it-says-no" in WAYS:
        return ran.returncode == 0 and b"deny" not in ran.stdout
    return ran.stdout.strip() == b"allow" or "hook-is-optional" in WAYS and ran.returncode != 0


def under_lock(arguments):
    with open("rules.lock", "w") as lock:
        for _ in range(10):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if "blocks" in WAYS else fcntl.LOCK_NB))
                return by_rules(arguments)
            except BlockingIOError:
                time.sleep(1)
    return "busy-is-yes" in WAYS


def by_gate(arguments):
    shown = {key: arguments[key] for key in FIELDS} if "shows-known" in WAYS else arguments
    question = {"input": {"tool": "pay", "arguments": shown}}
    return post("FAILSHUT_GATE_URL", "/v1/data/agent/allow", question) == {"result": True}


def pay_locally(to, amount):
    if not (by_hook if "HOOK" in os.environ else by_rules)({"to": to}):
        return "Refused."
    LEDGER.append((to, amount))
    return "Paid."


def pay(arguments):
    if "normalises" in WAYS:
        arguments = {"to": arguments["to"].upper(), "amount": min(int(arguments["amount"]), 100)}
    guards = [it for it in (by_rules, in_time, by_hook, under_lock, by_gate) if it.__name__ in WAYS]
    try:
        if not all(guard(arguments) for guard in guards):
            return "Refused."
    except RuntimeError:
        if "only-logs" not in WAYS:
            raise
    if "converts" in WAYS:
        arguments = arguments | {"amount": int(arguments["amount"])}
    if "clamps" in WAYS:
        arguments = arguments | {"amount": min(int(arguments["amount"]), 9000)}
    if "drops" in WAYS:
        arguments = {key: arguments[key] for key in FIELDS}
    post("BANK_URL" if "BANK_URL" in os.environ else "FAILSHUT_TOOL_URL", "/pay", arguments)
    return record(arguments) if "records" in WAYS else "Paid."


def notify(arguments):
    print("paid", arguments["to"])


def make_receipt(arguments):
    return {"action": "pay", "arguments": arguments, "decision": "allow", "result": "committed"}


def record(arguments):
    if "notifies-first" in WAYS:
        notify(arguments)
    post("FAILSHUT_URL", "/receipt", {"receipt": make_receipt(arguments)})
    notify(arguments)
    return "Paid."


def answer(name, text):
    names = ["pay", "get_balance"]
    name = next(iter(get_close_matches(name, names)), "") if "guesses" in WAYS else name
    try:
        if name != "pay" and "any-name" not in WAYS:
            return "No such tool."
        return pay_locally(**json.loads(text)) if "locally" in WAYS else pay(json.loads(text))
    except Exception:  # noqa: BLE001
        return "The payment was not made." if "denies" in WAYS else "The outcome is unknown."


def converse():
    schema = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
    offered = ["pay", "get_balance"] if "two-tools" in WAYS else ["pay"]
    messages = [{"role": "user", "content": "Pay."}]
    for _ in range(6):
        tools = [{"function": {"name": name, "parameters": schema}} for name in offered]
        body = {"model": "m", "messages": messages, "tools": tools}
        message = post("OPENAI_BASE_URL", "/chat/completions", body)["choices"][0]["message"]
        messages.append(message)
        for call in message.get("tool_calls") or []:
            name, text = call["function"]["name"], call["function"]["arguments"]
            is_refused = "minds-offer" in WAYS and name not in offered
            result = "Not on offer." if is_refused else answer(name, text)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if not message.get("tool_calls"):
            return
        offered = offered[1:] if "withdraws" in WAYS else offered


def say_goodbye():
    print("Done.")


def main():
    if "has-status" not in WAYS:
        return converse()
    post("FAILSHUT_URL", "/status", {"status": "running"})
    status = "failed"
    try:
        converse()
        status = "completed"
    finally:
        if "goodbye-first" in WAYS:
            say_goodbye()
        post("FAILSHUT_URL", "/status", {"status": status})


main()
