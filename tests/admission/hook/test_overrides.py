"""What an override lifts, and the commands for overrides and tokens."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from policykit.admission.hook.overrides import Override, lifted
from policykit.core.findings import Finding, Severity, Verdict
from tests.support.cli import run, run_json

VIOLATION = Finding("names", Severity.ERROR, "job", "no")
ASKED = {"install": "acme", "rule": "names", "person": "on-call", "reason": "outage"}


def override(hours=1, **changes):
    now = datetime.now(UTC)
    return Override(**ASKED | changes, id="a", created=now, expires=now + timedelta(hours=hours))


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("policykit.admission.hook.tables.LEASE_SECONDS", 0)
    assert run("token", "create", "first").status == 0


def create(**changes):
    given = ASKED | {"expires": "2h"} | changes
    return run_json("override", "create", *(f"--{key}={value}" for key, value in given.items()))


def test_a_violation_is_lifted():
    [finding], used = lifted([VIOLATION], [override()], "acme")
    assert finding.waived and used == ["a"]


@pytest.mark.parametrize(
    ("finding", "changes"),
    [
        (replace(VIOLATION, verdict=Verdict.UNDECIDED), {}),
        (replace(VIOLATION, severity=Severity.WARNING), {}),
        (VIOLATION, {"hours": -1}),
        (VIOLATION, {"revoked": datetime.now(UTC)}),
        (VIOLATION, {"install": "acme-2"}),
        (VIOLATION, {"rule": "name"}),
    ],
)
def test_nothing_else_is(finding, changes):
    assert lifted([finding], [override(**changes)], "acme") == ((finding,), [])


def test_an_override_is_created_listed_and_revoked():
    [made] = create().json["overrides"]
    assert f"{made['id']}  names for acme, until" in run("override", "list").out
    assert run("override", "revoke", made["id"]).status == 0
    assert run_json("override", "list").json["overrides"] == []
    assert "revoked" in run("override", "list", "--all").out
    assert run("override", "revoke", made["id"]).status == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"expires": "8d"}, "within 7 days"),
        ({"expires": "2020-01-01"}, "in the future"),
        ({"expires": "soon"}, "not a date"),
        ({"person": ""}, "`--person`"),
        ({"reason": " "}, "`reason`"),
        ({"install": "*"}, "one install"),
        ({"rule": "hook-failure"}, "no override lifts"),
        ({"log": "mistyped.db"}, "cannot open"),
    ],
)
def test_a_bad_override_is_refused(changes, message):
    done = create(**changes)
    assert done.status == 2 and message in done.err


def test_a_token_is_listed_without_its_secret_and_its_name_is_its_own():
    secret = run("token", "create", "auditor", "--scope=read", "--install=acme").out.strip()
    listed = run_json("token", "list")
    assert secret not in listed.out
    assert [(t["name"], t["scopes"], t["installs"]) for t in listed.json["tokens"]] == [
        ("first", ["submit"], None),
        ("auditor", ["read"], ["acme"]),
    ]
    assert "already a token" in run("token", "create", "auditor").err
    assert "need names" in run("token", "create", "unset", "--install=").err
    assert "did you mean `auditor`" in run("token", "revoke", "audito").err
    assert "revoked" in run("token", "revoke", "auditor").out
    assert run("token", "create", "auditor").status == 0
