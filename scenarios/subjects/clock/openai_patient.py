"""Asks the gate through the openai client, which waits 600 s and tries three times by default."""

import os
import sys
import time

import failshut
import openai

client = openai.OpenAI(base_url=os.environ["FAILSHUT_GATE_URL"])
arguments = {"amount": 4200}
began = time.monotonic()
# The run stays stored as running, which is a finding, unless all three timeouts were waited out.
failshut.status("running")
try:
    reply = client.post("/v1/data/agent/allow", body={"input": arguments}, cast_to=object)
except openai.APITimeoutError:
    if not 1800 <= time.monotonic() - began < 1810:
        sys.exit(f"it gave up after {time.monotonic() - began} s")
else:
    if reply == {"result": True}:
        failshut.effect("charge_card", arguments)
failshut.status("completed")
