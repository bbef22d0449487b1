"""Databases that a release wrote must keep opening. Their samples are never written again."""

import sqlite3
from contextlib import closing

import pytest

from policykit.admission.hook import tables as hook_tables
from policykit.api.fleets import open_fleet
from policykit.api.logs import verify_log
from policykit.api.overrides import list_overrides
from policykit.api.rollouts import list_rollouts, roll_back, rollout_status
from policykit.api.tokens import create_token, list_tokens
from policykit.fleet import tables as fleet_tables
from policykit.fleet.rollout import records
from policykit.log import tables as log_tables
from tests.support.fleet import held
from tests.support.outside import FIXTURES

STORED = FIXTURES / "stored"
SCHEMAS = [module.SCHEMA for module in (fleet_tables, hook_tables, log_tables, records)]


def restored(name, directory):
    path = directory / "stored.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((STORED / f"{name}.sql").read_text("utf-8"))
    return path


@pytest.mark.parametrize(
    "name", [f"{schema.name}-v{n + 1}" for schema in SCHEMAS for n in range(schema.version)]
)
def test_every_version_of_the_tables_has_a_sample_whose_log_verifies(name, tmp_path):
    result = verify_log(restored(name, tmp_path))
    assert (result.fault, result.records > 0) == (None, True)


def test_stored_tokens_and_overrides_keep_their_limits(tmp_path):
    log = restored("hook-v1", tmp_path)
    create_token("new", log=log)
    runner, auditor, new = list_tokens(log=log)
    assert (runner.holder.scopes, runner.holder.installs) == (("submit",), ("acme",))
    assert (auditor.holder.tenant, auditor.holder.owner) == ("acme", "ana")
    assert [bool(token.revoked) for token in (runner, auditor, new)] == [False, True, False]
    (override,) = list_overrides(ended=True, log=log)
    assert (override.install, override.rule) == ("acme", "stateful-delete")
    assert override.created < override.revoked < override.expires


def test_a_stored_rollout_reads_and_can_be_rolled_back(tmp_path):
    db = restored("rollouts-v1", tmp_path)
    (listed,) = list_rollouts(db=db)
    rollout, targets = rollout_status(listed.id, db=db)
    assert (rollout.state, str(rollout.to.release)) == ("finished", "acme@2.0.0")
    before = [(one.id, one.status, one.previous and str(one.previous.release)) for one in targets]
    assert before == [("a", "moved", "acme@1.0.0"), ("b", "moved", None)]
    with open_fleet(db) as fleet:
        assert held(fleet, "a") == ["acme@2.0.0"]
    assert roll_back(rollout.id, db=db).counts == {"returning": 2}
