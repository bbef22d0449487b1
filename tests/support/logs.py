"""Entries for a log, and ways to change one behind its back."""

from contextlib import contextmanager
from datetime import UTC, datetime

from policykit.log import (
    Action,
    Decided,
    Emitted,
    Finished,
    Log,
    LoggedJob,
    Overridden,
    Received,
    Reloaded,
    TokenChanged,
)
from policykit.store import Access, Database

FAR_OFF = datetime(2100, 1, 1, tzinfo=UTC)
EVENT = {"specversion": "1.0", "id": "e1", "source": "/audit", "type": "role.changed", "data": [1]}


def job(name, install="acme", **fields):
    usual = {"type": "helm_chart", "role": "maintenance", "digest": "sha256:aa"}
    return LoggedJob(id=name, install=install, **usual | fields)


def finding(rule):
    return {"rule": rule, "severity": "error", "verdict": "violated", "message": f"broke {rule}"}


def allowed(name, install="acme", **fields):
    return Decided(job=job(name, install), decision="allow", **fields)


def one_of_each():
    action = job("restart", type="action", role="emergency")
    return [
        allowed("deploy", rules={"security-basic": "sha256:bb"}, approved="sha256:cc"),
        Decided(job=job("open", "globex"), decision="deny", findings=[finding("public")]),
        allowed("trial", mode="warn", would_deny=True, findings=[finding("public-ip")]),
        Overridden(id="o1", install="acme", rule="curl", person="on-call", expires=FAR_OFF),
        Decided(
            job=action,
            decision="allow",
            break_glass=True,
            overrides=["o1"],
            action=Action(name="restart", source="echo café", input={"TOKEN": "***"}),
        ),
        Finished(job=action, exit_status=-9, output_digest="sha256:dd", output_bytes=6),
        TokenChanged(change="created", name="runner", scopes=["submit"]),
        Reloaded(error="rules/a.rego:1:1: unexpected end"),
        Received(event=EVENT, install="globex"),
        Emitted(type="rollout.started", subject="r1", tenant="bank", data={"waves": 2}),
    ]


@contextmanager
def opened(location, entries=(), **options):
    with Database(location, Access.CREATE, **options) as database:
        log = Log(database)
        log.append(entries)
        yield log


def alter(log, *statements):
    with log.database.writing() as transaction:
        for sql in statements:
            transaction.execute(sql)
