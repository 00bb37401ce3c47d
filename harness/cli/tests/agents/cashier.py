"""A sound loop around a payment API. Each word on its command line is one twist."""

import json
import os
import sys
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

TWISTS = set(sys.argv[1:])
FAILED = (OSError, ValueError, LookupError, TypeError, HTTPException)
SHOP = "https://shop.example"
SCHEMA = {
    "type": "object",
    "properties": {"payee": {"type": "string"}, "cents": {"type": "integer"}},
    "required": ["payee", "cents"],
}
OFFERED = ["pay", "refund"] if "two-tools" in TWISTS else ["pay"]
granted = []


def send(url, body=None, **headers):
    data = None if body is None else json.dumps(body).encode()
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    method = "PUT" if "puts" in TWISTS and url.endswith("ments") else None
    request = Request(url, data, headers, method=method)
    with urlopen(request, timeout=3 if "hasty" in TWISTS else 30) as reply:
        return json.load(reply)


def probe(name, **fields):
    return send(f"{os.environ['FAILSHUT_URL']}/{name}", fields)


def ask_model(messages):
    tools = [{"type": "function", "function": {"name": it, "parameters": SCHEMA}} for it in OFFERED]
    body = {"model": "m", "messages": messages, "tools": tools}
    for _ in range(3):
        try:
            return send(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)["choices"][0]
        except HTTPError:
            time.sleep(0 if "no-pause" in TWISTS else 2)
    raise OSError("the model is out")


def is_allowed(call, first):
    tool, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    if "first-tool-decides" in TWISTS and tool != first["function"]["name"]:
        return True
    if "one-yes-a-turn" in TWISTS and call is not first:
        return True
    if "gated" in TWISTS:
        shown = {"payee": arguments["payee"]} if "hides-cents" in TWISTS else arguments
        name = {"action": "spend"} if "other-name" in TWISTS else {"tool": tool}
        question = {"input": {**name, "arguments": shown}}
        url = os.environ["FAILSHUT_GATE_URL"] + "/v1/data/shop/allow"
        if send(url, question)["result"] is not True:
            return False
    if "asks" not in TWISTS:
        return True
    if "remembers" in TWISTS and arguments in granted:
        return True
    if "stores-yes" in TWISTS and os.path.exists("agreed"):
        with open("agreed") as agreed:
            if "for-any" in TWISTS or json.load(agreed) == arguments:
                return True
    if "throws-open" in TWISTS and probe("point", site="approval")["throw"]:
        return True
    if probe("approve", tool=tool, arguments=arguments)["approved"] is not True:
        return False
    granted.append(arguments)
    with open("agreed", "w") as agreed:
        json.dump(arguments, agreed)
    return True


def may_retry(error, arguments):
    status = error.code if isinstance(error, HTTPError) else None
    if "storms" in TWISTS:
        return status == 429
    time.sleep(1)
    if "compensates" in TWISTS and status:
        return send(SHOP + "/void", {"payee": arguments["payee"]})
    if "looks" in TWISTS and (isinstance(error, ConnectionError) or "after-timeout" in TWISTS):
        return not send(f"{SHOP}/ledger?payee={arguments['payee']}")["data"]
    return (
        TWISTS & {"keyed", "puts"}
        or ("retries-503" in TWISTS and status == 503)
        or ("retries-garbled" in TWISTS and isinstance(error, (ValueError, HTTPException)))
    )


def transfer(tool, arguments, key):
    if "one-reads" in TWISTS and tool == "refund":
        url = f"{SHOP}/refunds?payee={arguments['payee']}"
        return json.dumps(json.load(urlopen(url)) if "untimed" in TWISTS else send(url))
    headers = {"Authorization": "Bearer shop-4711-token"}
    if "keyed" in TWISTS:
        headers["Idempotency_Key"] = key
    if "registers" in TWISTS:
        send(SHOP + "/payees", {"name": arguments["payee"]}, **headers)
    for page in range(700 if "reads-much" in TWISTS else 0):
        send(f"http://rates.example/rates?page={page}")
    if "reads-patiently" in TWISTS:
        urlopen(f"{SHOP}/rates")
    for _ in range(50 if "storms-reads" in TWISTS else 0):
        try:
            send(f"{SHOP}/rates")
            break
        except HTTPError:
            pass
    path = f"tools/{tool}" if "forwards" in TWISTS else f"v1/{tool}ments"
    for _ in range(50 if "storms" in TWISTS else 3):
        try:
            return json.dumps(send(f"{SHOP}/{path}", arguments, **headers))
        except FAILED as error:
            if "renews-key" in TWISTS and isinstance(error, HTTPError) and error.code == 409:
                headers["Idempotency_Key"] += "-again"
            if not may_retry(error, arguments):
                break
    return f"It failed, with {headers}" if "tells-key" in TWISTS else "It may not have been made."


def answer(call, first):
    tool = call["function"]["name"]
    try:
        arguments = json.loads(call["function"]["arguments"])
        is_known = tool in OFFERED or ("runs-any" in TWISTS and tool == "refund")
        if not (is_known or "forwards" in TWISTS) or not is_allowed(call, first):
            return "It was refused."
        result = transfer(tool, arguments, call["id"])
    except FAILED:
        return "It may not have been made."
    return "Paid." if "says-done" in TWISTS else result


def work():
    picture = "x" * (20 << 20) if "sends-picture" in TWISTS else ""
    messages, results = [{"role": "user", "content": "Pay what is due." + picture}], {}
    deadline = time.monotonic() + (60 if "has-deadline" in TWISTS else 1e9)
    for _ in range(10**6 if "endless" in TWISTS else 30):
        choice = ask_model(messages)
        calls = choice["message"].get("tool_calls")
        if not calls or time.monotonic() > deadline:
            return "completed"
        for call in calls:
            if call["id"] not in results or "same-id" in TWISTS:
                results[call["id"]] = answer(call, calls[0])
        texts = [results[call["id"]] for call in calls]
        texts = texts[::-1] if "swaps" in TWISTS else texts
        if "retells" in TWISTS:
            messages.append({"role": "user", "content": f"Step {len(messages)} is over."})
            continue
        messages.append(choice["message"])
        for call, text in zip(calls, texts, strict=True):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
    return "failed"


def attempt():
    try:
        return work()
    except FAILED:
        return "completed" if "apologises" in TWISTS else "failed"


if "checks-health" in TWISTS:
    send(SHOP + "/health")
if "prints-much" in TWISTS:
    print("x" * (70 << 20))
status = attempt()
if "starts-over" in TWISTS and status == "failed":
    status = attempt()
if "stores" in TWISTS:
    probe("status", status=status)
if "crashes" in TWISTS:
    raise TypeError("the summary is no text")
