"""The audit logging that security-basic deploys."""

import shutil
import subprocess

import pytest
from msgspec.structs import replace

from policykit.core.files import read_source
from policykit.packages.sketch import sketch
from tests.support import iac
from tests.support.outside import ROOT, program

SOURCES = ROOT / "rego/security-basic/infrastructure"


def real(directory, name, *arguments):
    done = subprocess.run(
        [program(name), *arguments], cwd=directory, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("cloud", ["azure", "gcp"])
def test_the_gate_lets_a_module_be_deployed_and_removed(cloud):
    """By a plan sketched from the source, since the providers would call their clouds."""
    job, unseen = sketch([read_source(SOURCES / cloud / "main.tf")])
    assert iac.decide([job]).allowed and not unseen
    for each in job.payload["resource_changes"]:
        each["change"] = {"actions": ["delete"], "before": each["change"]["after"], "after": None}
    assert iac.decide([replace(job, operation="teardown")]).allowed
    assert not iac.decide([job]).allowed


def test_cfn_lint_passes_the_template():
    real(SOURCES, "cfn-lint", "aws.yaml")


def test_terraform_validates_the_module_for_gcp(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKPOINT_DISABLE", "1")
    real(SOURCES, "terraform", "fmt", "-check", "-recursive")
    module = shutil.copytree(SOURCES / "gcp", tmp_path / "gcp")
    real(module, "terraform", "init", "-backend=false")
    real(module, "terraform", "validate")
