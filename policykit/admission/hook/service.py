"""A running hook: what it holds, and what it does besides deciding."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import partial
from typing import TypeVar

from msgspec import Struct

from policykit.admission.hook.access import Access, Tenants
from policykit.admission.hook.deciding import Decider
from policykit.admission.hook.metrics import Metrics
from policykit.admission.hook.model import Conduct, RuleSource
from policykit.admission.hook.recorder import Recorder
from policykit.admission.hook.rulebook import Rulebook
from policykit.admission.hook.signer import Signer
from policykit.admission.hook.threads import Threads, settle
from policykit.core import signing
from policykit.log import Log, Record, Reloaded
from policykit.log.chain import drafted
from policykit.store import StoreError

T = TypeVar("T")

_QUERY_THREADS = 4
_QUERY_SECONDS = 60
_LOGGER = logging.getLogger(__name__)


class HookOptions(Struct, frozen=True, kw_only=True):
    conduct: Conduct
    timeout: float
    """Seconds that the rules may take on one job."""
    workers: int
    keep_output: bool = False
    key: signing.PrivateKey | None = None
    """Signs checkpoints."""
    checkpoint_seconds: float = 60


class Hook:
    """`cleanup` stops what was started. Its methods are for one event loop."""

    def __init__(
        self,
        source: RuleSource,
        log: Log,
        tenancy: Tenants,
        options: HookOptions,
        cleanup: ExitStack,
    ) -> None:
        self.log, self.tenancy, self.options = log, tenancy, options
        self.access = cleanup.enter_context(closing(Access(log.database, tenancy)))
        self.recorder = cleanup.enter_context(closing(Recorder(log)))
        self._threads = cleanup.enter_context(closing(Threads(_QUERY_THREADS, _QUERY_SECONDS)))
        self.rulebook = Rulebook(source, options.conduct, options.workers, options.timeout)
        cleanup.callback(self.rulebook.close)
        self.metrics = Metrics()
        self._signer = None
        if options.key:
            self._signer = cleanup.enter_context(closing(Signer(log, options.key, self.metrics)))
        self.decider = Decider(self.rulebook, self.recorder, self.metrics, options.timeout)
        self.on_event: list[Callable[[Record], Awaitable[None]]] = []
        """Each is awaited with the record of an incoming event, once stored, and on each retry."""
        self.stopping = False
        help = "Whether the last reload failed, so that older rules are in force"
        self.metrics.gauge("rules_stale", help, lambda: self.rulebook.problem is not None)
        help = "Whether the last write to the log succeeded"
        self.metrics.gauge("log_writable", help, lambda: self.recorder.writable)

    async def blocking(self, work: Callable[[], T]) -> T:
        """Runs work on the database, on threads that no decision waits for."""
        return await self._threads.run(work)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Watches the rules and signs checkpoints. The last covers all that was answered."""
        watch = self.rulebook.watch(lambda: self.reload(asked=False))
        tasks = [asyncio.create_task(watch)]
        if self._signer:
            tasks.append(asyncio.create_task(self._signer.repeat(self.options.checkpoint_seconds)))
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            if self._signer:
                await self._signer.sign()

    async def require_ready(self) -> None:
        """Raises `StoreError` unless a job could be decided and stored now."""
        await self.recorder.probe()
        if stale := (await self.access.current()).stale:
            raise StoreError.of(stale)

    async def reload(self, actor: str | None = None, *, asked: bool = True) -> str | None:
        """Why the rules that were in force still are, or None. Unasked, only a change is logged."""
        before = self.rulebook.edition, self.rulebook.problem
        await self.rulebook.reload()
        edition, problem = self.rulebook.edition, self.rulebook.problem
        if asked or (edition, problem) != before:
            self.metrics.reloads["failed" if problem else "ok"].inc()
            if problem:
                message = "the reload failed, and the last good rules stay in force"
                _LOGGER.error(message, extra={"fields": {"error": problem}})
            else:
                _LOGGER.info("rules reloaded", extra={"fields": {"rules": edition.rules}})
            # The recorder reports a log that is down, and each decision names its rules anyway.
            with suppress(StoreError):
                entry = Reloaded(rules=edition.rules, error=problem, actor=actor)
                stored = asyncio.get_running_loop().create_future()
                self.recorder.store(drafted(entry), partial(settle, stored))
                await stored
        return problem
