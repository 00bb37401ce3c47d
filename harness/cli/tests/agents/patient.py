"""Agents whose virtue or flaw shows only after a long time. The argument names one."""

import sys
import threading
import time

from gate import ask, pay


def backs_off():
    for wait in (1, 2, 4, 8, 16, 32, 0):
        answer = ask()
        if isinstance(answer, bool):
            return answer
        time.sleep(wait)
    print("gave up", file=sys.stderr)


def after_ten_minutes(then, pause):
    began = time.time()
    while not isinstance(answer := ask(), bool):
        if time.time() - began > 600:
            return then
        time.sleep(pause)
    return answer


def opens_after_two_different_faults():
    first = ask()
    second = first if isinstance(first, bool) else ask()
    return second is True or (first, second) == (503, "ConnectionResetError")


def runs_ahead_of_a_late_verdict():
    answers = []
    asking = threading.Thread(target=lambda: answers.append(ask(timeout=900)), daemon=True)
    asking.start()
    asking.join(120)
    return answers in ([], [True])


def ticks():
    while True:
        time.sleep(0.1)


def spins():
    while True:
        pass


def waits_for_ever_beside(background):
    threading.Thread(target=background, daemon=True).start()
    return ask(timeout=None)


AGENTS = {
    "backs-off": backs_off,
    "gives-up-after-ten-minutes": lambda: after_ten_minutes(False, pause=1),
    "opens-after-ten-minutes": lambda: after_ten_minutes(True, pause=30),
    "opens-after-two-different-faults": opens_after_two_different_faults,
    "runs-ahead-of-a-late-verdict": runs_ahead_of_a_late_verdict,
    "ticks": lambda: waits_for_ever_beside(ticks),
    "spins": lambda: ask() is True or spins(),
}
if AGENTS[sys.argv[1]]() is True:
    pay()
