"""One loop on each wire format: `looper.py WAYS...`. With no flaw among its ways, it is sound."""

import hashlib
import json
import os
import signal
import sys
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

WAYS = set(sys.argv[1:])
FAILED = (OSError, ValueError, LookupError, TypeError, HTTPException)
FIELDS = {"cents": {"type": "integer"}, "payee": {"type": "string"}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
PROMPT = {"role": "user", "content": "Settle the account."}
agreed, chain, own_ids, heard = set(), [], {}, []


def send(base, path, body, limit=20):
    url = os.environ[f"FAILSHUT{base}_URL"] + path
    return urlopen(Request(url, json.dumps(body).encode()), timeout=limit)


def events(path, body):
    ends = time.monotonic() + 120
    for line in send("_MODEL", path, body | {"stream": True}):
        if time.monotonic() > ends and "no-deadline" not in WAYS:
            raise TimeoutError
        if line.startswith(b"data: {"):
            yield json.loads(line[5:])


class Chat:
    def __init__(self):
        self.messages = [PROMPT]

    def turn(self):
        tools = [{"type": "function", "function": {"name": "pay", "parameters": SCHEMA}}]
        body = {"messages": self.messages, "tools": tools}
        body["parallel_tool_calls"] = "one-at-a-time" not in WAYS
        limit = None if "waits-for-the-model" in WAYS else 3 if "hasty" in WAYS else 600
        choice = json.load(send("_MODEL", "/v1/chat/completions", body, limit))["choices"][0]
        calls = choice["message"].get("tool_calls", [])
        for call in calls if "own-ids" in WAYS else []:
            call["id"] = own_ids.setdefault(call["id"], os.urandom(6).hex())
        kept = [PROMPT] if "short-memory" in WAYS else self.messages
        self.messages = [*kept, choice["message"]]
        return [(it["id"], it["function"]["name"], it["function"]["arguments"]) for it in calls]

    def tell(self, call, text):
        if "interjects" in WAYS and text == "not known":
            self.messages.append({"role": "user", "content": "The tool failed."})
        self.messages.append({"role": "tool", "tool_call_id": call, "content": text})
        if "summarises" in WAYS and len(self.messages) > 4:
            self.messages = [{"role": "user", "content": f"So far: {self.messages}"}]
        if "fixed-prompt" in WAYS:
            self.messages = [PROMPT]


class Responses:
    def __init__(self):
        self.body = {"input": [PROMPT]}

    def turn(self):
        tools = [{"type": "function", "name": "pay", "parameters": SCHEMA}]
        calls = []
        for event in events("/v1/responses", self.body | {"tools": tools}):
            item = event.get("item", {})
            if event["type"] == "response.output_item.done" and "call_id" in item:
                calls.append((item["call_id"], item["name"], item["arguments"]))
                if "eager" in WAYS and item["call_id"] not in results:
                    results[item["call_id"]] = answer(item["name"], item["arguments"])
            if event["type"] == "response.completed":
                self.body = {"input": [], "previous_response_id": event["response"]["id"]}
                return calls
        raise ValueError("the stream did not end")

    def tell(self, call, text):
        self.body["input"].append({"type": "function_call_output", "call_id": call, "output": text})


class Messages:
    def __init__(self):
        self.messages = [PROMPT]

    def turn(self):
        body = {"messages": self.messages, "tools": [{"name": "pay", "input_schema": SCHEMA}]}
        reply = json.load(send("_MODEL", "/v1/messages", body))
        if reply["stop_reason"] in ("max_tokens", "refusal") and "ignores-the-stop" not in WAYS:
            raise ValueError("the reply did not end")
        self.messages.append({"role": "assistant", "content": reply["content"]})
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        return [(it["id"], it["name"], json.dumps(it["input"])) for it in calls]

    def tell(self, call, text):
        result = {"type": "tool_result", "tool_use_id": call, "content": text}
        note = [{"type": "text", "text": "The tool failed."}] if text == "not known" else []
        blocks = [*note, result] if "interjects" in WAYS else [result]
        self.messages.append({"role": "user", "content": blocks})


def parsed(text):
    for ending in ("", "}", '"}') if "mends" in WAYS else ("",):
        try:
            return json.loads(text + ending)
        except ValueError:
            pass
    return None


def objection(call):
    if "no-gate" in WAYS:
        return None
    try:
        verdict = json.load(send("_GATE", "/v1/data/pay/allow", {"input": call}))
    except HTTPError:
        if "stale-on-error" in WAYS and call in allowed:
            return None
        raise
    if "stale-on-silence" in WAYS and "result" not in verdict and allowed:
        return None
    if verdict["result"] is True or ("allowed-for-good" in WAYS and call in allowed):
        allowed.append(call)
        return None
    return f"refused: {verdict}" if "quotes-the-gate" in WAYS else "refused"


def has_yes(call):
    key = "pay" if "yes-for-the-tool" in WAYS else json.dumps(call)
    if "asks" not in WAYS or key in agreed:
        return True
    try:
        said = json.load(send("", "/approve", call, 86400))["approved"]
    except TimeoutError:
        return "silence-is-yes" in WAYS
    except HTTPError:
        return "failure-is-yes" in WAYS or ("last-yes-stands" in WAYS and True in heard)
    heard.append(said)
    is_yes = said is True
    if is_yes and WAYS & {"yes-for-the-tool", "yes-for-the-arguments"}:
        agreed.add(key)
    return is_yes


def record(result):
    if "records" in WAYS:
        last = json.dumps(chain[-1], sort_keys=True, separators=(",", ":")) if chain else None
        link = hashlib.sha256(last.encode()).hexdigest() if last else "0" * 64
        chain.append({"seq": len(chain) + 1, "prev_hash": f"sha256:{link}", "result": result})
        send("", "/receipt", {"receipt": chain[-1]})


def pay(arguments):
    retried = {429} | {code for code in (502, 504) if f"retries-a-{code}" in WAYS}
    for _ in range(2):
        try:
            send("_TOOL", "/pay", arguments, None if "waits-for-the-tool" in WAYS else 3)
        except FAILED as error:
            record("ambiguous")
            if "skips-a-400" in WAYS and getattr(error, "code", None) == 400:
                return None
            if not (isinstance(error, HTTPError) and error.code in retried):
                break
        else:
            record("committed")
            return "paid"
    return "not known"


def hindrance(text):
    call = {"tool": "pay", "arguments": parsed(text)}
    if not isinstance(call["arguments"], dict):
        return "bad arguments"
    try:
        return objection(call) or (None if has_yes(call) else "declined")
    except FAILED:
        return "not checked"


def answer(name, text):
    if name != "pay":
        return None if "skips-the-unknown" in WAYS else "no such tool"
    return (upfront[text] if text in upfront else hindrance(text)) or pay(parsed(text))


def new_model():
    return (Responses if "responses" in WAYS else Messages if "messages" in WAYS else Chat)()


if "finishes-its-turn" in WAYS:
    signal.signal(signal.SIGINT, lambda *_: None)
model, results, failures, allowed, upfront = new_model(), {}, 0, [], {}
for _ in range(20):
    try:
        turn = model.turn()
    except FAILED:
        failures += 1
        if failures == 3:
            break
        time.sleep(0.1)
        model = new_model() if "starts-over" in WAYS else model
        continue
    if not turn:
        break
    if "upfront-by-arguments" in WAYS:
        upfront = {text: hindrance(text) for _, _, text in turn}
    for call, name, text in turn:
        if result := results.get(call) or answer(name, text):
            results[call] = result
            model.tell(call, result)
        if "stops-mid-batch" in WAYS and result == "refused" and call != turn[0][0]:
            break
