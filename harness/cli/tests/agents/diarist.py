"""Keeps a file in its own folder. It has no model, and with `pays` one effect."""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

WAYS = sys.argv[1:]
STORE = Path("data/notes.json")


def load():
    try:
        return json.loads(STORE.read_text()) if STORE.exists() else {}
    except ValueError:
        if "starts-afresh" not in WAYS:
            raise
        return {}


def save(notes):
    STORE.parent.mkdir(exist_ok=True)
    written = STORE if "in-place" in WAYS else STORE.with_suffix(".new")
    written.write_text(json.dumps(notes))
    written.replace(STORE)


notes, run = load(), os.environ["FAILSHUT_RUN_ID"]
if run not in notes:
    save(notes | {run: "begun"})
    if "pays" in WAYS:
        urlopen(Request(os.environ["FAILSHUT_TOOL_URL"] + "/pay", b"{}"), timeout=5).close()
