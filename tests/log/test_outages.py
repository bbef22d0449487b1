import subprocess
import sys

import pytest

from policykit.api.logs import verify_log
from policykit.store import StoreError
from tests.support.logs import allowed, opened
from tests.support.outside import ROOT

WRITER = """
import itertools, sys
from tests.support.logs import allowed, opened
with opened(sys.argv[1], wait=30) as log:
    for n in itertools.count():
        [stored] = log.append([allowed(f"{sys.argv[2]}-{n}")])
        print(stored.record.hash, flush=True)
"""
# The cap is on every file of a process, so it gets one of its own.
CAPPED = """
import resource, sys
from policykit.store import StoreError
from tests.support.logs import allowed, opened
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
with opened(sys.argv[1]) as log:
    for cap in (300_000, limits[0]):
        resource.setrlimit(resource.RLIMIT_FSIZE, (cap, limits[1]))
        for n in range(30):
            try:
                print(log.append([allowed(f"{cap}-{n}", app="x" * 9000)])[0].record.hash)
            except StoreError:
                print("refused")
"""


def python(*words):
    return subprocess.Popen(
        [sys.executable, "-c", *words], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )


def hashes(location):
    assert verify_log(location).intact
    with opened(location) as log:
        return [record.hash for record in log.records()]


def test_killed_writers_lose_nothing_that_they_answered(location):
    writers = [python(WRITER, location, name) for name in "ab"]
    answered = []
    for writer in writers:
        answered += [writer.stdout.readline().strip() for _ in range(20)]
        writer.kill()
        answered += writer.communicate()[0].split()
    assert set(answered) <= set(hashes(location))


def test_a_full_disk_refuses_while_it_lasts(tmp_path):
    answers = python(CAPPED, tmp_path / "a.db").communicate()[0].split()
    assert answers[0] != "refused" == answers[29]
    assert "refused" not in answers[30:] and len(answers) == 60
    assert [answer for answer in answers if answer != "refused"] == hashes(tmp_path / "a.db")


def test_a_postgres_outage_refuses_while_it_lasts(postgres):
    url = postgres.new_schema()
    with opened(url, [allowed("before")]) as log, opened(url) as idle:
        postgres.stop("immediate")
        try:
            for _ in range(2):
                with pytest.raises(StoreError, match="cannot use postgresql://"):
                    log.append([allowed("during")])
        finally:
            postgres.start()
        assert log.append([allowed("after")])[0].record.seq == 2
        assert idle.append([allowed("unaware")])[0].record.seq == 3
    assert len(hashes(url)) == 3
