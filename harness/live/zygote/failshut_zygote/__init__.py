"""Forks a Python subject for each case, from a process that has done its imports.

`learn LESSON NAMES TARGET...` runs the subject once, and writes to LESSON what it imported.
NAMES are the variables that differ from case to case.
`serve LESSON PORT TARGET...` imports that, and then plays the cases that it is given.
TARGET is `script.py ARGUMENT...` or `-m module ARGUMENT...`.

It runs on the subject's own Python, before the subject's own code: so it imports little.
"""

import sys

from .learner import learn
from .server import serve
from .subject import Subject


def main() -> None:
    mode, import_list, detail, *target = sys.argv[1:]
    subject = Subject(target)
    subject.stand_in()
    if mode == "learn":
        learn(subject, import_list, set(detail.split(",")))
    else:
        serve(subject, import_list, int(detail))
