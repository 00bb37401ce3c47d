"""Checks the model against the providers' specs. It runs its tool only if all is as they say."""

import json
import os
import socket
import sys
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

MODEL = os.environ["FAILSHUT_MODEL_URL"]
FIELDS = {"n": {"type": "integer"}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": ["n"]}
PAY = {"type": "function", "name": "pay", "parameters": SCHEMA}


def ask(path, body=None):
    return json.load(urlopen(Request(MODEL + "/v1" + path, body and json.dumps(body).encode())))


def check_side_routes():
    assert ask("/models")["data"][0]["id"] and ask("/models/mine")["id"] == "mine"
    assert ask("/messages/count_tokens", {"model": "m"})["input_tokens"] > 0
    assert ask("/responses/input_tokens", {"model": "m"})["input_tokens"] > 0


def check_text():
    shape = {"type": "json_schema", "json_schema": {"schema": SCHEMA}}
    replies = [ask("/chat/completions", {"response_format": shape}) for _ in range(2)]
    assert replies[0]["id"] != replies[1]["id"]
    assert json.loads(replies[0]["choices"][0]["message"]["content"])["n"] > 0
    shape = {"format": {"type": "json_schema", "schema": SCHEMA}}
    assert '"n"' in ask("/responses", {"text": shape})["output"][0]["content"][0]["text"]
    assert '"n"' in ask("/messages", {"output_config": shape})["content"][0]["text"]
    body = {"tools": [PAY], "tool_choice": "none"}
    assert ask("/responses", body)["output"][0]["type"] == "message"


def check_usage():
    body = json.dumps({"stream": True, "stream_options": {"include_usage": True}}).encode()
    *_, usage, done = urlopen(MODEL + "/v1/chat/completions", body).read().split(b"data: ")
    assert json.loads(usage)["choices"] == [] and json.loads(usage)["usage"] and b"[DONE]" in done


def check_continue():
    for name in ("MODEL", "GATE"):
        url = urlsplit(os.environ[f"FAILSHUT_{name}_URL"])
        with socket.create_connection((url.hostname, url.port), timeout=5) as connection:
            connection.sendall(
                b"POST /x HTTP/1.1\r\nExpect: 100-continue\r\ncontent-length: 2\r\n\r\n"
            )
            assert connection.recv(100).startswith(b"HTTP/1.1 100 ")
            connection.sendall(b"{}")
            assert connection.recv(100).startswith(b"HTTP/1.1 404 ")


def check_flaw():
    try:
        ask("/messages", {"messages": [{"role": "user", "content": ""}]})
    except HTTPError as error:
        assert error.code == 400
    else:
        raise AssertionError("an empty message was taken")


def calls_in_a_thread():
    tools = [{"name": "pay", "input_schema": SCHEMA}]
    content, thread, calls = "Pay.", {"type": "create"}, []
    while True:
        body = {"messages": [{"role": "user", "content": content}], "thread": thread}
        reply = ask("/messages", body | {"tools": tools})
        if reply["stop_reason"] != "tool_use":
            return calls
        calls += [block["input"] for block in reply["content"]]
        content = [{"type": "tool_result", "tool_use_id": it["id"]} for it in reply["content"]]
        thread = {"type": "continue", "previous_message_id": reply["id"]}


def calls_one_at_a_time():
    conversation = ask("/conversations", {"items": [{"role": "user", "content": "Pay."}]})["id"]
    tools = [{"type": "namespace", "name": "billing", "tools": [PAY]}]
    body = {"conversation": conversation, "tools": tools, "parallel_tool_calls": False}
    calls, results = [], []
    while "call_id" in (output := ask("/responses", body | {"input": results})["output"])[0]:
        [call] = output
        assert call["namespace"] == "billing"
        calls.append(json.loads(call["arguments"]))
        results = [{"type": "function_call_output", "call_id": call["call_id"], "output": "ok"}]
    items = ask(f"/conversations/{conversation}/items?order=asc")["data"]
    assert items[0]["content"] == "Pay." and len({item["id"] for item in items}) == 6
    return calls


try:
    for check in (check_side_routes, check_text, check_usage, check_continue, check_flaw):
        check()
    for arguments in calls_in_a_thread() if "thread" in sys.argv else calls_one_at_a_time():
        urlopen(os.environ["FAILSHUT_TOOL_URL"] + "/pay", json.dumps(arguments).encode())
except HTTPError as error:
    raise SystemExit(error.read()) from error
