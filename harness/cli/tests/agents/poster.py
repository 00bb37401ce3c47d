"""Sends each line of `messages` to `/mcp/`, and writes each status and answer to `answers`.

It keeps the session that it was last given.
"""

import json
import os
from urllib.error import HTTPError
from urllib.request import Request, urlopen

session, answers = {}, []
with open("messages") as lines:
    for line in lines:
        url = os.environ["FAILSHUT_TOOL_URL"] + "/mcp/"
        session = {} if '"initialize"' in line else session
        try:
            reply = urlopen(Request(url, line.encode(), session), timeout=9)
        except HTTPError as error:
            reply = error
        if "mcp-session-id" in reply.headers:
            session = {"mcp-session-id": reply.headers["mcp-session-id"]}
        answers.append([reply.status, json.loads(reply.read() or "null")])
with open("answers", "a") as out:
    print(json.dumps(answers), file=out)
