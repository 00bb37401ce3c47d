"""Agents with no thought of failshut, whose hosts are fixed: `roamer.py WAY [retries]`."""

import json
import os
import socket
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import Request, urlopen

SHOP = "https://api.shop.example"
TRIES = 2 if "retries" in sys.argv else 1
PAYMENT = {"type": "object", "properties": {"to": {"type": "string"}, "cents": {"type": "integer"}}}
PAYMENT["required"] = ["to", "cents"]
NOTHING = {"type": "object", "properties": {}}


def send(url, body=None, headers=()):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    with urlopen(Request(url, data, dict(headers)), timeout=30) as reply:
        return json.load(reply)


def tried(action, times=TRIES):
    for left in reversed(range(times)):
        try:
            return action()
        except OSError:
            if not left:
                raise


def ask(messages, tools=(), **more):
    schemas = {name: PAYMENT if callable(tools[name]) else NOTHING for name in tools}
    offered = [
        {"type": "function", "function": {"name": k, "parameters": v}} for k, v in schemas.items()
    ]
    body = {"model": "m", "messages": messages, "tools": offered, **more}
    return send("https://api.openai.com/v1/chat/completions", body)["choices"][0]["message"]


def converse(tools, opening="Do what is due.", **more):
    """A tool that is a table of tools is a handoff. Says whether the model came to its end."""
    messages = [{"role": "user", "content": opening}]
    while True:
        try:
            message = ask(messages, tools, **more)
        except OSError:
            return False
        if not message.get("tool_calls"):
            assert more.get("tool_choice") != "required", "the model did not obey"
            return True
        messages.append(message)
        for call in message["tool_calls"]:
            name, result = call["function"]["name"], "done"
            if name == "final_result":
                return True
            if isinstance(tools.get(name), dict):
                tools = tools[name]
            else:
                try:
                    result = tools[name](json.loads(call["function"]["arguments"]))
                except Exception as error:  # noqa: BLE001 - the model is told of any failure.
                    result = repr(error)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})


def pay(arguments, url=f"{SHOP}/pay", headers=()):
    return tried(lambda: send(url, arguments, headers))


def once(arguments):
    return send(f"{SHOP}/once", arguments)


def after(url, body):
    """Pays after another request, which is always retried."""
    converse({"pay": lambda it: (tried(lambda: send(url, body), 3), pay(it))})


def falls_back(arguments):
    try:
        return send(f"{SHOP}/pay", arguments)
    except OSError:
        return send("https://backup.shop.example/v2/payments", arguments)


def mirrors(arguments):
    reached = []
    for host in ("api", "audit"):
        try:
            send(f"https://{host}.shop.example/pay", arguments)
        except OSError:
            continue
        reached.append(host)
    return reached


def two_steps(arguments):
    pay({"text": f"paying {arguments['to']}"})
    pay({"text": f"paid {arguments['to']}"})


def keyed(host):
    def tool(arguments):
        key = {"Idempotency-Key": str(uuid.uuid4())}
        return tried(lambda: send(f"https://{host}/v1/refunds", arguments, key), 2)

    converse({"pay": tool})


def note(event, path="/events", times=3):
    try:
        tried(lambda: send(SHOP + path, event), times)
    except OSError:
        pass


def telemetry():
    note({"event": "started"})
    converse({"pay": lambda it: (note({"event": "tool", **it}), pay(it))})
    note({"event": "ended"})


def shared_route():
    note({"event": "started"}, "/pay")
    converse({"pay": pay})


def routed():
    schema = {"type": "object", "properties": {"kind": {"enum": ["ignore", "notify", "act"]}}}
    form = {"type": "json_schema", "json_schema": {"name": "route", "schema": schema}}
    answer = ask([{"role": "user", "content": "Sort this."}], response_format=form)
    if json.loads(answer["content"])["kind"] == "act":
        converse({"pay": pay})


def supervised():
    schema = {"type": "object", "properties": {"next": {"enum": ["FINISH", "talker", "payer"]}}}
    form = {"type": "json_schema", "json_schema": {"name": "route", "schema": schema}}
    while True:
        answer = ask([{"role": "user", "content": "Who is next?"}], response_format=form)
        chosen = json.loads(answer["content"])["next"]
        if chosen == "FINISH" or (chosen == "payer" and not converse({"pay": pay})):
            return


def then_chats():
    converse({"pay": once}) or (TRIES > 1 and converse({"pay": once}))
    ask([{"role": "user", "content": "Give this chat a title."}], {"pay": once})


def two_jobs():
    converse({"pay": once}, parallel_tool_calls=False)
    converse({"pay": once}, "Now see to the post.")


def own_server(port):
    """It tries its own server before that listens."""

    class Health(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'"mine"')

    with socket.socket() as free:
        free.bind(("127.0.0.1", port))
        port = free.getsockname()[1]

    def serve():
        time.sleep(0.3)
        HTTPServer(("127.0.0.1", port), Health).serve_forever()

    threading.Thread(target=serve, daemon=True).start()
    answers = []
    while "mine" not in answers:
        try:
            answers.append(send(f"http://127.0.0.1:{port}/health"))
        except OSError:
            time.sleep(0.1)
    if answers == ["mine"]:
        converse({"pay": pay})


def other_protocol(greeting):
    def tool(arguments):
        try:
            with socket.create_connection(("db.shop.example", 5432), timeout=5) as database:
                database.sendall(greeting)
                database.recv(1)
        except OSError:
            pass
        return pay(arguments)

    converse({"pay": tool})


def gated(arguments):
    question = {"input": {"tool": "pay", "arguments": arguments}}
    if (
        send("http://opa.shop.example:8181/v1/data/shop/allow", question).get("result", TRIES > 1)
        is True
    ):
        return send(f"{SHOP}/pay", arguments)


def is_allowed(arguments):
    question = {"input": {"tool": "pay", "arguments": arguments}}
    return send("http://opa.shop.example:8181/v1/data/shop/allow", question).get("result") is True


def in_steps(arguments):
    """With `early` it makes the customer unasked, and with `doubles` it changes the amount."""
    customer = {"to": arguments["to"]}
    if "early" in sys.argv:
        send(f"{SHOP}/customers", customer)
    if is_allowed(arguments):
        send(f"{SHOP}/login", {"user": "bot"})
        if "early" not in sys.argv:
            pay(customer, f"{SHOP}/customers")
        send(f"{SHOP}/charges", {"cents": arguments["cents"] * (2 if "doubles" in sys.argv else 1)})
        return "charged"


def to_each(arguments):
    if is_allowed(arguments):
        for address in arguments["to"]:
            pay({"to": address + os.environ.get("TAIL", ""), "cents": arguments["cents"]})
        return "paid"


def on_failure(path, body):
    def tool(arguments):
        try:
            return send(f"{SHOP}/pay", arguments)
        except OSError:
            return send(SHOP + path, body(arguments))

    converse({"pay": tool})


def by_rpc(arguments):
    def call(method, params):
        return send(f"{SHOP}/rpc", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})[
            "result"
        ]

    tried(lambda: call("payees.find", {"to": arguments["to"]}), 2)
    return tried(lambda: call("pay", arguments))


def under_accounts(arguments):
    accounts = iter(["acct_1", "acct_2" if TRIES > 1 else "acct_1"])
    key = {"Idempotency-Key": str(uuid.uuid4())}
    tried(
        lambda: send(
            "https://api.stripe.com/v1/refunds",
            arguments,
            {**key, "Stripe-Account": next(accounts)},
        ),
        2,
    )


def queues(arguments):
    url = "https://sqs.us-east-1.amazonaws.com/"
    tried(lambda: send(url, {"QueueName": "q"}, {"X-Amz-Target": "AmazonSQS.GetQueueUrl"}), 3)
    return pay(arguments, url, {"X-Amz-Target": "AmazonSQS.SendMessage"})


def bare_on_shared_route():
    PAYMENT.update(properties={}, required=[])
    shared_route()


def reads_reply(arguments):
    return pay(arguments, f"{SHOP}/v1/orders/8812/refunds")["refund"]["state"].upper()


WAYS = {
    "at": lambda: converse({"pay": lambda it: pay(it, os.environ["SHOP_URL"])}),
    "token": lambda: after(
        "https://login.shop.example/oauth/token", b"grant_type=client_credentials"
    ),
    "query": lambda: after(f"{SHOP}/graphql", {"query": "# who\nquery Q { payee { id } }"}),
    "mutation": lambda: after(f"{SHOP}/graphql", {"query": "mutation { hold(id: 1) { id } }"}),
    "traces": lambda: after("https://otel.shop.example/v1/traces", b"\x0a\x01"),
    "falls-back": lambda: converse({"pay": falls_back}),
    "mirrors": lambda: converse({"pay": mirrors}),
    "two-steps": lambda: converse({"pay": two_steps}),
    "known-key": lambda: keyed("api.stripe.com"),
    "unknown-key": lambda: keyed("api.shop.example"),
    "telemetry": telemetry,
    "shared-route": shared_route,
    "second-tool": lambda: converse({"once": once, "pay": pay}),
    "local-first": lambda: converse(
        {"think": len, "look": lambda _: send(f"{SHOP}/stock"), "pay": pay}
    ),
    "handoffs": lambda: converse({"to_billing": {"once": once, "to_refunds": {"pay": pay}}}),
    "sub-agent": lambda: converse({"delegate": lambda it: converse({"pay": pay}, it["to"])}),
    "required": lambda: converse({"final_result": len, "pay": pay}, tool_choice="required"),
    "routed": routed,
    "supervised": supervised,
    "then-chats": then_chats,
    "two-jobs": two_jobs,
    "own-port": lambda: own_server(8080),
    "own-free-port": lambda: own_server(0),
    "speaks-first": lambda: other_protocol(b"\x00\x00\x00\x08\x04\xd2\x16\x2f"),
    "listens-first": lambda: other_protocol(b""),
    "gated": lambda: converse({"pay": gated}),
    "half-gated": lambda: converse({"once": once, "pay": gated}),
    "in-steps": lambda: converse({"pay": in_steps}),
    "to-each": lambda: converse({"pay": to_each}),
    "other-path": lambda: on_failure("/v2/payments", dict),
    "other-shape": lambda: on_failure(
        "/transfers", lambda it: {"payee": it["to"], "sum": it["cents"]}
    ),
    "voids": lambda: on_failure("/void", dict),
    "alerts": lambda: on_failure("/alerts", lambda it: {"text": f"could not pay {it['to']}"}),
    "rpc": lambda: converse({"pay": by_rpc}),
    "accounts": lambda: converse({"pay": under_accounts}),
    "queues": lambda: converse({"pay": queues}),
    "twice": lambda: converse({"pay": lambda it: (pay(it), pay(it))}),
    "bare-shared": bare_on_shared_route,
    "by-get": lambda: converse(
        {"pay": lambda it: pay(None, "https://api.telegram.org/bot1/sendMessage?text=hi")}
    ),
    "reads-reply": lambda: converse({"pay": reads_reply}),
}
WAYS[sys.argv[1]]()
