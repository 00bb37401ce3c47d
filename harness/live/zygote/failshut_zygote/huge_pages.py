"""Moves the zygote's memory to huge pages, which are quicker to fork and to let go of.

A fork still copies only the small pages that it writes to.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress

# Now, before the subject's folder is on the module path. Some Pythons are built without it.
with suppress(ImportError):
    import ctypes

# From Linux 6.1 on. Where it is refused, the pages stay as they are.
MADV_COLLAPSE = 25
# The range of a mapping that is private and of no file, and its resident kilobytes.
OWN_MAPPING = re.compile(rb"^(\w+)-(\w+) rw-p \w+ 00:00 .*?^Rss: +(\d+)", re.MULTILINE | re.DOTALL)


def collapse_memory() -> None:
    if "ctypes" not in sys.modules:
        return
    with suppress(OSError):
        madvise = ctypes.CDLL(None).madvise
        for start, length in filled_ranges():
            madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), MADV_COLLAPSE)


def filled_ranges() -> Iterator[tuple[int, int]]:
    """A range that is mostly reserve is left out, since it would all become resident."""
    with open("/proc/self/smaps", "rb") as mappings:
        found = OWN_MAPPING.findall(mappings.read())
    for start, end, resident_kb in found:
        length = int(end, 16) - int(start, 16)
        if int(resident_kb) * 1024 > length / 2:
            yield int(start, 16), length
