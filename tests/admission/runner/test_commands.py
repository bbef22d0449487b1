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
        ("bash -ce 'terraform apply p'", "p"),
        ("bash -c -e -o pipefail -- 'terraform apply p' name", "p"),
        ("/bin/bash -Eeuo pipefail -xc 'terraform apply -lock p'", "p"),
        ("flock lock -c 'terraform apply p'", "p"),
        ("aws-vault exec prod -- sh -c \"sh -c 'terraform apply p'\"", "p"),
        ("terraform -chdir=terraform apply destroy", "terraform/destroy"),
        ("sh -c 'out=$(terraform apply p); echo \"$out $(terraform output -raw a)\"'", "p"),
        ("sh -c 'ssh -fNL 5432:db:5432 bastion && terraform apply p'", "p"),
        ("sh -c 'terraform apply p | tee terraform/apply.log; rm -r .terraform $TMP'", "p"),
        ("sh -c 'terraform apply p && terraform output -raw a | kubectl apply -f -'", "p"),
        ("sh -c 'cd terraform && kubectl -n a apply -f a.yaml'", None),
        ("sh -c 'terraform -chdir=$DIR init && terraform plan -destroy'", None),
        ("ssh host 'terraform -chdir=a plan -destroy'", None),
        ("make apply", None),
        ("sh -c 'cp -r terraform $OUT && kubectl apply -f m.yaml'", None),
        ("sudo -n terraform apply p", "p"),
        ("sh -c 'terraform apply p || (echo \"terraform apply failed\"; exit 1)'", "p"),
        ("sh -c 'echo \"terraform apply at $(date)\"; terraform apply p'", "p"),
        ("sh -c 'terraform apply p && printf \"terraform apply ok\" >> $SUMMARY'", "p"),
        ("sh -c 'kubectl apply -n terraform -f $MANIFEST'", None),
        ("sh -c 'helm upgrade --install tfc hashicorp/terraform -n $NS'", None),
        ("kubectl --context prod-terraform apply -f m.json", None),
        ("kubectl --namespace=terraform apply -f m.json", None),
        ("sh -c 'cd terraform && aws-vault exec a -- kubectl -n terraform apply -f m'", None),
        ("sh -c 'terraform apply p || { echo \"terraform apply failed\"; exit 1; }'", "p"),
        ("sh -c 'if terraform apply p; then echo \"terraform apply ok\"; fi'", "p"),
        ("sh -c 'terraform apply p || echo \"terraform apply failed\" >&2'", "p"),
        ("sh -c 'echo \"A terraform plan\"; terraform apply p; X=$(terraform output)'", "p"),
        ("pwsh -Command 'terraform apply p'", "p"),
        ("sudo docker run -i hashicorp/terraform apply p", "p"),
        ("su deployer -c 'terraform apply p'", "p"),
        ("su - deployer -c 'terraform apply /plans/p'", "/plans/p"),
        ("script -qec 'terraform apply p' log", "p"),
        ("sh -c 'echo \"Now for terraform apply\"; terraform apply p | tee log'", "p"),
        ("sh -c 'terraform apply p || echo \"terraform apply failed (see above)\"'", "p"),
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
        ("bash -ce 'terraform apply -auto-approve'", "of its own"),
        ("bash -c -e 'terraform apply -auto-approve'", "of its own"),
        ("sh -c -- 'terraform apply -auto-approve'", "of its own"),
        ("sh -c 'terraform apply -auto-approve' p", "of its own"),
        ("sh -c 'echo \"$(terraform plan -out p)\"; terraform apply p'", "of its own"),
        ("sh -c 'terraform apply $PLAN'", "cannot tell"),
        ("sh -c '(cd infra && terraform apply p)'", "cannot tell"),
        ("env -C infra terraform apply p", "cannot tell"),
        ("su - deployer -c 'terraform apply p'", "cannot tell"),
        ("sudo -u deployer -i terraform apply p", "cannot tell"),
        ("sudo -iu deployer terraform apply p", "cannot tell"),
    ],
)
def test_an_apply_of_anything_else_is_refused(line, why):
    with pytest.raises(PolicykitError, match=why):
        applied_plan(shlex.split(line))


@pytest.mark.parametrize("before", ["", "terraform apply p; "])
@pytest.mark.parametrize(
    "script",
    [
        "env -S 'terraform apply q'",
        "env -S'tofu\\_destroy'",
        "env --split-string='terraform apply q'",
        'echo "$(terraform apply q)" > plan.log',
        "echo `terraform destroy`",
        "eval 'terraform apply q'",
        "trap 'terraform destroy' EXIT",
        "echo 'terraform apply' | sh",
        "sh <(echo 'terraform apply'; true)",
        "$(echo 'terraform apply')",
        "kubectl exec pod -- sudo -n terraform apply p",
        "eval $(true; echo 'terraform apply'; true)",
        "ssh host echo 'a; terraform apply'",
        "xargs terraform -chdir=infra/helm apply",
        "ssh git terraform -chdir=infra/cdk destroy",
        "sops exec-env a/helm 'terraform -chdir=a/helm destroy'",
        "eval 'true; sudo -u git terraform apply'",
        "terragrunt --working-dir live/helm apply",
        "terragrunt graph apply",
        "git submodule foreach 'terraform -chdir=a/helm apply'",
        "git rebase -x 'terraform destroy'",
        'kubectl apply -f "$(terraform apply q)"',
        "(true; echo 'terraform apply'; true) | sh",
        "{ true; echo 'terraform apply'; } | sh",
        "sh -c \"echo 'terraform apply'\" | sh",
        "ssh host terraform apply p",
        "ssh host 'terraform -chdir=\"my plan\" apply'",
        "ssh host sh -c 'true; terraform apply p'",
        "ssh host <<EOF\nterraform apply p\nEOF",
        "echo apply | xargs terraform",
        "echo q | xargs -I p terraform apply p",
        "printf 'terraform apply\\n' | sh",
        "echo \"\\\\terra'form' apply\" | sh",
        "python -c \"run(['terraform', 'apply'])\"",
        "docker run hashicorp/terraform:1.9 apply",
        "kubectl exec pod -- env -S 'terraform apply'",
        "TF=terraform; $TF apply",
        "${TF:-terraform} apply",
        "$(which terraform) apply",
        "terraform $VERB",
        "terraform -chdir=${DIR} $VERB",
        "ssh host terraform -chdir=${workspace} apply",
        "terraform ${VERB:-apply}",
        "sh -c 'terraform \"$@\"' sh apply",
        "terraform -chdir=$(cd a && pwd) apply",
        "terraform >log apply",
        "terraform $'apply'",
        'terraform plan -var "a=$(terraform destroy)"',
        "terragrunt --working-dir a apply",
        "terragrunt apply-all",
        "# It's this.\nterraform apply q\n# That's all.",
    ],
)
def test_an_apply_that_is_not_accounted_for_is_refused(before, script):
    with pytest.raises(PolicykitError, match="cannot be told"):
        applied_plan(["sh", "-c", before + script])
