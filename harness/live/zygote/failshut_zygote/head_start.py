"""Work that model clients put off until their first use, and that the zygote can do once.

Reading the certificate authorities, building pydantic's validators and evaluating type hints is
most of a case's cost. Each fork has its own copy of the result, so no case sees what another did.
"""

from __future__ import annotations

import json
import os
import sys
import typing
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

TLS_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE")
Options = dict[str, Any]
# The module and the name of its class, and its JSON.
Reply = tuple[str, str, str]
# Clients that build a validator the first time that they parse each kind of reply.
CLIENTS = ("openai", "anthropic")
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

    from .handshakes import practise

    ready: dict[object, list[object]] = {}
    for options in each:
        with suppress(OSError):
            made = ssl.create_default_context(**options)
            practise(made)
            ready.setdefault(tls_inputs(options), []).append(made)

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


def watch_type_hints(is_wanted: Callable[[], bool]) -> list[tuple[str, str]]:
    """A list to which each class is added, by module and name, as its hints are evaluated."""
    classes: list[tuple[str, str]] = []
    real = typing.get_type_hints

    def get_type_hints(obj: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        if isinstance(obj, type) and is_wanted():
            classes.append((obj.__module__, obj.__qualname__))
        return real(obj, *arguments, **options)

    typing.get_type_hints = get_type_hints
    return classes


def evaluate_type_hints(classes: list[tuple[str, str]]) -> None:
    for module, name in classes:
        # OpenAI's client, and others from its generator, cache a request's hints in this module.
        cache = sys.modules.get(module.partition(".")[0] + "._utils._transform")
        # A class that is not there, or fails, is left to each case.
        with suppress(Exception):
            vars(cache)["get_type_hints"](vars(sys.modules[module])[name], include_extras=True)


def watch_replies() -> list[Reply]:
    """A list to which each reply of a model is added, as its client parses it."""
    replies: list[Reply] = []
    unwatched = {f"{client}._models" for client in CLIENTS}

    # A client has been imported by the time that it connects.
    def on_event(event: str, _: object) -> None:
        if event == "socket.connect":
            for module in unwatched & sys.modules.keys():
                unwatched.discard(module)
                with suppress(AttributeError):
                    note_replies(sys.modules[module].BaseModel, replies)

    sys.addaudithook(on_event)
    return replies


def note_replies(base: Any, replies: list[Reply]) -> None:
    real = base.construct.__func__

    def construct(model: type, /, *arguments: object, **values: object) -> object:
        with suppress(TypeError, ValueError):
            replies.append((model.__module__, model.__qualname__, json.dumps(values)))
        return real(model, *arguments, **values)

    base.construct = classmethod(construct)


def parse_replies(replies: list[Reply]) -> None:
    for module, name, text in replies:
        if module.partition(".")[0] in CLIENTS:
            # A class that is not there, or fails, is left to each case.
            with suppress(Exception):
                vars(sys.modules[module])[name].construct(**json.loads(text))
