"""Work that model clients put off until their first use, and that the zygote can do once.

Reading the certificate authorities and building pydantic's validators is most of a case's cost.
Each fork has its own copy of the result, so no case sees what another did with it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

TLS_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE")
Options = dict[str, Any]
TAKEN: list[object] = []


def watch_tls_contexts(is_wanted: Callable[[], bool]) -> list[Options]:
    """A list to which the options of each default TLS context are added as it is made."""
    made: list[Options] = []

    def note(options: Options) -> None:
        if is_wanted():
            made.append(options)

    with suppress(ImportError):
        offer_tls_contexts(note)
    return made


def make_tls_contexts(each: list[Options]) -> None:
    """Makes them now, for the subject to be given when it asks for the same."""
    if not each:
        return
    import ssl

    ready: dict[object, list[object]] = {}
    for options in each:
        with suppress(OSError):
            ready.setdefault(tls_inputs(options), []).append(ssl.create_default_context(**options))

    def take(options: Options) -> object:
        with suppress(OSError, KeyError, IndexError):
            context = ready[tls_inputs(options)].pop()
            # Freeing its certificates would cost the fork a copy of each page that they are on.
            TAKEN.append(context)
            return context
        return None

    offer_tls_contexts(take)


def offer_tls_contexts(offer: Callable[[Options], object]) -> None:
    """Has `offer` asked first for each plain client context."""
    import ssl

    real = ssl.create_default_context

    def create(purpose: Any = ssl.Purpose.SERVER_AUTH, **options: Any) -> object:
        given = {name: value for name, value in options.items() if value is not None}
        is_plain = all(isinstance(value, str) for value in given.values())
        offered = offer(given) if is_plain and purpose == ssl.Purpose.SERVER_AUTH else None
        return offered or real(purpose, **options)

    for name in ("create_default_context", "_create_default_https_context"):
        if getattr(ssl, name) is real:
            setattr(ssl, name, create)


def tls_inputs(options: Options) -> object:
    """All that decides what a default context holds."""
    variables = tuple(os.environ.get(name) for name in TLS_VARIABLES)
    file = options.get("cafile") or variables[0]
    changed_at = os.stat(file).st_mtime_ns if file else None
    return (*sorted(options.items()), variables, changed_at, sys.modules["ssl"].SSLContext)


def describe_platform() -> None:
    """Clients put this in a header. Finding it out starts a program, and the answer is kept."""
    with suppress(KeyError, AttributeError):
        sys.modules["platform"].platform()


def built_models() -> list[str]:
    return [name for name, model in models() if vars(model).get("__pydantic_complete__")]


def build_models(names: list[str]) -> None:
    wanted = set(names)
    for name, model in list(models()):
        if name in wanted and vars(model).get("__pydantic_complete__") is False:
            # One that fails here is built, or fails, in each case as it would have.
            with suppress(Exception):
                model.model_rebuild(raise_errors=False)


def models() -> Iterator[tuple[str, Any]]:
    base = getattr(sys.modules.get("pydantic.main"), "BaseModel", None)
    unseen: list[type] = type.__subclasses__(base) if base else []
    while unseen:
        model = unseen.pop()
        unseen += type.__subclasses__(model)
        yield f"{model.__module__}.{model.__qualname__}", model
