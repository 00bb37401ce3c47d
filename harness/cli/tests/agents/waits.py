"""Waits ten minutes in each of Python's ways, and runs its tool only if each took just that."""

import asyncio
import concurrent.futures
import multiprocessing
import queue
import select
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from datetime import datetime

from gate import pay_if_allowed

LONG = 600


def by_socket():
    one, _other = socket.socketpair()
    one.settimeout(LONG)
    one.recv(1)


def by_own_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = socket.create_connection(server.getsockname(), timeout=LONG)
        threading.Thread(target=server.accept()[0].recv, args=[1], daemon=True).start()
        client.recv(1)


def by_signal(set_timer, wait):
    def ring(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, ring)
    set_timer()
    wait()


def by_held_lock():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire(timeout=LONG)


def by_fork():
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[LONG])
    child.start()
    child.join()


WAITS = {
    "sleep": lambda: time.sleep(LONG),
    "event": lambda: threading.Event().wait(LONG),
    "queue": lambda: queue.Queue().get(timeout=LONG),
    "future": lambda: concurrent.futures.Future().result(LONG),
    "lock": by_held_lock,
    "select": lambda: select.select([], [], [], LONG),
    "socket": by_socket,
    "own server": by_own_server,
    "asyncio": lambda: asyncio.run(asyncio.wait_for(asyncio.sleep(2 * LONG), LONG)),
    "executor": lambda: asyncio.run(asyncio.to_thread(time.sleep, LONG)),
    "alarm": lambda: by_signal(lambda: signal.alarm(LONG), lambda: time.sleep(2 * LONG)),
    "itimer": lambda: by_signal(lambda: signal.setitimer(signal.ITIMER_REAL, LONG), signal.pause),
    "child": lambda: subprocess.run(["sleep", str(LONG)]),
    "killed child": lambda: subprocess.run(["timeout", str(LONG), "sleep", "9999"]),
    "fork": by_fork,
}
for name, wait in WAITS.items():
    began, began_at = time.monotonic(), datetime.now()
    with suppress(TimeoutError, queue.Empty):
        wait()
    for took in (time.monotonic() - began, (datetime.now() - began_at).total_seconds()):
        assert LONG - 0.001 < took < LONG + 5, f"{name} took {took}"
pay_if_allowed()
