"""The boundary that `harden` gives an AWS role with no other input."""

import json

import pytest
import yaml

import policykit
from policykit.api.hardening import harden
from policykit.clouds.aws import catalog, layout
from policykit.core.errors import PolicykitError
from tests.support.apps import action_toml, component_toml, role_toml, write_app
from tests.support.hardening import ADMINISTRATOR, ID, Proved, allow, contents, document, policy
from tests.support.outside import FIXTURES, ROOT, corpus_apps

SAFE = ("no", "no")
IAM = "arn:aws:iam::111122223333"
SECRET = "arn:aws:secretsmanager:eu-west-1:111122223333:secret"
MACHINE = "arn:aws:ec2:r:1:instance/i-1"
LOG = "arn:aws:logs:r:1:log-group:runner"
BOUNDED = {"iam:PermissionsBoundary": f"{IAM}:policy/{ID}-maintenance-boundary"}
SECRETS = {"secrets.toml": '[[secret]]\nname = "token"\ndescription = "A token"\n'}
ORDINARY = """
    eks:UpdateNodegroupConfig eks:UpdateNodegroupVersion eks:UpdateClusterVersion
    eks:CreateNodegroup autoscaling:SetDesiredCapacity autoscaling:UpdateAutoScalingGroup
    rds:ModifyDBInstance rds:ModifyDBCluster rds:RebootDBInstance rds:CreateDBSnapshot
    s3:PutObject s3:GetObject s3:CreateBucket s3:PutBucketPolicy s3:PutLifecycleConfiguration
    route53:ChangeResourceRecordSets acm:RequestCertificate elasticloadbalancing:ModifyListener
    elasticloadbalancing:CreateLoadBalancer elasticloadbalancing:RegisterTargets ecr:PutImage
    ecr:GetAuthorizationToken ecs:UpdateService ecs:RegisterTaskDefinition ec2:CreateTags
    ec2:AuthorizeSecurityGroupIngress ec2:DescribeInstances ec2:ModifyVolume ec2:RunInstances
    elasticache:ModifyReplicationGroup dynamodb:UpdateTable sqs:SetQueueAttributes sns:Publish
    kms:Decrypt kms:CreateKey logs:PutRetentionPolicy cloudwatch:PutMetricAlarm ssm:PutParameter
    secretsmanager:CreateSecret secretsmanager:DescribeSecret cloudfront:CreateInvalidation
    lambda:InvokeFunction events:PutRule iam:GetRole iam:CreateServiceLinkedRole iam:CreateRole
    iam:PutRolePolicy iam:AttachRolePolicy iam:CreatePolicy""".split()  # noqa: SIM905


def hardened(directory, maintenance, files=None, **options):
    app = write_app(directory, maintenance=maintenance, files=files)
    return harden(app, write=True, **options)


def messages(notes):
    return "\n".join(note.message for note in notes)


@pytest.fixture(scope="module")
def administrator(tmp_path_factory):
    directory = tmp_path_factory.mktemp("administrator")
    hardened(directory, ADMINISTRATOR, SECRETS)
    return directory


@pytest.fixture(scope="module")
def role(administrator):
    return Proved(administrator, id=ID, account_id="111122223333")


@pytest.mark.parametrize("app", corpus_apps("aws"), ids=lambda app: app.name)
def test_real_maintenance_roles_end_safe_and_keep_their_work(app, tmp_path):
    result = harden(app, out=tmp_path, roles=["maintenance"])
    before, after = Proved(app), Proved(tmp_path)
    (changed,) = (role.capabilities for role in result.diff.roles if role.role == "maintenance")
    absent = {change.name for change in changed if change.after.answer == "no"}
    assert absent >= {"read-customer-secrets", "escalate"}
    assert not result.diff.grew
    assert layout.size(after.role.boundary.value) <= layout.MAX_MANAGED_SIZE
    assert [
        name for name in ORDINARY if after.can(name) != "yes" and before.can(name) != "no"
    ] == []


def test_an_administrator_keeps_ordinary_work(role):
    assert all(map(catalog.action, ORDINARY))
    assert [name for name in ORDINARY if role.can(name) != "yes"] == []
    assert role.answers == SAFE
    assert "machines and pods" in role.prover.capabilities(role.role)["escalate"].reason


@pytest.mark.parametrize(
    ("action", "resource", "context", "allowed"),
    [
        ("secretsmanager:GetSecretValue", f"{SECRET}:{ID}/token-AbC123", {}, False),
        ("secretsmanager:GetSecretValue", f"{SECRET}:{ID}-token-AbC123", {}, False),
        ("secretsmanager:GetSecretValue", f"{SECRET}:{ID}-database-AbC123", {}, True),
        ("iam:CreateRole", f"{IAM}:role/{ID}-workload-web", BOUNDED, True),
        ("iam:CreateRole", f"{IAM}:role/{ID}-workload/web", BOUNDED, True),
        ("iam:CreateRole", f"{IAM}:role/{ID}-workload-web", {}, False),
        ("iam:CreateRole", f"{IAM}:role/{ID}-web", BOUNDED, False),
        ("iam:DeleteRolePermissionsBoundary", f"{IAM}:role/{ID}-workload-web", BOUNDED, False),
        ("iam:PassRole", f"{IAM}:role/{ID}-workload-web", {}, True),
        ("iam:PassRole", f"{IAM}:role/{ID}-runner", {}, False),
        ("iam:DeleteRole", f"{IAM}:role/{ID}-deprovision", {}, False),
        ("iam:CreatePolicyVersion", f"{IAM}:policy/{ID}-maintenance-boundary", {}, False),
        ("lambda:UpdateFunctionCode", f"arn:aws:lambda:r:1:function:{ID}-workload-a", {}, True),
        ("lambda:UpdateFunctionCode", f"arn:aws:lambda:r:1:function:{ID}-a", {}, False),
        ("cloudformation:DeleteStack", "arn:aws:cloudformation:r:1:stack/install/1", {}, False),
        ("ec2:StopInstances", MACHINE, {"aws:ResourceTag/Name": f"{ID}-runner"}, False),
        ("ec2:DeleteTags", MACHINE, {"aws:ResourceTag/Name": f"{ID}-runner"}, False),
        ("ec2:StopInstances", MACHINE, {"aws:ResourceTag/Name": f"{ID}-node"}, True),
        ("logs:UntagResource", LOG, {"aws:ResourceTag/Name": f"{ID}-runner"}, False),
        ("ssm:CreateDocument", "arn:aws:ssm:r:1:document/patching", {}, False),
        ("organizations:LeaveOrganization", "*", {}, False),
    ],
)
def test_single_requests(role, action, resource, context, allowed):
    assert role.allows(action, resource, **context) is allowed


def test_a_second_run_changes_nothing(administrator):
    before = contents(administrator)
    assert harden(administrator, write=True).files == {}
    assert contents(administrator) == before


def test_the_stack_gives_the_boundarys_arn(administrator, tmp_path):
    policykit.compile(administrator, tmp_path)
    stack = yaml.load((tmp_path / "aws/stack.yaml").read_text(), yaml.CSafeLoader)
    output = stack["Outputs"]["MaintenanceWorkloadBoundaryArn"]
    boundary = stack["Resources"][output["Value"]["Ref"]]
    assert boundary["Type"] == "AWS::IAM::ManagedPolicy"
    assert "-maintenance-boundary" in str(boundary["Properties"]["ManagedPolicyName"])
    assert output["Condition"] == boundary["Condition"]
    assert "ProvisionWorkloadBoundaryArn" not in stack["Outputs"]


def test_diff_agrees_that_closing_the_way_into_the_cluster_is_no_gain(tmp_path):
    synced = (
        'kubernetes_sync = true\nkubernetes_secret_namespace = "a"\nkubernetes_secret_name = "b"'
    )
    files = {"secrets.toml": SECRETS["secrets.toml"] + synced}
    app = write_app(tmp_path / "app", maintenance=policy(allow("eks:*")), files=files)
    result = harden(app, out=tmp_path / "out")
    changes = [str(change) for role in result.diff.roles for change in role.capabilities]
    assert "`read-synced-secrets` was indirect, and is now undecided" in changes
    assert not policykit.diff(app, result.written).grew
    assert policykit.diff(result.written, app).grew


def test_break_glass_cannot_shed_its_deny(tmp_path):
    harden(FIXTURES / "apps/ticketing", out=tmp_path)
    role = Proved(tmp_path, "break-glass")
    assert role.answers == SAFE
    assert not role.allows("iam:DeleteRolePolicy", f"{IAM}:role/{ID}-break-glass")
    assert role.can("secretsmanager:ListSecrets") == "no"
    assert role.can("rds:DeleteDBInstance") == "yes"


@pytest.mark.parametrize("denied", [None, "s3:*"])
def test_break_glass_keeps_the_secrets_that_it_is_meant_to_have(tmp_path, denied):
    glass = '[[role]]\nname = "{{.nuon.id}}-glass"\n' + ADMINISTRATOR.replace("[[", "[[role.")
    if denied:
        glass += policy(allow(denied, Effect="Deny"), header="role.policies")
    hardened(tmp_path, None, {"break_glass.toml": glass})
    assert Proved(tmp_path, "glass").answers == ("direct", "no" if denied else "direct")


def test_workloads_of_a_narrow_role_get_no_more_than_it_has(tmp_path):
    grants = (
        allow(["iam:*", "logs:PutLogEvents", "ec2:RunInstances"]),
        allow("s3:*", "arn:aws:s3:::a"),
    )
    hardened(tmp_path, policy(*grants))
    role = Proved(tmp_path)
    assert (role.answers, role.can("iam:CreateRole")) == (SAFE, "yes")

    file = tmp_path / "permissions/hardened/maintenance-boundary.json"
    statements = json.loads(file.read_text())["Statement"]
    cap = next(each for each in statements if each.get("Sid") == "WorkloadsGetNoMore")
    assert cap["NotAction"] == ["logs:PutLogEvents", "ec2:RunInstances", "s3:*"]
    # A path with a colon in it passes for the prefix in a `Resource`, but not in `ArnLike`.
    assert cap["Condition"] == {
        "ArnNotLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/{{ .nuon.install.id }}-maintenance"}
    }
    # The prover must see through a cap that is too loose, or that spares workloads.
    sound = json.dumps(cap)
    for flawed in (sound.replace("PutLogEvents", "*"), sound.replace("-maintenance", "-*")):
        file.write_text(document(*statements).replace(sound, flawed))
        assert Proved(tmp_path).answers[1] == "direct"


def test_a_role_held_to_a_prefix_creates_roles_within_it(tmp_path):
    result = hardened(tmp_path, policy(allow("iam:*", "arn:aws:iam::*:role/app-*")))
    assert "`app-ID-workload`" in messages(result.notes)
    assert Proved(tmp_path).answers == SAFE


def test_a_power_user_passes_on_whole_services(tmp_path):
    names = ("PowerUserAccess", "IAMFullAccess")
    result = hardened(
        tmp_path, "".join(ADMINISTRATOR.replace("AdministratorAccess", n) for n in names)
    )
    cap = json.loads(result.files["permissions/hardened/maintenance-boundary.json"])["Statement"][
        -1
    ]
    assert "s3:*" in cap["NotAction"]
    assert Proved(tmp_path).answers == SAFE


def test_the_prefix_avoids_the_stacks_own_names(tmp_path):
    other = {"permissions/other.toml": role_toml("custom", name="workload-reader")}
    assert "`ID-maintenance-workload`" in messages(hardened(tmp_path, ADMINISTRATOR, other).notes)


def test_an_old_boundary_still_holds(tmp_path):
    old = document(allow("*"), allow("s3:DeleteBucket", Effect="Deny"))
    hardened(tmp_path, f"permissions_boundary = '{old}'\n{ADMINISTRATOR}")
    role = Proved(tmp_path)
    assert [role.can(a) for a in ("s3:DeleteBucket", "s3:PutObject", "glue:GetJob")] == [
        "no",
        "yes",
        "no",
    ]


def test_services_come_from_the_config_and_the_user(tmp_path):
    files = {
        "components/a.toml": component_toml("opensearch_domain"),
        "actions/a.toml": action_toml("a", step='inline_contents = "aws --region x athena list-x"'),
    }
    hardened(tmp_path, ADMINISTRATOR, files, services=["Bedrock"])
    role = Proved(tmp_path)
    assert [role.can(f"{s}:*") for s in ("es", "athena", "bedrock", "glue")] == [*["yes"] * 3, "no"]
    again = harden(tmp_path, services=["glue"])
    assert (again.files, "`glue`" in messages(again.suggestions)) == ({}, True)
    with pytest.raises(PolicykitError, match="IAM calls it `elasticfilesystem`"):
        harden(tmp_path, services=["efs"])


def test_a_boundary_that_cannot_fit_says_why(tmp_path):
    old = document(allow(["iam:*", "secretsmanager:*", *catalog.action_names("ec2")[:180]]))
    result = hardened(tmp_path, f"permissions_boundary = '{old}'\n{ADMINISTRATOR}")
    assert result.files == {}
    assert "AWS allows 6,144" in messages(result.failed)


def test_jobs_that_need_what_was_lost_are_named(tmp_path):
    scripts = {
        "shell": "aws ssm send-command --targets x",
        "token": "echo {{ .nuon.install_stack.outputs.token_arn }}",
        "scale": "aws eks update-nodegroup-config",
    }
    files = {
        f"actions/{n}.toml": action_toml(n, step=f"command = '{s}'") for n, s in scripts.items()
    }
    files |= {"components/a.toml": component_toml("web_irsa"), **SECRETS}
    said = messages(hardened(tmp_path, ADMINISTRATOR, files).notes)
    assert "action `shell` calls `ssm:SendCommand`" in said
    assert "action `token` is given the ARN of `token`" in said
    assert "component `web_irsa` seems to create roles" in said
    assert "`scale`" not in said


def test_dead_grants_are_only_suggested(tmp_path):
    dead = allow("secretsmanager:DescribeSecret", "arn:aws:secretsmanager:*::secret:db")
    result = hardened(tmp_path, policy(dead, allow("s3:ListBuckett")))
    assert result.files == {}
    assert "write `arn:aws:secretsmanager:*:*:secret:db-??????`" in messages(result.suggestions)
    assert "`s3:ListBucket`" in messages(result.suggestions)


def test_the_page_lists_the_common_services():
    from policykit.hardening.aws.services import table

    page = (ROOT / "docs/harden.md").read_text()
    assert [name for name in table()["common"].split() if f"`{name}`" not in page] == []
