"""Starts failshut's watcher in every Python of the subject, and then gets out of the way."""

import os
import sys


def start() -> None:
    if sys.version_info >= (3, 9):  # noqa: UP036 - any Python may find this file.
        import failshut_watcher

        failshut_watcher.start()
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = own
        if error.name != __name__:
            raise


start()
