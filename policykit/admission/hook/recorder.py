"""Writes decisions to the log on a thread of its own. Those that arrive together share a commit."""

import asyncio
import logging
import queue
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeAlias

from msgspec import Struct

from policykit.admission.hook.overrides import overrides_used, store_overridden
from policykit.admission.hook.threads import DEADLINE_SECONDS, Threads, overdue
from policykit.log import Log, Stored
from policykit.log.chain import Draft
from policykit.log.tables import ROWS_PER_STATEMENT
from policykit.store import StoreError

_PROBE_BYTES = 64 * 1024
_LARGEST_COMMIT = ROWS_PER_STATEMENT
_LOGGER = logging.getLogger(__name__)
_Then: TypeAlias = Callable[[Stored | Exception], None]
_Result: TypeAlias = Sequence[Stored | Exception] | Exception


class _Waiting(Struct, eq=False):
    draft: Draft
    then: _Then | None
    """None once it has been called."""
    since: float
    """When it arrived, and later when its commit began, which has the whole deadline again."""


class Recorder:
    """What has not begun to be written by the deadline never is."""

    def __init__(self, log: Log, deadline: float = DEADLINE_SECONDS) -> None:
        # A log that can only be read is refused now, and not with every job.
        with log.database.writing() as transaction:
            transaction.execute("UPDATE hook_state SET probe = '' WHERE probe <> ''")
        self._log, self._deadline = log, deadline
        self._prober = Threads(1, deadline)
        self._unwritten: queue.SimpleQueue[_Waiting | None] = queue.SimpleQueue()
        self._unanswered: deque[_Waiting] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self.writable = True
        """As far as the last attempt showed."""
        threading.Thread(target=self._write, daemon=True).start()

    def store(self, draft: Draft, then: _Then) -> None:
        """Calls `then` once the record is on disk, or with a `StoreError` if that is not sure.

        A decision that rests on an override which has since ended gets an `EndedError`.
        """
        self._timer = self._timer or self._loop.call_later(self._deadline, self._expire)
        self._unanswered.append(waiting := _Waiting(draft, then, time.monotonic()))
        self._unwritten.put(waiting)

    async def probe(self) -> None:
        """A hook that is not ready gets no jobs, so it must find out by itself that it is again."""
        was_writable = self.writable
        try:
            await self._prober.run(self._log.head if was_writable else self._write_filler)
        except StoreError as cause:
            self._learn(cause)
            raise
        if not was_writable:
            self._learn(None)

    def close(self) -> None:
        self._unwritten.put(None)
        self._prober.close()

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.get_running_loop()

    def _write(self) -> None:
        """The thread. It goes from one commit to the next without waiting for the event loop."""
        unwritten = self._unwritten
        while True:
            taken = [unwritten.get()]
            taken += [unwritten.get() for _ in range(min(unwritten.qsize(), _LARGEST_COMMIT - 1))]
            if batch := [waiting for waiting in taken if waiting and waiting.then]:
                result = self._commit(batch)
                with suppress(RuntimeError):  # The loop has ended.
                    self._loop.call_soon_threadsafe(self._answer, batch, result)
            if None in taken:
                return

    def _commit(self, batch: Sequence[_Waiting]) -> _Result:
        now = time.monotonic()
        for waiting in batch:
            waiting.since = now
        drafts = [waiting.draft for waiting in batch]
        try:
            if any(overrides_used(draft.entry) for draft in drafts):
                return store_overridden(self._log, [draft.entry for draft in drafts])
            return self._log.commit(drafts)
        except Exception as cause:  # noqa: BLE001 (it is raised to whoever waits)
            return cause

    def _answer(self, batch: Sequence[_Waiting], result: _Result) -> None:
        if isinstance(result, StoreError):
            self._learn(result)
        elif not isinstance(result, Exception):
            self._learn(None)
        for place, waiting in enumerate(batch):
            if then := waiting.then:
                waiting.then = None
                then(result if isinstance(result, Exception) else result[place])
        while self._unanswered and not self._unanswered[0].then:
            self._unanswered.popleft()

    def _expire(self) -> None:
        """One timer serves them all."""
        cutoff = time.monotonic() - self._deadline
        late = [one for one in self._unanswered if one.then and one.since <= cutoff]
        left = [one.since - cutoff for one in self._unanswered if one.then and one.since > cutoff]
        self._timer = self._loop.call_later(min(left), self._expire) if left else None
        if late:
            self._answer(late, overdue(self._deadline))

    def _learn(self, fault: StoreError | None) -> None:
        if fault and self.writable:
            _LOGGER.error("the log cannot be written", extra={"fields": {"error": str(fault)}})
        elif not (fault or self.writable):
            _LOGGER.info("the log can be written again")
        self.writable = fault is None

    def _write_filler(self) -> None:
        self._log.head()
        for filler in (secrets.token_hex(_PROBE_BYTES), ""):
            with self._log.database.writing() as transaction:
                transaction.execute("UPDATE hook_state SET probe = ?", [filler])
