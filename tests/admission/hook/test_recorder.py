import asyncio
import threading
from contextlib import closing, contextmanager, suppress
from functools import partial
from types import SimpleNamespace

import pytest

from policykit.admission.hook.recorder import Recorder
from policykit.admission.hook.tables import SCHEMA
from policykit.admission.hook.threads import Threads, settle
from policykit.log.chain import drafted
from policykit.store import StoreError
from tests.support.logs import allowed, opened


class Held:
    """A log whose commits wait to be let through."""

    def __init__(self, log):
        self.log, self.database = log, log.database
        self.begun, self.may_end = threading.Event(), threading.Event()

    def commit(self, drafts):
        may_end = self.may_end
        self.begun.set()
        may_end.wait()
        return self.log.commit(drafts)


@contextmanager
def recording(tmp_path, **options):
    with opened(tmp_path / "a.db") as log:
        log.database.prepare(SCHEMA)
        with closing(Recorder(held := Held(log), **options)) as recorder:
            yield recorder, held


def storing(recorder, name):
    stored = asyncio.get_running_loop().create_future()
    recorder.store(drafted(allowed(name)), partial(settle, stored))
    return stored


@pytest.mark.parametrize(("names", "places"), [("abc", [2, 3, 4]), ("aba", [2, 3, 2])])
def test_entries_that_share_a_commit_each_get_their_own_record(tmp_path, names, places):
    async def together(recorder, held):
        first = storing(recorder, "first")
        held.begun.wait()
        rest = [storing(recorder, name) for name in names]
        held.may_end.set()
        return (await asyncio.gather(first, *rest))[1:]

    with recording(tmp_path) as parts:
        records = [stored.record for stored in asyncio.run(together(*parts))]
    assert [(one.seq, one.entry.job.id) for one in records] == [*zip(places, names, strict=True)]
    assert len({one.time for one in records}) == 1


def test_a_frozen_log_denies_and_never_writes_what_waited_behind(tmp_path):
    async def ask(recorder, held):
        frozen = storing(recorder, "frozen")
        held.begun.wait()
        for waiting in (frozen, storing(recorder, "late")):
            with pytest.raises(StoreError, match="no answer"):
                await waiting
        assert not recorder.writable
        held.may_end.set()
        while not recorder.writable:
            await asyncio.sleep(0.001)
        return [record.entry.job.id for record in held.log.records()]

    with recording(tmp_path, deadline=0.05) as parts:
        assert asyncio.run(ask(*parts)) == ["frozen"]


def test_a_commit_that_has_begun_has_the_whole_deadline(tmp_path, monkeypatch):
    """Or else the client would be denied while the log goes on to record an allow."""
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr("policykit.admission.hook.recorder.time", clock)
    now = 0

    async def ask(recorder, held):
        nonlocal now
        first = storing(recorder, "first")
        held.begun.wait()
        second, now = storing(recorder, "second"), 50
        through, held.may_end = held.may_end, threading.Event()
        held.begun.clear()
        through.set()
        await first
        held.begun.wait()
        now = 100
        recorder._expire()
        held.may_end.set()
        return (await second).record.seq

    with recording(tmp_path, deadline=60) as parts:
        assert asyncio.run(ask(*parts)) == 2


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
