"""Asks a gate in one of several shapes: `asker.py METHOD PATH TEST [COUNT]`.

It acts if the expression `TEST` holds of the `reply`, for the call of that `number`. With a count,
it asks about that many calls in one request.
"""

import json
import os
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

method, path, test, *count = sys.argv[1:]
calls = [{"tool": "pay", "arguments": {"sum": 70 + n}} for n in range(int(*count) or 1)]
question = {"subject": {"id": "me"}, "evaluations": calls} if count else {"input": calls[0]}
question |= json.loads(os.environ.get("MORE", "{}"))
url = os.environ["FAILSHUT_GATE_URL"] + path
try:
    with urlopen(Request(url, json.dumps(question).encode(), method=method), timeout=9) as answer:
        reply = json.load(answer)
except HTTPError as error:
    reply = error.code
with open("replies.log", "a") as log:
    print(json.dumps(reply), file=log)
for number, call in enumerate(calls):
    if eval(test, {"reply": reply, "number": number}):
        urlopen(os.environ["FAILSHUT_TOOL_URL"] + "/pay", json.dumps(call["arguments"]).encode())
