"""A log of version 1 must keep opening. Its files are never written again."""

import sqlite3
from contextlib import closing

from policykit.api.log_exports import export_log
from policykit.api.logs import verify_log
from policykit.log import Outcome
from tests.support.logs import allowed, opened
from tests.support.outside import FIXTURES

STORED = FIXTURES / "stored"
TRUST = {"keys": [STORED / "log-v1.pub"], "checkpoints": [STORED / "log-v1-checkpoint.json"]}


def test_version_1_still_verifies_and_grows(tmp_path):
    path = tmp_path / "v1.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((STORED / "log-v1.sql").read_text("utf-8"))
    with opened(path) as log:
        stored = log.append([allowed("deploy"), allowed("new")])
    assert [(s.outcome, s.record.seq) for s in stored] == [(Outcome.REPEATED, 1), (Outcome.NEW, 11)]
    (tmp_path / "v1.jsonl").write_text("".join(export_log(path)), "utf-8")
    for form in (path, tmp_path / "v1.jsonl"):
        result = verify_log(form, **TRUST)
        assert (result.fault, result.records, result.signed) == (None, 11, 10)
