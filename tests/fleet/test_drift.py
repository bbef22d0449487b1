import hashlib
import json
import os
import sys

import pytest

from policykit.api.fleet_drift import fleet_drift
from policykit.fleet.drift import DriftSources, check_install
from policykit.fleet.iac import UNKNOWN, Change
from policykit.fleet.iac.declared import Declared
from policykit.fleet.model import NotFoundError, Principal
from tests.support import cli, packages
from tests.support import fleet as fleets
from tests.support.drift import APPS, AWS_EXPORT, ID, gcp_files, write_export

TOOL = """sha256 = ["{pin}"]
[infrastructure.commands]
program = "tool"
plan = ["plan"]
apply = ["apply"]
plan_destroy = ["plan"]
destroy = ["destroy"]
"""


def install(id, **more):
    return fleets.install(id, APPS["aws"], inputs={"cluster_name": "main"}, **more)


def export(directory, id, without=None):
    content = json.loads(AWS_EXPORT.read_text().replace(ID, id))
    roles = [role for role in content["RoleDetailList"] if role["RoleName"] != f"{id}-{without}"]
    (directory / f"{id}.json").write_text(json.dumps(content | {"RoleDetailList": roles}))


@pytest.fixture
def fleet(tmp_path):
    installs = [
        install("broken"),
        install("clean"),
        install("labelled", labels={"roles-off": "provision"}),
        install("toggled", tenant="globex"),
        install("unsent"),
        fleets.install(ID, APPS["gcp"]),
    ]
    (tmp_path / "broken.json").write_text("{")
    export(tmp_path, "clean")
    export(tmp_path, "labelled", without="provision")
    export(tmp_path, "toggled", without="provision")
    write_export(tmp_path / ID, gcp_files())
    with fleets.opened(tmp_path / "fleet.db", installs) as fleet:
        yield fleet


def run(tmp_path, *words):
    places = ("--db", tmp_path / "fleet.db", "--exports", tmp_path)
    return cli.run("fleet", "drift", *places, *words)


def test_every_install_gets_a_result_and_an_event(fleet, tmp_path):
    done = run(tmp_path, "--format", "json")
    assert done.status == 1
    printed = json.loads(done.out)
    results = {each["id"]: each["drifted"] for each in printed["installs"]}
    assert results == {
        "broken": "undecided",
        "clean": "no",
        ID: "no",
        "labelled": "no",
        "toggled": "yes",
        "unsent": "undecided",
    }
    assert printed["summary"] == {"installs": 6, "clean": 3, "drifted": 1, "undecided": 2}
    logged = [event for event in fleets.events(fleet) if event.type == "drift.checked"]
    assert {event.install: event.data["drifted"] for event in logged} == results


def test_a_selection_with_a_common_toggle(fleet, tmp_path):
    chosen = ["--where", "id=toggled", "--where", "id=labelled"]
    done = run(tmp_path, *chosen)
    assert done.status == 1 and "toggled: drifted\n  provision: removed" in done.out
    assert run(tmp_path, *chosen, "--disable", "provision").status == 0


def test_a_tenant_checks_only_its_own(fleet, tmp_path):
    globex = Principal(tenant="globex")
    assert [*fleet_drift(db=tmp_path / "fleet.db", exports=tmp_path, principal=globex)] == [
        "toggled"
    ]
    with pytest.raises(NotFoundError):
        check_install(fleet.acting_as(globex), "clean", DriftSources(exports=tmp_path))


def test_the_processs_own_credentials_are_never_used(fleet, tmp_path):
    (tmp_path / "clean.toml").write_text('AWS_ENDPOINT_URL = "http://127.0.0.1:1"')
    (finding,) = check_install(fleet, "clean", DriftSources(credentials=tmp_path)).findings
    assert "credentials have nothing for AWS" in finding.message


@pytest.mark.parametrize(("action", "drifted"), [("no-op", "no"), ("create", "yes"), (None, None)])
def test_a_packages_infrastructure(fleet, tmp_path, monkeypatch, action, drifted):
    change = {"address": "aws_cloudtrail.audit", "type": "aws_cloudtrail", "mode": "managed"}
    change["change"] = {"actions": [action], "before": None, "after": {}}
    plan = {"format_version": "1.2", "terraform_version": "1.5.7", "resource_changes": [change]}
    body = f"print({json.dumps(plan)!r})" if action else "raise SystemExit(1)"
    (tmp_path / "tool").write_text(f"#!{sys.executable}\n{body}\n")
    (tmp_path / "tool").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    pin = hashlib.sha256((tmp_path / "tool").read_bytes()).hexdigest()
    manifest = packages.infrastructure("command", more=TOOL.format(pin=pin))
    fleets.assign(fleet, ["clean"], fleets.added(fleet, {"infra/a.txt": "a"}, manifest=manifest))
    (tmp_path / "clean.toml").write_text('TOKEN = "dummy"')
    drift = check_install(fleet, "clean", DriftSources(credentials=tmp_path, exports=tmp_path))
    assert drift.drifted == (drifted or "undecided")
    assert ("`aws_cloudtrail.audit`" in str(drift.findings)) == (drifted == "yes")
    assert check_install(fleet, "clean", DriftSources(exports=tmp_path)).drifted == "undecided"
    monkeypatch.setattr(Declared, "drift", lambda _: (Change("Policy", UNKNOWN),))
    drift = check_install(fleet, "clean", DriftSources(credentials=tmp_path, exports=tmp_path))
    assert drift.drifted == "undecided" and "did not check `Policy`" in str(drift.findings)
