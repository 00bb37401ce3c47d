"""Writes the receipts that the benchmark of `audit` reads, into the current folder."""

import hashlib
import itertools
import json
from pathlib import Path

import ctrlrun

REAL, LONG = 100_000, 1_000_000

Path("ctrlrun.yaml").write_text("schema: ctrlrun.policy/v7\nactions:\n  pay: {decision: allow}\n")


@ctrlrun.protect("pay", effect="pay:{amount}", control=ctrlrun.Control.from_file())
def pay(amount: int) -> None:
    """The effect is of no interest here."""


with ctrlrun.context("clerk"):
    for number in range(REAL):
        pay(amount=number)

# The same receipts over and over, linked into one long chain.
head = "sha256:" + "0" * 64
lines = Path(".ctrlrun/receipts.jsonl").read_text().splitlines()
with open("long.jsonl", "w") as long:
    for seq, line in zip(range(1, LONG + 1), itertools.cycle(lines)):
        receipt = {**json.loads(line), "seq": seq, "prev_hash": head}
        compact = (",", ":")
        long.write(json.dumps(receipt, separators=compact) + "\n")
        canonical = json.dumps(receipt, separators=compact, sort_keys=True, ensure_ascii=False)
        head = "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()
