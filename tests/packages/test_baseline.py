"""The audit logging that security-basic deploys."""

import shutil
import subprocess

import pytest

from policykit.app.install import Install
from policykit.fleet.iac import Site
from policykit.packages.directory import read_package
from tests.support import iac
from tests.support.outside import ROOT, program

SOURCES = ROOT / "rego/security-basic/infrastructure"


def real(directory, name, *arguments):
    done = subprocess.run(
        [program(name), *arguments], cwd=directory, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.filterwarnings("ignore:Tried to parse")
def test_the_template_passes_the_gate_and_deploys_on_moto(tmp_path):
    package = read_package("security-basic")
    pieces = {piece.cloud: piece for piece in package.infrastructure}
    assert sorted(pieces) == ["aws", "azure", "gcp"]
    with iac.moto() as credentials:
        site = Site(
            package=package.name,
            directory=package.directory(tmp_path),
            infrastructure=pieces["aws"],
            install=Install("baseline1", iac.ACCOUNT, "us-east-1"),
            credentials=credentials,
            states=tmp_path / "states",
        )
        deployment = iac.deployed(site)
        assert (deployment.applied, list(deployment.decision.findings)) == (True, [])
        buckets = iac.aws("s3", credentials).list_buckets()["Buckets"]
    assert sum(bucket["Name"].startswith("policykit-baseline1-") for bucket in buckets) == 1


def test_cfn_lint_passes_the_template():
    real(SOURCES, "cfn-lint", "aws.yaml")


def test_terraform_validates_the_module_for_gcp(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKPOINT_DISABLE", "1")
    real(SOURCES, "terraform", "fmt", "-check", "-recursive")
    module = shutil.copytree(SOURCES / "gcp", tmp_path / "gcp")
    real(module, "terraform", "init", "-backend=false")
    real(module, "terraform", "validate")
