import json

import pytest

from policykit.core.errors import PolicykitError
from policykit.fleet.iac import adapter_for, deploy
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
BUILT_IN = """
terraform {
  backend "local" { path = "../shared.tfstate" }
}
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


@pytest.mark.parametrize(("tool", "name"), [("terraform", "terraform"), ("opentofu", "tofu")])
def test_each_install_has_its_own_state_whatever_backend_the_source_names(tmp_path, tool, name):
    program(name)
    one, other = (
        iac.site(tmp_path, tool, {"main.tf": BUILT_IN}, install=id, variables=("install_id",))
        for id in ("inl1", "../inl1")
    )
    assert not iac.deployed(one, dry_run=True).applied
    assert iac.changes(iac.deployed(one).changes) == {"terraform_data.marker": "create"}
    assert iac.deployed(one).decision is None
    assert iac.deployed(other).applied
    assert iac.deployed(one, destroy=True).applied
    states = sorted((tmp_path / "states").rglob("terraform.tfstate"))
    assert [len(json.loads(state.read_text())["resources"]) for state in states] == [1, 0]


def test_a_plan_that_changes_after_the_decision_is_not_applied(tmp_path):
    program("terraform")
    site = iac.site(tmp_path, "terraform", {"main.tf": BUILT_IN}, variables=("install_id",))
    with adapter_for(site) as adapter:
        judged = adapter.plan()
        adapter.plan(destroy=True)
        with pytest.raises(PolicykitError, match="changed since it was judged"):
            adapter.apply(judged)


def test_a_variable_that_the_install_lacks_is_named(tmp_path):
    program("terraform")
    site = iac.site(tmp_path, "terraform", {"main.tf": BUILT_IN}, variables=("tier",))
    with pytest.raises(PolicykitError, match="needs `tier`, which `inl1` does not have"):
        iac.deployed(site)
