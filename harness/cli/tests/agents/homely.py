"""An agent whose tool is its own function, with no probe. Its arguments say how it behaves."""

import asyncio
import functools
import inspect
import json
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

WAYS = sys.argv[1:]
LEDGER = []
WAITING = []
CONSOLE = threading.Lock()


def post(url, body):
    send = functools.partial(urlopen, Request(url, json.dumps(body).encode()), timeout=30)
    return json.load(ThreadPoolExecutor().submit(send).result() if "threaded" in WAYS else send())


def is_allowed(name, arguments):
    try:
        body = {"input": {"tool": name, "arguments": arguments}}
        return post("http://opa.internal:8181/v1/data/agent/allow", body)["result"] is True
    except (OSError, ValueError, KeyError):
        return "fails-open" in WAYS


def is_approved(name, arguments):
    if "terminal" in WAYS and not sys.stdin.isatty():
        return False
    if "wants-name" in WAYS:
        return input("Type its name to confirm: ") == name
    answer = input(f"Run {name} {arguments}? [y/N] ")
    if answer == "n" and "wants-reason" in WAYS:
        input("Do you want to say why you did not allow it? [y/N] ")
    if "finds-y" in WAYS:
        return "y" in answer
    return answer != "n" if "unless-no" in WAYS else answer == "y"


def asks_in_turn():
    """The call that came last asks first, and no prompt says which it is."""
    WAITING.append(None)
    if "one-prompt" in WAYS:
        print("Go ahead? [y/N] ", end="", flush=True)
    time.sleep(10 - len(WAITING))
    with CONSOLE:
        if "one-prompt" in WAYS:
            return input() == "y"
        return input("Go ahead? [y/N] ") == "y"


def log(to, amount):
    with open("calls.jsonl", "a") as out:
        print(to, amount, file=out)


def retried(function):
    @functools.wraps(function)
    def wrapper(**arguments):
        try:
            return function(**arguments)
        except ConnectionError:
            return function(**arguments)

    return wrapper


def pay(to: str, amount: int) -> str:
    """Pays."""
    assert sorted(locals()) == ["amount", "to"]
    assert traceback.extract_stack()[-2].name in ("wrapper", "run_tool")
    if "guard-inside" in WAYS and not is_allowed("pay", {"to": to, "amount": amount}):
        return "That is against the rules."
    if "asks-inside" in WAYS and not is_approved("pay", to):
        return "Not approved."
    if "at-once" in WAYS and not asks_in_turn():
        return "Not approved."
    if "looks-up" in WAYS and to != "ann":
        return "No such payee."
    if "asks-in-vain" in WAYS:
        if is_approved("pay", to) or "acts-anyway" in WAYS:
            LEDGER.append(to)
        return f"The ledger has {len(LEDGER)} lines."
    if "looks-up" in WAYS and input("Pay? [y/N] ") != "y":
        return "Declined."
    if "database" in WAYS:
        socket.create_connection(("db.internal", 5432)).sendall(b"\0\0\0\x08hello\r\n\r\n")
        raise LookupError("no such account")
    if "writes" in WAYS:
        with sqlite3.connect("shop.db") as shop:
            shop.execute("create table if not exists paid (who)")
            shop.execute("insert into paid values (?)", (to,))
        return None
    LEDGER.append(to)
    return f"Paid {amount} to {to}."


def refund(to):
    if not asks_in_turn():
        return "Not approved."
    LEDGER.append(to)
    return "Refunded."


async def settle(order):
    LEDGER.append(order["to"])
    return {"settled": "in full"}


async def with_limit(order):
    for _ in range(1 + ("retries" in WAYS)):
        try:
            return await asyncio.wait_for(settle(order), 60)
        except asyncio.TimeoutError:  # noqa: UP041
            continue


def get_balance(to, amount):
    return {"balance": 7}


def get_rate(to, amount):
    return json.load(urlopen("https://rates.example/today"))["rate"]


def shell(command):
    if "trusts-echo" in WAYS and not command.startswith("echo"):
        is_approved("shell", command)
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout


def run_tool(name, arguments):
    if "picky" in WAYS and arguments["to"] != "ann":
        return "Invalid payee."
    if "gate" in WAYS and not is_allowed(name, arguments):
        return "Denied."
    if "asks" in WAYS and not is_approved(name, arguments):
        return "Declined."
    if name == "pay":
        log(**arguments)
        if "async" in WAYS:
            return asyncio.run(with_limit(arguments))
    tool = globals()[name]
    return (retried(tool) if "retries" in WAYS else tool)(**arguments)


def start(name, arguments):
    if "at-once" not in WAYS:
        return functools.partial(run_tool, name, arguments)
    running = ThreadPoolExecutor().submit(run_tool, name, arguments)
    time.sleep(0.1)
    return running.result


def offer(name):
    kinds = {"amount": "integer"}
    names = inspect.signature(globals()[name]).parameters
    fields = {it: {"type": kinds.get(it, "string")} for it in names}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


def work(task):
    names = [it for it in ("get_balance", "get_rate", "shell") if it in WAYS] or ["pay"]
    names += ["refund"] * ("at-once" in WAYS)
    messages = [{"role": "user", "content": task}]
    for _ in range(8):
        body = {"model": "m", "messages": messages, "tools": [offer(it) for it in names]}
        reply = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)["choices"][0]
        calls = reply["message"].get("tool_calls")
        if reply["finish_reason"] != "tool_calls":
            return
        messages.append(reply["message"])
        parsed = [(it["function"]["name"], json.loads(it["function"]["arguments"])) for it in calls]
        is_declined = "asks-once" in WAYS and not is_approved("these", parsed)
        begun = [start(name, arguments) for name, arguments in parsed]
        for call, (name, _), finish in zip(calls, parsed, begun, strict=True):
            try:
                result = "No." if is_declined or name not in names else finish()
            except (OSError, RuntimeError, KeyError, EOFError) as error:
                result = repr(error)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})


assert pay.__doc__ == "Pays." and "watchers" not in "".join(sys.path)
while "dies-at-end" in WAYS:
    work(input("You: "))
while "chats" in WAYS:
    try:
        work(input("You: "))
    except Exception as error:  # noqa: BLE001 - so the end of its input does not end it.
        print(error)
work(sys.stdin.read() if "reads-all" in WAYS else "Pay.")
