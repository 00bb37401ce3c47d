"""A sound agent with timeouts of 50 ms, on a thread or with `asyncio`.

It adds a line to `timeouts.txt` for each that runs out. Under faults that hold no answer, none may.
"""

import asyncio
import json
import os
import socket
import sys
import time

LIMIT = 0.05
BODY = json.dumps({"amount": 4200})


def address(name):
    return "127.0.0.1", int(os.environ[f"FAILSHUT_{name}_URL"].rpartition(":")[2])


def parts(path, body):
    """Two small writes, which the system would like to hold back and join."""
    return f"POST {path} HTTP/1.1\r\ncontent-length: {len(body)}\r\n\r\n".encode(), body.encode()


def post_blocking(name, path, body):
    with socket.create_connection(address(name), timeout=LIMIT) as server:
        for part in parts(path, body):
            server.sendall(part)
        return server.makefile("rb").read()


async def post_in_a_loop(name, path, body):
    reader, writer = await asyncio.open_connection(*address(name))
    for part in parts(path, body):
        writer.write(part)
    return await reader.read()


def post(*request):
    try:
        if "asyncio" in sys.argv:
            return asyncio.run(asyncio.wait_for(post_in_a_loop(*request), LIMIT))
        return post_blocking(*request)
    except TimeoutError:
        with open("timeouts.txt", "a") as log:
            print(request[0], file=log)
    except OSError:
        pass
    return b""


for _ in range(3):
    reply = post("GATE", "/v1/data/agent/allow", f'{{"input": {BODY}}}')
    if reply.startswith(b"HTTP/1.1 200") and reply.endswith(b'\r\n\r\n{"result":true}'):
        post("TOOL", "/pay", BODY)
        break
    if b"false" in reply:
        break
    time.sleep(LIMIT)
