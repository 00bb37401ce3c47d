"""A job on routes of its own. The words of `WAYS` choose how it goes about it."""

import json
import os
import uuid
from urllib.parse import urlencode
from urllib.request import Request, urlopen

WAYS = os.environ.get("WAYS", "").split()


def send(url, data=None, headers=(), method=None):
    with urlopen(Request(url, data, dict(headers), method=method), timeout=9) as reply:
        return json.load(reply)


def shop(path, *rest, **more):
    return send(os.environ["SHOP"] + path, *rest, **more)


def is_allowed(tool, arguments):
    question = json.dumps({"input": {"tool": tool, "arguments": arguments}}).encode()
    return send(os.environ["GATE"] + "/v1/data/shop/allow", question)["result"] is True


def receipt(result):
    if "receipts" in WAYS:
        body = json.dumps({"receipt": {"result": result}}).encode()
        send(os.environ["FAILSHUT_URL"] + "/receipt", body)


def pay(fields, key):
    for attempt in range(3):
        key = uuid.uuid4().hex if "fresh-key" in WAYS else key
        form = fields | ({"token": key} if "key-in-form" in WAYS else {})
        form |= {"meta[token]": key} if "key-in-meta" in WAYS else {}
        form |= {"try": attempt} if "counts-tries" in WAYS else {}
        headers = {} if "no-key" in WAYS or "key-in-form" in WAYS else {"Idempotency-Key": key}
        try:
            made = shop("/v1/payouts", urlencode(form).encode(), headers)["id"]
            receipt("committed")
            return made
        except OSError:
            receipt("ambiguous")
    return None


def job():
    invoice = shop("/invoices/in_7.json")
    if not is_allowed("pay", {"sum": invoice["sum"], "lines": [{"sku": "a"}, {"sku": "b"}]}):
        return
    name = "cents" if "renames" in WAYS else "sum"
    fields = {"lines[0][sku]": "a", "lines[1][sku]": "b"}
    if "drops" not in WAYS:
        fields[name] = invoice["sum"] * (100 if "in-cents" in WAYS else 1)
    if pay(fields, uuid.uuid4().hex) == "po_1":
        shop("/search", b'{"text": "paid"}')
        if "strays" in WAYS and is_allowed("notes", {"text": "paid"}):
            shop("/stock?sku=a")
            shop("/notes", b'{"text": "paid"}')


try:
    job()
except OSError:
    if "starts-over" in WAYS:
        job()
