"""Signed packages as a layer of `check`, `admit`, `serve` and `report`, and their event rules."""

import json
from contextlib import ExitStack

import pytest

import policykit
from policykit import Job, Rules
from policykit.core.files import write_files
from policykit.packages.bundle import open_archive, seal
from policykit.packages.directory import read_package
from policykit.packages.events import DriftRequest, EventRules, Reaction
from tests.support.apps import write_app
from tests.support.cli import run, run_json
from tests.support.hook import running
from tests.support.outside import FIXTURES, ROOT
from tests.support.packages import (
    KEY,
    TRUSTED,
    archive,
    key_files,
    loaded,
    locked,
    nothing_named,
    rule,
)
from tests.support.waiting import eventually

ON_ROLES = {"role/a.rego": rule('deny contains "no" if input.role.id == "maintenance"')}
PROMISE = '[[promises]]\nrole = "{}"\nnever = ["{}"]\n'
BROKEN = {"promises.aws.toml": PROMISE.format("maintenance", "ec2:DescribeRegions")}
WAIVERS = "".join(
    f'[[waivers]]\nrule = "{name}"\nsubject = "*"\n'
    'reason = "r"\nowner = "o"\nexpires = 2999-01-01\n'
    for name in ("own-rule", "promise", "bad-name")
)


@pytest.fixture
def app(tmp_path):
    return write_app(tmp_path / "app", files={"policykit.toml": WAIVERS})


def job(name):
    return {"payload": {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}}}


def errors(findings):
    return sorted(f.rule for f in findings if f.severity == "error" and not f.waived)


def admitted(name, *packages, **options):
    return policykit.admit(Job(**job(name)), rules=Rules(loaded=packages), **options)


def test_no_waiver_covers_a_packages_rule_or_promise(app, tmp_path):
    result = run_json("check", app, *locked(tmp_path, ON_ROLES | BROKEN))
    found = [f for f in result.json["apps"][0]["findings"] if f["severity"] == "error"]
    assert result.status == 1
    assert sorted((f["rule"], f["waived"]) for f in found) == [
        ("own-rule", False),
        ("promise", False),
    ]
    assert "bad-name" in errors(admitted("bad", loaded(), app=app).findings)


def test_a_promise_that_is_not_proved_stops_every_job(app):
    def promised(files, **options):
        found = admitted("fine", loaded(files), **options).findings
        return [(f.severity, f.verdict) for f in found if f.rule == "promise" and not f.waived]

    assert promised(BROKEN, app=app) == [("error", "violated")]
    assert promised({"promises.toml": PROMISE.format("dns", "admin")}, app=app) == [
        ("error", "undecided")
    ]
    assert promised({"promises.toml": PROMISE.format("*", "admin")}, app=app) == []
    assert promised({"promises.gcp.toml": BROKEN["promises.aws.toml"]}, app=app) == []
    assert promised(BROKEN) == [("warning", "undecided")]


def test_packages_cannot_reach_into_each_other():
    strict = {"manifest/a.rego": rule('exempt if input.never\ndeny contains "no" if not exempt')}
    lenient = loaded({"manifest/a.rego": "package own\n\nexempt := true\n"}, name="lenient")
    assert errors(admitted("fine", lenient, loaded(strict), lenient).findings) == ["own-rule"]


def test_a_package_cannot_replace_or_redefine_a_shipped_one(tmp_path):
    plan = FIXTURES / "plans/aws-careless.json"
    library = (ROOT / "rego/security-basic/changes/lib.rego").read_text()
    home = next(line for line in library.splitlines() if line.startswith("package "))
    words = locked(tmp_path, {"changes/lib.rego": f"{home}\n\nfault := 1\n"}, name="security-basic")
    assert run_json("admit", plan, *words).json == run_json("admit", plan).json


def test_a_signed_copy_of_a_shipped_package_binds_and_repeats_nothing():
    copy = open_archive(seal(read_package("security-basic"), KEY), TRUSTED).rules
    plan = FIXTURES / "plans/aws-careless.json"
    before, after = (policykit.admit(plan, rules=Rules(loaded=own)) for own in ([], [copy]))
    assert [f.message for f in before.findings] == [f.message for f in after.findings]
    assert {f.waivable for f in after.findings if f.rule == "open-admin-port"} == {False}


def test_a_rule_that_reads_an_unknown_value_is_undecided():
    body = 'deny contains "no" if {\nsome c in input.changes\nc.backups == false\n}'
    change = {
        "actions": ["create"],
        "after": {},
        "after_unknown": {"backup_retention_period": True},
    }
    resource = {"address": "aws_db_instance.a", "type": "aws_db_instance", "change": change}
    rules = Rules(loaded=[loaded({"changes/a.rego": rule(body)})])
    found = policykit.admit(Job(payload={"resource_changes": [resource]}), rules=rules).findings
    assert [(f.severity, f.verdict) for f in found if f.rule == "own-rule"] == [
        ("error", "undecided")
    ]


def test_nuons_rules_run_unchanged_from_any_other_folder():
    text = 'package nuon\n\ndeny contains "no" if input.review.object.metadata.name == "bad"\n'
    package = loaded({"rules/names.rego": text})
    assert [errors(admitted(n, package).findings) for n in ("bad", "fine")] == [["names"], []]


def test_trust_is_only_what_the_user_names(app, monkeypatch):
    locked(app)
    monkeypatch.chdir(app)  # It holds the lock file, the archive and the signer's public key.
    monkeypatch.setenv("POLICYKIT_TRUST", ":")
    assert "a key that you trust" in run("check", ".", "--package", "acme").err
    stranger = policykit.keygen(app.parent / "stranger.key").public
    assert "no trusted key" in run("check", ".", "--package", "acme", "--trust", stranger).err
    assert run("check", ".", "--package", "acme", "--trust", ".").status == 0
    assert "did you mean `acme`" in run("check", ".", "--package", "acmee").err


def test_only_the_locked_archive_loads(app, tmp_path):
    words = locked(tmp_path)
    write_files(tmp_path, {".policykit/packages/acme/1.0.0.tar.gz": archive(nothing_named("x"))})
    assert "has the digest" in run("check", app, *words).err
    (tmp_path / "policykit.lock").write_text("format = 2\n")
    assert "newer policykit" in run("check", app, *words).err


def test_the_hook_follows_the_lock_file(tmp_path):
    with running(tmp_path, *locked(tmp_path)) as hook:
        assert [hook.admit(job(n))["decision"] for n in ("bad", "worse")] == ["deny", "allow"]
        locked(tmp_path, nothing_named("worse"), version="1.1.0")
        eventually(lambda: hook.admit(job("worse"))["decision"] == "deny")
        assert "package:acme@1.1.0" in json.dumps(hook.records(), default=str)


def test_a_pack_and_its_approval_carry_the_package(app, tmp_path):
    policy = (ROOT / "kyverno/security-basic/manifest/host-volume/policy.yaml").read_text()
    words = locked(tmp_path, ON_ROLES | {"manifest/volumes/policy.yaml": policy})
    pack, (key, public) = tmp_path / "pack", key_files(tmp_path)
    assert run("report", app, "--out", pack, *words).status == 0
    assert "acme@1.0.0" in (pack / "report.html").read_text()
    assert (pack / "kyverno/acme@1.0.0/01-volumes.yaml").read_text() == policy
    assert run("approve", pack, "--key", key).status in (0, 1)
    approval = ("--approval", tmp_path / "pack.approval.json", "--approval-key", public)
    assert "error[own-rule]" in run("check", app, *approval).out


def test_event_rules_raise_findings_and_ask_for_drift_checks():
    body = """
deny contains "the trail was stopped" if input.event.type == "trail.stopped"
check_drift contains "a role changed" if input.install.environment == input.event.data.where
warn contains "never" if clash
clash := value if some value in input.event.data.values
"""
    with ExitStack() as cleanup:
        rules = EventRules(Rules(loaded=[loaded({"event/a.rego": rule(body)}), loaded()]), cleanup)
        (found,) = rules.react({"id": "1", "type": "trail.stopped", "subject": "main"}).findings
        changed = {"id": "2", "data": {"where": "prod"}}
        asked = Reaction(drift=(DriftRequest("own-rule", "a role changed"),))
        assert rules.react(changed, {"environment": "prod"}) == asked
        assert rules.react(changed, {"environment": "test"}) == Reaction()
        (failed,) = rules.react({"id": "3", "data": {"values": [1, 2]}}).findings
    assert (found.message, found.subject, found.waivable) == (
        "the trail was stopped",
        "main",
        False,
    )
    assert failed.verdict == "undecided"


def test_compile_writes_a_locked_packages_policies_for_the_cluster(tmp_path):
    policy = (ROOT / "kyverno/security-basic/manifest/host-volume/policy.yaml").read_text()
    flags = locked(tmp_path, {"manifest/own/policy.yaml": policy.replace("host-volume", "own")})
    words = ("compile", FIXTURES / "apps/ledger", "--out", tmp_path / "out")
    assert run(*words, *flags[:-2]).status == 2
    assert run(*words, *flags).status == 0
    assert (tmp_path / "out/kyverno/acme@1.0.0/01-own.yaml").is_file()
