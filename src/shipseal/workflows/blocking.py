"""Running async work from code that is not async."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import anyio

from shipseal.errors import own_error

T = TypeVar("T")


def run_blocking(main: Callable[[], Awaitable[T]]) -> T:
    """Run `main` in an event loop of its own, and raise shipseal's error without its task group.

    A program may call shipseal while its own loop runs, and the new one then takes another thread.
    """
    try:
        if not _is_in_event_loop():
            return anyio.run(main)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: anyio.run(main)).result()
    except ExceptionGroup as group:
        raise own_error(group) or group from None


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
