import asyncio
import threading
from contextlib import closing, suppress

import pytest

from policykit.admission.hook.storage import Recorder, Threads
from policykit.admission.hook.tables import SCHEMA
from policykit.log import Decided
from policykit.store import StoreError
from tests.support.logs import allowed, job, opened


def test_an_entry_that_cannot_be_logged_fails_alone(tmp_path):
    async def store(recorder, entry):
        return (await recorder.store(entry)).record.seq

    async def together(recorder):
        entries = [allowed("a"), Decided(job=job("b"), decision="maybe"), allowed("c")]
        return await asyncio.gather(*(store(recorder, e) for e in entries), return_exceptions=True)

    with opened(tmp_path / "a.db") as log:
        log.database.prepare(SCHEMA)
        with closing(Recorder(log)) as recorder:
            first, failed, second = asyncio.run(together(recorder))
    assert (first, type(failed), second, recorder.writable) == (1, StoreError, 2, True)


def test_a_frozen_database_is_an_error_and_what_waited_for_it_is_dropped():
    thawed, done = threading.Event(), []

    async def ask(threads):
        for work in (thawed.wait, lambda: done.append("late")):
            with pytest.raises(StoreError, match="no answer"):
                await threads.run(work)
        thawed.set()
        while "fresh" not in done:
            with suppress(StoreError):
                await threads.run(lambda: done.append("fresh"))

    with closing(Threads(1, deadline=0.05)) as threads:
        asyncio.run(ask(threads))
    assert "late" not in done
