import json

import pytest

from policykit.core.errors import PolicykitError
from policykit.fleet.iac import adapter_for, deploy
from policykit.fleet.iac.previews import drift_in, plan_of
from policykit.jobs.model import Job
from tests.support import iac
from tests.support.outside import program

PROVIDER = """
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
variable "install_id" {}
variable "region" {}
provider "aws" {
  region                  = var.region
  skip_metadata_api_check = true
}
resource "aws_iam_policy" "reader" {
  name = "${var.install_id}-reader"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sqs:ListQueues", Resource = "*" }]
  })
}
"""
CLOUD = """
cloud {
  hostname     = "not a host"
  organization = "acme"
  workspaces { name = "shared" }
}
"""
BUILT_IN = """
variable "install_id" {}
resource "terraform_data" "marker" { input = var.install_id }
"""


def test_terraform_deploys_to_aws_and_sees_a_deletion(tmp_path):
    program("terraform")
    with iac.moto() as credentials:
        files, variables = {"main.tf": PROVIDER}, ("install_id", "region")
        site = iac.site(tmp_path, "terraform", files, credentials, variables=variables)
        with adapter_for(site) as adapter:
            deployment = deploy(adapter, iac.decide)
            assert deployment.applied
            iam = iac.aws("iam", credentials)
            [policy] = [
                each
                for each in iam.list_policies(Scope="Local")["Policies"]
                if each["PolicyName"] == "inl1-reader"
            ]
            iam.delete_policy(PolicyArn=policy["Arn"])
            assert iac.changes(adapter.drift()) == {"aws_iam_policy.reader": "create"}


@pytest.mark.parametrize(
    ("tool", "name", "backend"),
    [
        ("terraform", "terraform", CLOUD),
        ("opentofu", "tofu", 'backend "local" { path = "../shared.tfstate" }'),
    ],
    ids=["terraform", "opentofu"],
)
def test_each_install_has_its_own_state_and_values(tmp_path, tool, name, backend):
    program(name)
    files = {"main.tf": BUILT_IN, "terraform.tfvars": 'install_id = "left-over"'}
    files["z.auto.tfvars"] = files["terraform.tfvars"]
    files["backend.tf"] = f"terraform {{\n{backend}\n}}"
    one, other = (
        iac.site(tmp_path, tool, files, install=id, variables=("install_id",))
        for id in ("inl1", "../inl1")
    )
    with adapter_for(one) as adapter:
        created = deploy(adapter, iac.decide)
        assert iac.changes(created.changes) == {"terraform_data.marker": "create"}
        assert deploy(adapter, iac.decide).decision is None
        assert iac.deployed(other).applied
        assert deploy(adapter, iac.decide, destroy=True).applied
    kept, gone = (
        json.loads(state.read_text())["resources"]
        for state in sorted((tmp_path / "states").rglob("terraform.tfstate"))
    )
    assert (kept[0]["instances"][0]["attributes"]["input"]["value"], gone) == ("../inl1", [])


def test_neither_a_dry_run_nor_a_plan_that_has_changed_is_applied(tmp_path):
    program("terraform")
    site = iac.site(tmp_path, "terraform", {"main.tf": BUILT_IN}, variables=("install_id",))
    with adapter_for(site) as adapter:
        judged = adapter.plan()
        adapter.plan(destroy=True)
        with pytest.raises(PolicykitError, match="changed since it was judged"):
            adapter.apply(judged)
        assert not deploy(adapter, iac.decide, dry_run=True).applied
    assert not (site.state / "terraform.tfstate").exists()


def test_a_plan_that_hides_its_changes_is_judged_and_is_not_free_of_drift():
    plan = plan_of(Job(payload={"format_version": "1.2", "resource_changes": [], "errored": True}))
    assert not iac.decide(plan.jobs).allowed
    with pytest.raises(PolicykitError, match="does not show all"):
        drift_in(plan)


def test_a_variable_that_the_install_lacks_is_named(tmp_path):
    program("terraform")
    site = iac.site(tmp_path, "terraform", {"main.tf": BUILT_IN}, variables=("tier",))
    with pytest.raises(PolicykitError, match="needs `tier`, which `inl1` does not have"):
        iac.deployed(site)
