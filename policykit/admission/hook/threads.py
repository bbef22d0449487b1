"""The database as the event loop uses it: in threads, against a deadline."""

import asyncio
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from policykit.store import StoreError

T = TypeVar("T")

DEADLINE_SECONDS = 6


class Threads:
    """Unlike an executor's, these do not keep the process alive while a database hangs."""

    def __init__(self, count: int, deadline: float = DEADLINE_SECONDS) -> None:
        self._count, self._deadline = count, deadline
        self._work: queue.SimpleQueue[tuple[asyncio.Future[Any], Callable[[], Any]] | None]
        self._work = queue.SimpleQueue()
        for _ in range(count):
            threading.Thread(target=self._serve, daemon=True).start()

    async def run(self, work: Callable[[], T]) -> T:
        """Work that has not begun by the deadline never does."""
        loop = asyncio.get_running_loop()
        result: asyncio.Future[T] = loop.create_future()
        timer = loop.call_later(self._deadline, self._expire, result)
        self._work.put((result, work))
        try:
            return await result
        finally:
            timer.cancel()

    def close(self) -> None:
        for _ in range(self._count):
            self._work.put(None)

    def _expire(self, result: asyncio.Future[Any]) -> None:
        settle(result, overdue(self._deadline))

    def _serve(self) -> None:
        for result, work in iter(self._work.get, None):
            if result.done():
                continue
            try:
                outcome = work()
            except Exception as cause:  # noqa: BLE001 (it is raised to whoever waits)
                outcome = cause
            with suppress(RuntimeError):  # The loop has ended.
                result.get_loop().call_soon_threadsafe(settle, result, outcome)


def overdue(seconds: float) -> StoreError:
    return StoreError.of(f"the database gave no answer in {seconds} s")


def settle(future: asyncio.Future[Any], outcome: object) -> None:
    if future.done():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
