"""The rules in force, and their replacement while jobs keep coming."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from policykit.admission.hook.crew import Nursery
from policykit.admission.hook.model import Conduct, Edition, RuleSource
from policykit.admission.hook.pool import Pool
from policykit.core.errors import PolicykitError, error

_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_LOOKS = 10


class Rulebook:
    def __init__(self, source: RuleSource, conduct: Conduct, workers: int, timeout: float) -> None:
        """Blocks while the rules load. Raises `PolicykitError` if they do not."""
        self._source = source
        self._start = partial(Nursery, source, conduct)
        self._staff = partial(Pool, size=workers, timeout=timeout)
        self._stamp = source.stamp(())
        self._turn = asyncio.Lock()
        self._retiring: dict[Pool, asyncio.Task[None]] = {}
        self.pool = self._staff(self._start())
        self.problem: str | None = None
        """Why the last reload failed, if it did."""

    @property
    def edition(self) -> Edition:
        return self.pool.nursery.edition

    async def reload(self) -> None:
        """New workers start before the old ones retire. If they cannot, `problem` says why."""
        async with self._turn:
            try:
                self._stamp = await self._look()
                pool = self._staff(await asyncio.to_thread(self._start_sound))
            except (PolicykitError, OSError) as cause:
                self.problem = str(cause)
                return
            old, self.pool, self.problem = self.pool, pool, None
            self._retiring[old] = asyncio.create_task(old.retire())
            self._retiring[old].add_done_callback(lambda _: self._retiring.pop(old))

    async def watch(self, changed: Callable[[], Awaitable[object]]) -> None:
        """Waits for files to come to rest, so that half of an update is not put in force.

        It waits only so long, as one may never rest. A reload that failed is tried again as often,
        since what it lacked may not be among the files that are watched.
        """
        last, waited = self._stamp, 0
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            stamp = await self._look()
            waited = waited + 1 if stamp != self._stamp or self.problem else 0
            is_due = (last == stamp != self._stamp) or waited >= _MOST_LOOKS
            if is_due or not self.pool.nursery.alive:
                waited = 0
                await changed()
            last = stamp

    def close(self) -> None:
        for pool in (self.pool, *self._retiring):
            pool.nursery.close()

    async def _look(self) -> object:
        """A new stray changes the stamp, and so is read again now that it is watched."""
        return await asyncio.to_thread(self._source.stamp, self.edition.strays)

    def _start_sound(self) -> Nursery:
        nursery = self._start()
        old, new = self.edition, nursery.edition
        emptied = (name for name, blank in old.blank.items() if new.blank.get(name) and not blank)
        faults = [f"{name} is empty" for name in emptied]
        if faults := faults + [fault for fault in new.faults if fault not in old.faults]:
            nursery.close()
            raise error(faults[0])
        return nursery
