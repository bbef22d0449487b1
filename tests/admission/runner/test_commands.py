"""The ways in which a runner's script spells `terraform apply`."""

import shlex
from pathlib import Path

import pytest

from policykit import PolicykitError
from policykit.admission.runner.commands import applied_plan


@pytest.mark.parametrize(
    ("line", "plan"),
    [
        ("terraform apply -lock-timeout 1s -input=false p", "p"),
        ("/opt/bin/tofu apply p -no-color", "p"),
        ("terraform_1.5.7 -no-color -chdir=infra apply p", "infra/p"),
        ("terraform -chdir=infra/terraform apply p", "infra/terraform/p"),
        ("timeout 600 env A=b terraform apply 'my plan'", "my plan"),
        ("bash -euc 'terraform init && terraform apply p 2>&1 | tee log'", "p"),
        ("sh -c '# It is saved.\nterraform apply \\\n p\necho done'", "p"),
        ("sh -c 'cd infra; terraform apply /plans/p'", "/plans/p"),
        ("terraform plan -out p", None),
        ("terraform output apply", None),
        ("kubectl apply -f terraform", None),
    ],
)
def test_the_plan_is_found(line, plan):
    assert applied_plan(shlex.split(line)) == (plan and Path(plan))


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("env A=b terraform apply -auto-approve -target aws_vpc.a", "of its own"),
        ("sudo tofu destroy", "of its own"),
        ("terragrunt run-all apply", "of its own"),
        ("sh -c 'terraform plan -out p && terraform apply p'", "of its own"),
        ("sh -c 'terraform apply p; terraform apply q'", "of its own"),
        ("sh -c 'terraform apply $PLAN'", "cannot tell"),
        ("sh -c '(cd infra && terraform apply p)'", "cannot tell"),
        ("env -C infra terraform apply p", "cannot tell"),
    ],
)
def test_an_apply_of_anything_else_is_refused(line, why):
    with pytest.raises(PolicykitError, match=why):
        applied_plan(shlex.split(line))
