"""Pulumi and `az` are played by a script that prints what their documentation shows."""

import hashlib
import json
import os
import sys

import msgspec
import pytest

from policykit.core.errors import PolicykitError
from policykit.fleet.credentials import read_credentials
from policykit.packages.infrastructure import Commands, Infrastructure
from tests.support import iac

SCRIPT = """#!{python}
import json, os, sys
with open({calls!r}, "a") as calls:
    print(json.dumps({{"words": sys.argv[1:], "env": dict(os.environ)}}), file=calls)
if "fail" in sys.argv:
    sys.exit("refused " + os.environ["AWS_SECRET_ACCESS_KEY"])
print({output!r})
"""
ACCOUNT = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/logs"
CONTAINER = f"{ACCOUNT}/blobServices/default/containers/audit"
COMMANDS = Commands(
    program="tool",
    plan=("plan", "{install_id}"),
    apply=("apply",),
    plan_destroy=("plan",),
    destroy=("fail",),
)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a program on the path, and returns its pin."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def write(name, output):
        calls = str(tmp_path / "calls")
        text = SCRIPT.format(python=sys.executable, calls=calls, output=json.dumps(output))
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
        return (hashlib.sha256(text.encode()).hexdigest(),)

    return write


def calls(root):
    return [json.loads(line) for line in (root / "calls").read_text().splitlines()]


def preview(**inputs):
    urn = "urn:pulumi:s::p::aws:s3/bucket:Bucket::logs"
    step = {"op": "create", "urn": urn, "newState": {"urn": urn, "inputs": inputs}}
    return {"steps": [step], "changeSummary": {"create": 1}}


def what_if(change_type="Create", status="Succeeded", **properties):
    change = {"resourceId": CONTAINER, "changeType": change_type}
    return {"status": status, "changes": [change | {"after": {"properties": properties}}]}


def bicep(root, pin):
    declared = {"cloud": "azure", "path": "infra/main.bicep", "sha256": pin}
    return iac.site(root, "bicep", {"main.bicep": ""}, variables=("retention",), **declared)


@pytest.mark.parametrize(("acl", "last"), [("private", "up"), ("public-read", "preview")])
def test_pulumi_updates_only_after_an_allowed_preview(tmp_path, install, acl, last):
    site = iac.site(tmp_path, "pulumi", {"a": ""}, sha256=install("pulumi", preview(acl=acl)))
    assert iac.deployed(site).applied == (last == "up")
    assert calls(tmp_path)[-1]["words"][0] == last
    assert calls(tmp_path)[0]["env"]["PULUMI_BACKEND_URL"] == f"file://{site.state}"


@pytest.mark.parametrize(("access", "errors"), [("None", set()), ("Blob", {"public-storage"})])
def test_a_what_if_result_is_judged(tmp_path, install, access, errors):
    deployment = iac.deployed(bicep(tmp_path, install("az", what_if(publicAccess=access))))
    assert (iac.errors(deployment), deployment.applied) == (errors, not errors)
    assert iac.changes(deployment.changes) == {CONTAINER: "create"}


def test_a_value_that_what_if_leaves_open_is_undecided(tmp_path, install):
    pin = install("az", what_if(publicAccess="[reference('other').access]"))
    findings = iac.deployed(bicep(tmp_path, pin)).decision.findings
    assert [f.verdict for f in findings if f.rule == "public-storage"] == ["undecided"]


@pytest.mark.parametrize(
    "output", [what_if("Unsupported"), what_if(status="Failed"), what_if() | {"diagnostics": [{}]}]
)
def test_a_partial_what_if_is_neither_applied_nor_free_of_drift(tmp_path, install, output):
    site = bicep(tmp_path, install("az", output))
    for attempt in (iac.deployed, iac.drift):
        with pytest.raises(PolicykitError, match="could not work out every change"):
            attempt(site)


def test_an_unchanged_stack_has_no_drift_and_its_removal_lists_its_resources(tmp_path, install):
    assert iac.drift(bicep(tmp_path, install("az", what_if("NoChange")))) == {}
    site = bicep(tmp_path, install("az", [{"resources": [{"id": ACCOUNT}]}]))
    assert iac.changes(iac.deployed(site, destroy=True).changes) == {ACCOUNT: "delete"}
    assert calls(tmp_path)[-1]["words"][:3] == ["stack", "sub", "delete"]


def test_a_program_sees_only_its_install_s_credentials(tmp_path, install, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "the operator's")
    declared = {"commands": COMMANDS, "sha256": install("tool", preview())}
    credentials = {"AWS_SECRET_ACCESS_KEY": iac.SECRET}
    site = iac.site(tmp_path, "command", {"a": ""}, credentials, "a; b", **declared)
    assert iac.deployed(site).applied
    first = calls(tmp_path)[0]
    assert first["words"] == ["plan", "a; b"]
    assert first["env"]["AWS_SECRET_ACCESS_KEY"] == iac.SECRET
    assert "AWS_SESSION_TOKEN" not in first["env"] and first["env"]["HOME"] != os.environ["HOME"]
    with pytest.raises(PolicykitError, match=r"status 1: refused \(sensitive\)"):
        iac.deployed(site, destroy=True)


def test_a_program_that_is_not_the_pinned_one_is_not_run(tmp_path, install):
    install("tool", preview())
    site = iac.site(tmp_path, "command", {"a": ""}, commands=COMMANDS, sha256=("0" * 64,))
    with pytest.raises(PolicykitError, match="does not pin"):
        iac.deployed(site)
    assert not (tmp_path / "calls").exists()
    declared = {"name": "a", "cloud": "aws", "tool": "pulumi", "path": "."}
    with pytest.raises(msgspec.ValidationError, match="needs `sha256`"):
        msgspec.convert(declared, Infrastructure)


def test_credentials_are_read_by_install_and_never_quoted(tmp_path):
    (tmp_path / "one.toml").write_text('TOKEN = "dummy"\n')
    (tmp_path / "two.toml").write_text("\nTOKEN = hunter2\n")
    assert read_credentials(tmp_path, "one") == {"TOKEN": "dummy"}
    with pytest.raises(PolicykitError, match=r"two\.toml:2: invalid TOML") as caught:
        read_credentials(tmp_path, "two")
    assert "hunter2" not in str(caught.value) and caught.value.problems[0].span is None
    with pytest.raises(PolicykitError, match="no credentials"):
        read_credentials(tmp_path / "sub", "../one")
