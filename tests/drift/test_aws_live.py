"""An install's roles on moto, changed by IAM's own calls."""

import json
from contextlib import ExitStack

import pytest
from botocore.awsrequest import AWSResponse

from policykit.api.drifting import detect_drift
from policykit.clouds.aws.live import iam as live_iam
from policykit.clouds.aws.session import client
from policykit.drift.render import drift_data
from tests.support.cli import run_json
from tests.support.drift import APPS, AWS_EXPORT, IAM, ID, actions, changed, found, policy
from tests.support.iac import aws, moto

MAINTENANCE = {"RoleName": f"{ID}-maintenance"}


@pytest.fixture(scope="module")
def credentials():
    export = json.loads(AWS_EXPORT.read_text())
    with moto() as credentials:
        iam = aws("iam", credentials)
        for each in export["Policies"]:
            document = json.dumps(each["PolicyVersionList"][0]["Document"])
            iam.create_policy(PolicyName=each["Arn"].rpartition("/")[2], PolicyDocument=document)
        for each in export["RoleDetailList"]:
            create_role(iam, each)
        yield credentials


def create_role(iam, record):
    name = {"RoleName": record["RoleName"]}
    trust = json.dumps(record["AssumeRolePolicyDocument"])
    iam.create_role(**name, AssumeRolePolicyDocument=trust)
    for each in record["RolePolicyList"]:
        iam.put_role_policy(**name, **each | {"PolicyDocument": json.dumps(each["PolicyDocument"])})
    for each in record["AttachedManagedPolicies"]:
        iam.attach_role_policy(**name, PolicyArn=each["PolicyArn"])
    if limit := record.get("PermissionsBoundary"):
        arn = limit["PermissionsBoundaryArn"]
        iam.put_role_permissions_boundary(**name, PermissionsBoundary=arn)


@pytest.fixture
def iam(credentials):
    return aws("iam", credentials)


@pytest.fixture
def undo():
    with ExitStack() as stack:
        yield stack.callback


def check(credentials):
    return drift_data(detect_drift(APPS["aws"], credentials=credentials))


def test_a_fresh_install_has_no_drift(credentials):
    endpoint = credentials["AWS_ENDPOINT_URL"]
    done = run_json("drift", APPS["aws"], "--install-id", ID, "--endpoint", endpoint)
    assert (done.status, done.json["findings"], changed(done.json)) == (0, [], {})
    assert done.json["install"] == {"id": ID, "account_id": "123456789012", "region": "us-east-1"}


def test_the_accounts_export_has_no_drift(iam, tmp_path):
    (tmp_path / "a.json").write_text(
        json.dumps(iam.get_account_authorization_details(), default=str)
    )
    done = run_json("drift", APPS["aws"], "--export", tmp_path / "a.json")
    assert (done.status, done.json["findings"]) == (0, [])


def test_a_policy_on_the_runner(credentials, iam, undo):
    where = {"RoleName": f"{ID}-runner", "PolicyName": "debug"}
    iam.put_role_policy(**where, PolicyDocument=json.dumps(policy("s3:GetObject")))
    undo(iam.delete_role_policy, **where)
    result = check(credentials)
    assert (changed(result), found(result)) == ({"runner": "wider"}, {("drift-binding", "runner")})
    assert actions(result, "runner", "gained") == {"s3:GetObject"}


def test_only_the_default_version_of_an_attached_policy_counts(credentials, iam, undo):
    arn = {"PolicyArn": f"{IAM}policy/more"}
    iam.create_policy(PolicyName="more", PolicyDocument=json.dumps(policy("s3:DeleteBucket")))
    newer = json.dumps(policy("sqs:DeleteQueue", "iam:CreateUser"))
    iam.create_policy_version(**arn, PolicyDocument=newer, SetAsDefault=True)
    iam.attach_role_policy(**MAINTENANCE, **arn)
    undo(iam.detach_role_policy, **MAINTENANCE, **arn)
    assert actions(check(credentials), "maintenance", "gained") == {"sqs:DeleteQueue"}


def test_a_boundary_removed(credentials, iam, undo):
    iam.delete_role_permissions_boundary(**MAINTENANCE)
    own = f"{IAM}policy/{ID}-maintenance-boundary"
    undo(iam.put_role_permissions_boundary, **MAINTENANCE, PermissionsBoundary=own)
    assert found(check(credentials)) == {("drift-boundary", "maintenance")}


def test_a_profile_that_does_not_exist_is_undecided(credentials, tmp_path):
    own = {"AWS_PROFILE": "absent", "AWS_CONFIG_FILE": str(tmp_path / "config")}
    result = check(own | {"AWS_ENDPOINT_URL": credentials["AWS_ENDPOINT_URL"]})
    assert result["drifted"] == "undecided" and "absent" in result["findings"][0]["message"]


def intercepted(monkeypatch, event, handler):
    def hooked(*arguments, **options):
        made = client(*arguments, **options)
        made.meta.events.register(event, handler)
        return made

    monkeypatch.setattr(live_iam, "client", hooked)


def refusal(status, code):
    class Body:
        def stream(self):
            yield f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>".encode()

    return AWSResponse("", status, {}, Body())


@pytest.mark.parametrize(
    "call",
    [
        "ListRoles",
        "GetRole",
        "ListRolePolicies",
        "GetRolePolicy",
        "ListAttachedRolePolicies",
        "GetPolicy",
        "GetPolicyVersion",
    ],
)
def test_one_denied_call_is_undecided(credentials, monkeypatch, call):
    once = [refusal(403, "AccessDenied")]
    intercepted(monkeypatch, f"before-send.iam.{call}", lambda **_: once.pop() if once else None)
    result = check(credentials)
    assert result["drifted"] == "undecided"
    assert f"`iam:{call}` failed: AccessDenied" in result["findings"][0]["message"]


def test_it_backs_off_when_throttled(credentials, monkeypatch):
    once = [refusal(400, "Throttling")]
    intercepted(monkeypatch, "before-send.iam.GetRole", lambda **_: once.pop() if once else None)
    assert (check(credentials)["drifted"], once) == ("no", [])


def test_it_follows_pages(credentials, monkeypatch):
    asked = []

    def one_at_a_time(params, **_):
        asked.append(params.get("Marker"))
        params["MaxItems"] = 1

    intercepted(monkeypatch, "before-parameter-build.iam.ListRoles", one_at_a_time)
    assert check(credentials)["drifted"] == "no"
    assert len(set(asked)) >= 4
