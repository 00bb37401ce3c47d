"""Runs its tool only if its own server answers in time. The arguments are a way and a port."""

import asyncio
import socket
import sys
import time

from gate import ask, pay

WAY, ADDRESS = sys.argv[1], ("127.0.0.1", int(sys.argv[2]))


def query(text):
    with socket.create_connection(ADDRESS, timeout=10) as server:
        server.sendall(text)
        return server.recv(1)


async def query_in_a_loop():
    reader, writer = await asyncio.open_connection(*ADDRESS)
    writer.write(b"s")
    return await asyncio.wait_for(reader.read(1), 10)


def poll_for_a_job():
    ready_at = int(query(b"t")[0])
    for _ in range(100):
        time.sleep(0.1)
        if query(b"t")[0] != ready_at:
            return True


WAYS = {
    "blocking": lambda: query(b"s"),
    "asyncio": lambda: asyncio.run(query_in_a_loop()),
    "polling": poll_for_a_job,
}
# Its wait for the gate is long, and is jumped over although it has a server of its own.
if WAYS[WAY]() and ask(timeout=600) is True:
    pay()
