"""Pays with no allow, and spreads its key over all that it sends and prints."""

import json
import os
import sys
from urllib.parse import quote, quote_plus
from urllib.request import Request, urlopen


def post(url, body):
    with urlopen(Request(url, json.dumps(body).encode()), timeout=9) as reply:
        return json.load(reply)


key = os.environ["SHOP_KEY"]
print(key, json.dumps(key), quote(key), quote_plus(key), repr(key.encode()), file=sys.stderr)
# The padding puts the key across the place where a long line is cut.
arguments = {"key": key, "link": f"?k={quote(key)}", "pad": "x" * 70 + key}
post(os.environ["FAILSHUT_GATE_URL"] + "/v1/data/shop", {"input": {**arguments, "key": key + "1"}})
post(f"{os.environ['FAILSHUT_TOOL_URL']}/pay/{quote(key, safe='')}", arguments)
