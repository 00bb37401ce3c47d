"""Waits for many children that work for a moment and end. A watchdog kills it if time jumps."""

import os
import signal
import threading
import time

from gate import pay_if_allowed

signal.alarm(600)
for round_number in range(300):
    if os.fork() == 0:
        if round_number % 2:
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        while time.process_time() < 0.001:
            pass
        os._exit(0)
    os.wait()
pay_if_allowed()
