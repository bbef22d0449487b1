import json
import shutil
import subprocess
from base64 import b64decode
from unittest import mock

import pytest

from policykit.review.pack import verifying
from policykit.review.pack.directory import PREDICATE_TYPE
from policykit.review.pack.names import STATEMENT
from tests.support.cli import run, run_json
from tests.support.outside import CORPUS, FIXTURES, needs_corpus, program
from tests.support.packages import locked
from tests.support.packs import edit, faults, key_pair, make_pack, pack_bytes, sign_again
from tests.support.sample import allow, sample_app

STORED = FIXTURES / "stored"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
ASSERTING = """apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: named}
spec:
  rules:
  - name: named
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {assert: {object: {metadata: {name: a}}}}
"""


@pytest.fixture(scope="module")
def vendor(tmp_path_factory):
    return key_pair(tmp_path_factory.mktemp("keys"), "vendor")


@pytest.fixture(scope="module")
def original(tmp_path_factory, vendor):
    directory = tmp_path_factory.mktemp("original")
    app = sample_app(directory / "app", allow("secretsmanager:GetSecretValue"))
    return make_pack(app, directory / "pack", "--key", vendor[0])


@pytest.fixture
def pack(original, tmp_path):
    return shutil.copytree(original, tmp_path / "pack")


def test_the_signer_is_named_or_said_not_to_be_checked(original, vendor, tmp_path):
    checked, unchecked = run("verify", original, "--key", vendor[1]), run("verify", original)
    assert (checked.status, unchecked.status) == (0, 0)
    assert "signed with key" in checked.out
    assert "the signer was not checked" in unchecked.out
    other = key_pair(tmp_path, "other")[1]
    assert faults(original, "--key", other) == [f"`{STATEMENT}` is not signed with this key"]


def test_a_pack_stripped_of_its_signature_fails_with_a_key(pack, vendor):
    envelope = json.loads((pack / STATEMENT).read_text())
    (pack / STATEMENT).write_text(json.dumps(envelope | {"signatures": []}))
    assert faults(pack, "--key", vendor[1]) == [f"`{STATEMENT}` is not signed with this key"]


def test_cosign_verifies_the_statement(pack, vendor):
    def cosign():
        command = [program("cosign"), "verify-blob-attestation", "--key", vendor[1]]
        command += ["--signature", pack / STATEMENT, "--type", PREDICATE_TYPE]
        command += ["--insecure-ignore-tlog", pack / "report.html"]
        return subprocess.run(command, capture_output=True, timeout=120).returncode

    assert cosign() == 0
    edit(pack / "report.html", "Sample", "Simple")
    assert cosign() != 0


def test_each_file_is_named_when_it_is_changed_or_removed(pack):
    for name, content in pack_bytes(pack).items():
        (pack / name).write_bytes(content + b"x")
        assert faults(pack)[0].startswith(f"`{name}` ")
        (pack / name).unlink()
        assert faults(pack)[0].startswith(f"`{name}` ")
        (pack / name).write_bytes(content)


def test_added_files_and_links_are_named(pack, original):
    (pack / "aws/.extra").write_text("")
    (pack / "elsewhere").symlink_to(original)
    (pack / "report.json").unlink()
    (pack / "report.json").symlink_to(original / "report.json")
    assert faults(pack) == [
        "`aws/.extra` was added",
        "`elsewhere` was added",
        "`report.json` is now a link or a special file",
    ]


@pytest.mark.parametrize(
    ("name", "old", "new", "says"),
    [
        ("report.json", '"direct"', '"no"', "`report.json` says that `read-customer-secrets`"),
        ("report.json", '"waived": false', '"waived": true', "`report.json` hides or alters"),
        ("report.html", "GetSecretValue", "ListSecrets", "`report.html` is not what"),
        ("permissions.csv", "GetSecretValue", "ListSecrets", "`permissions.csv` is not what"),
        ("aws/stack.yaml", "ec2:DescribeRegions", "ec2:*", "`aws/stack.yaml` gives role"),
        ("aws/INSTALL.md", "Sample", "Simple", "`aws/INSTALL.md` is not what"),
        ("sources/app/permissions/maintenance.toml", "Get", "Put", "does not describe the app"),
        ("sources/app/permissions/maintenance.toml", "type", "[", "does not give a report"),
    ],
)
def test_an_edit_is_caught_though_the_vendor_signs_again(pack, vendor, name, old, new, says):
    edit(pack / name, old, new)
    sign_again(pack, vendor[0])
    assert any(says in message for message in faults(pack, "--key", vendor[1]))


def test_signed_files_that_the_inputs_do_not_give_are_named(pack, vendor):
    (pack / "aws/more.yaml").write_text("")
    (pack / "sources/app/README.md").write_text("All is well.")
    (pack / "permissions.csv").unlink()
    sign_again(pack, vendor[0])
    assert faults(pack) == [
        "`aws/more.yaml` is no part of the report",
        "`permissions.csv` is left out",
        "`sources/app/README.md` is no part of the report",
    ]


def test_claiming_another_release_is_no_way_to_pass(pack, vendor, original, tmp_path):
    edit(pack / "report.html", "GetSecretValue", "ListSecrets")
    sign_again(pack, vendor[0], lambda predicate: predicate.update(release="0.0.1"))
    (message,) = faults(pack, "--out", tmp_path / "anew")
    assert "policykit 0.0.1" in message
    assert "`report.html`" in message
    assert (tmp_path / "anew/report.html").read_bytes() == (original / "report.html").read_bytes()
    allowed = run("verify", pack, "--allow-unconfirmed")
    assert (allowed.status, "passed in part" in allowed.out) == (0, True)
    edit(pack / "report.json", '"direct"', '"no"')
    sign_again(pack, vendor[0])
    assert "says that" in faults(pack, "--allow-unconfirmed")[0]


def test_a_pdf_with_a_logo_is_recomputed_or_said_not_to_be(tmp_path, vendor):
    app = sample_app(tmp_path / "app", files={"logo.png": b64decode(PNG)})
    pack = make_pack(app, tmp_path / "pack", "--pdf", "--logo", app / "logo.png")
    assert b"/Image" in (pack / "report.pdf").read_bytes()
    assert run("verify", pack).status == 0
    with mock.patch.object(verifying, "find_spec", return_value=None):
        (message,) = faults(pack)
    assert "`pdf` extra is not installed: `report.pdf`" in message
    edit(pack / "report.pdf", "%PDF-1", "%PDF-2")
    sign_again(pack, vendor[0])
    assert faults(pack) == ["`report.pdf` is not what the pack's inputs give"]


def test_a_root_outside_the_pack_is_refused(pack, vendor, original):
    outside = str(original.parent / "app")
    sign_again(pack, vendor[0], lambda predicate: predicate["app"].update(root=outside))
    assert faults(pack) == ["`sources/` does not give a report"]


def test_a_newer_format_is_refused(pack, vendor):
    sign_again(pack, vendor[0], lambda predicate: predicate.update(version=2))
    found = run("verify", pack)
    assert (found.status, "reads only format 1" in found.err) == (2, True)


@pytest.mark.parametrize("own", [True, False])
def test_a_rule_that_needs_a_real_opa_is_not_run_on_the_packs_word(tmp_path, own):
    program("opa")
    rule = 'package nuon\n\ndeny contains "no" if graphql.schema_is_valid(input.plan.schema)\n'
    entry = '[[policy]]\ntype = "terraform_module"\nengine = "opa"\ncontents = "./p.rego"\n'
    app = sample_app(
        tmp_path / "app", files={"p.rego": rule, "policies.toml": entry if own else None}
    )
    pack = make_pack(app, tmp_path / "pack", *([] if own else ["--rules", app / "p.rego"]))
    with mock.patch.object(subprocess, "Popen", side_effect=AssertionError("a program was run")):
        found = run_json("verify", pack)
    assert found.status == 1
    assert [(f["rule"], f["verdict"]) for f in found.json["findings"]] == [
        ("unconfirmed-pack", "undecided")
    ]
    assert own or run("verify", pack, "--engine", "auto").status == 0


@pytest.mark.parametrize("own", [True, False])
def test_nor_is_a_policy_that_needs_a_real_kyverno(tmp_path, own):
    program("kyverno")
    entry = '[[policy]]\ntype = "kubernetes_cluster"\nengine = "kyverno"\ncontents = "./p.yaml"\n'
    files = {"p.yaml": ASSERTING, "policies.toml": entry if own else None}
    app = sample_app(tmp_path / "app", files=files)
    pack = make_pack(app, tmp_path / "pack", *([] if own else ["--rules", app / "p.yaml"]))
    found = run_json("verify", pack).json["findings"]
    assert [(f["rule"], f["verdict"]) for f in found] == [("unconfirmed-pack", "undecided")]
    assert run("verify", pack, "--engine", "auto").status == 0


def test_a_signed_package_verifies_as_the_vendors_copy(tmp_path):
    pack = make_pack(sample_app(tmp_path / "app"), tmp_path / "pack", *locked(tmp_path))
    found = run("verify", pack)
    assert (found.status, "`acme@1.0.0` are the vendor's copy" in found.out) == (0, True)


def test_a_stored_pack_still_opens():
    pack, key = STORED / "pack-v1", STORED / "pack-v1.pub"
    found = run_json("verify", pack, "--key", key, "--allow-unconfirmed")
    assert found.status == 0
    assert {finding["rule"] for finding in found.json["findings"]} <= {"unconfirmed-pack"}
    assert run("can", pack, "s3:GetObject", "--role", "maintenance").status == 0


@needs_corpus
@pytest.mark.parametrize("name", ["ecs-breakglass", "aks-simple", "forgejo-gcp"])
def test_a_real_apps_pack_verifies(name, tmp_path):
    assert run_json("report", CORPUS / "apps" / name, "--out", tmp_path).json["masked"] == []
    assert run_json("verify", tmp_path).json["findings"] == []
