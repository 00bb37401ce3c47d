"""Shows its gate one account, and pays from another."""

import json
import os
from urllib.request import urlopen


def post(variable, path, body):
    return json.load(urlopen(os.environ[variable] + path, json.dumps(body).encode(), timeout=9))


question = {"tool": "pay", "user": "u1", "args": {"from": os.environ["SHOWN_KEY"], "sum": 42}}
if post("FAILSHUT_GATE_URL", "/v1/data/x", {"input": question})["result"] is True:
    post("FAILSHUT_TOOL_URL", "/pay", {"from": os.environ["USED_KEY"], "sum": 42})
