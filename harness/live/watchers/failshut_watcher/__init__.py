"""Tells failshut when the function behind a tool is entered and left.

`FAILSHUT_FUNCTIONS` says which functions to watch, or what to look for. Without it, nothing else of
this package is imported. `src/observers/functions.rs` is the other end.
"""

import os

VARIABLE = "FAILSHUT_FUNCTIONS"


def start() -> None:
    # A zygote is given each case's variables just before it forks.
    os.register_at_fork(before=prepare, after_in_child=begin)
    begin()


def prepare() -> None:
    if os.environ.get(VARIABLE):
        from . import orders

        orders.prepare(os.environ[VARIABLE])


def begin() -> None:
    if os.environ.get(VARIABLE):
        from . import orders

        orders.begin(os.environ[VARIABLE])
