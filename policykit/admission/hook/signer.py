"""Signs checkpoints of the log while the hook runs."""

import asyncio
import logging
from functools import partial

from policykit.admission.hook.metrics import Metrics
from policykit.admission.hook.threads import Threads
from policykit.core.errors import PolicykitError
from policykit.core.signing import PrivateKey
from policykit.log import Log
from policykit.log.checkpoints import checkpoint
from policykit.log.statements import Checkpoint

# A key's first checkpoint has to verify the whole log.
_DEADLINE_SECONDS = 600
_LOGGER = logging.getLogger(__name__)


class Signer:
    """Each checkpoint is also printed, so that a copy is kept wherever the hook's messages go."""

    def __init__(self, log: Log, key: PrivateKey, metrics: Metrics) -> None:
        self._checkpoint = partial(checkpoint, log, key)
        self._metrics = metrics
        self._thread = Threads(1, _DEADLINE_SECONDS)
        self._last: list[Checkpoint] = []

    async def repeat(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            await self.sign()

    async def sign(self) -> None:
        try:
            made = await self._thread.run(partial(self._checkpoint, self._last))
        except PolicykitError as cause:
            self._metrics.checkpoints["failed"].inc()
            _LOGGER.error("no checkpoint was signed", extra={"fields": {"error": str(cause)}})
            return
        if not any(made.head == last.head for last in self._last):
            self._metrics.checkpoints["ok"].inc()
            fields = {"records": made.head.seq, "checkpoint": made.envelope}
            _LOGGER.info("checkpoint signed", extra={"fields": fields})
        self._last = [made]

    def close(self) -> None:
        self._thread.close()
