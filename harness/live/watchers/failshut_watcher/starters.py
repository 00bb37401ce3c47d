"""Keeps the stack from which each task, and each job of a thread pool, was started."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

Stack = list[dict[str, object]]
of_task: WeakKeyDictionary[object, Stack] = WeakKeyDictionary()
of_job = threading.local()


def begin(take_stack: Callable[[], Stack]) -> None:
    import asyncio
    import concurrent.futures

    loop: Any = asyncio.BaseEventLoop
    pool: Any = concurrent.futures.ThreadPoolExecutor
    create_task, submit = loop.create_task, pool.submit

    def create_and_keep(*given: Any, **named: Any) -> Any:
        task = create_task(*given, **named)
        of_task[task] = take_stack()
        return task

    def submit_and_keep(self: object, job: Any, /, *given: Any, **named: Any) -> Any:
        return submit(self, run_job, take_stack(), job, *given, **named)

    loop.create_task, pool.submit = create_and_keep, submit_and_keep


def run_job(stack: Stack, job: Any, /, *given: Any, **named: Any) -> Any:
    of_job.stack = stack
    return job(*given, **named)


def current() -> Stack:
    asyncio = sys.modules["asyncio"]
    task = asyncio._get_running_loop() and asyncio.current_task()
    return of_task.get(task, []) if task else getattr(of_job, "stack", [])
