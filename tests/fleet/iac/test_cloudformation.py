"""All that needs CloudFormation of moto, which is slow to start."""

import json
from datetime import datetime

import pytest
import yaml
from botocore.stub import Stubber
from moto.backends import get_backend

import policykit
from policykit.clouds.interface import StackOptions
from policykit.clouds.registry import cloud
from policykit.core.errors import PolicykitError
from policykit.core.files import write_files
from policykit.fleet.iac import adapter_for, cloudformation
from policykit.packages.directory import read_package
from tests.support import iac
from tests.support.drift import APPS, ID

TOPIC = {"Type": "AWS::SNS::Topic", "Properties": {"TopicName": {"Ref": "InstallId"}}}
BUCKET = {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": {"Ref": "InstallId"}}}
PUBLIC = {"Type": "AWS::S3::Bucket", "Properties": {"AccessControl": "PublicRead"}}


@pytest.fixture(scope="module")
def credentials():
    with iac.moto() as credentials:
        yield credentials


@pytest.fixture
def site(tmp_path, credentials):
    def build(install, account=iac.ACCOUNT, **resources):
        template = {"Parameters": {"InstallId": {"Type": "String"}}, "Resources": resources}
        declared = {"path": "infra/stack.json", "variables": ("install_id",)}
        files = {"stack.json": json.dumps(template)}
        return iac.site(
            tmp_path, "cloudformation", files, credentials, install, account, **declared
        )

    return build


def stack_of(site):
    """moto's own record, for the states that its API cannot reach."""
    return get_backend("cloudformation")[iac.ACCOUNT]["us-east-1"].get_stack(site.stack)


def topics(credentials):
    listed = iac.aws("sns", credentials).list_topics()["Topics"]
    return [topic["TopicArn"].rpartition(":")[2] for topic in listed]


def test_a_stack_is_created_left_alone_and_destroyed(site, credentials):
    one = site("created", Alerts=TOPIC)
    assert iac.drift(one) == {one.stack: "create"}
    assert not iac.deployed(one, dry_run=True).applied
    assert "created" not in topics(credentials)
    assert iac.changes(iac.deployed(one).changes) == {"Alerts": "create"}
    assert "created" in topics(credentials)
    assert not iac.deployed(one).applied
    assert iac.changes(iac.deployed(one, destroy=True).changes) == {"Alerts": "delete"}
    assert "created" not in topics(credentials)
    assert iac.deployed(one, destroy=True).decision is None


def test_a_denied_template_is_not_applied(site, credentials):
    deployment = iac.deployed(site("denied", Alerts=TOPIC, Open=PUBLIC))
    assert deployment.denied and iac.errors(deployment) == {"public-storage"}
    assert "denied" not in topics(credentials)


def test_dropping_a_bucket_from_the_template_is_judged_as_a_deletion(site):
    assert iac.deployed(site("dropped", Alerts=TOPIC, Logs=BUCKET)).applied
    deployment = iac.deployed(site("dropped", Alerts=TOPIC))
    assert not deployment.applied and iac.errors(deployment) == {"stateful-delete"}


def test_credentials_of_another_account_are_refused(site):
    with pytest.raises(PolicykitError, match=f"are for account {iac.ACCOUNT}, not 9"):
        iac.deployed(site("elsewhere", "9" * 12, Alerts=TOPIC))


def test_the_process_s_own_credentials_are_not_used(tmp_path, credentials):
    only = {"AWS_ENDPOINT_URL": credentials["AWS_ENDPOINT_URL"]}
    with pytest.raises(PolicykitError, match="have nothing for AWS"):
        iac.deployed(iac.site(tmp_path, "cloudformation", {"stack.json": "{}"}, only))


def test_a_stack_whose_creation_failed_is_made_again(site):
    one = site("retried", Alerts=TOPIC)
    assert iac.deployed(one).applied
    stack_of(one).status = "ROLLBACK_COMPLETE"
    assert iac.drift(one) == {one.stack: "create"}
    assert iac.changes(iac.deployed(one).changes) == {"Alerts": "create"}


def test_a_stack_that_was_given_another_template_or_parameter_has_drifted(site):
    assert iac.deployed(site("edited", Alerts=TOPIC)).applied
    packaged = site("edited", Alerts=TOPIC, Logs=BUCKET)
    assert iac.drift(packaged) == {packaged.stack: "update"}
    packaged = site("edited", Alerts=TOPIC)
    stack_of(packaged).resource_map.resolved_parameters["InstallId"] = "another"
    assert iac.drift(packaged) == {packaged.stack: "update"}


@pytest.mark.parametrize("ending", ["DETECTION_COMPLETE", "DETECTION_FAILED"])
def test_drift_is_read_from_replies_of_the_documented_shape(site, monkeypatch, ending):
    """moto has no drift detection. botocore checks these replies against the API's model."""
    monkeypatch.setattr(cloudformation, "POLL_SECONDS", 0)
    at = datetime(2030, 1, 1)
    common = {"ResourceType": "AWS::SNS::Topic"}

    def page(**statuses):
        stamped = {"StackId": "s", "Timestamp": at, **common}
        return [
            {"LogicalResourceId": name, "StackResourceDriftStatus": status, **stamped}
            for name, status in statuses.items()
        ]

    one = site("drifted", Alerts=TOPIC)
    with adapter_for(one) as adapter, Stubber(adapter._client) as stub:
        stack = {"StackName": "s", "CreationTime": at, "StackStatus": "CREATE_COMPLETE"}
        stack["Parameters"] = [{"ParameterKey": "InstallId", "ParameterValue": "drifted"}]
        stub.add_response("describe_stacks", {"Stacks": [stack]})
        stub.add_response("get_template", {"TemplateBody": one.source.read_text()})
        stub.add_response("describe_stacks", {"Stacks": [stack]})
        stub.add_response("detect_stack_drift", {"StackDriftDetectionId": "d"})
        for status in ("DETECTION_IN_PROGRESS", ending):
            reply = {"StackId": "s", "StackDriftDetectionId": "d", "Timestamp": at}
            reply["DetectionStatus"] = status
            stub.add_response("describe_stack_drift_detection_status", reply)
        first = {"StackResourceDrifts": page(A="IN_SYNC", B="MODIFIED"), "NextToken": "n"}
        for reply in (first, {"StackResourceDrifts": page(C="DELETED", Dropped="DELETED")}):
            stub.add_response("describe_stack_resource_drifts", reply)
        built = {"LastUpdatedTimestamp": at, "ResourceStatus": "CREATE_COMPLETE", **common}
        listed = [{"LogicalResourceId": name, **built} for name in "ABCD"]
        stub.add_response("list_stack_resources", {"StackResourceSummaries": listed})
        if ending == "DETECTION_COMPLETE":
            assert iac.changes(adapter.drift()) == {"B": "update", "C": "create", "D": "unknown"}
        else:
            with pytest.raises(PolicykitError, match="drift detection failed"):
                adapter.drift()


@pytest.mark.filterwarnings("ignore:Tried to parse")
def test_the_shipped_baseline_is_deployed_and_removed(tmp_path, credentials):
    package = read_package("security-basic")
    write_files(tmp_path / "package", package.files)
    (piece,) = (each for each in package.infrastructure if each.cloud == "aws")
    one = iac.site(tmp_path, piece.tool, {}, credentials, "audited", path=piece.path)
    deployment = iac.deployed(one)
    assert (deployment.applied, list(deployment.decision.findings)) == (True, [])
    with adapter_for(one) as adapter:
        assert adapter._is_as_packaged()
    removal = iac.deployed(one, destroy=True)
    assert removal.applied and "stateful-delete" not in str(removal.decision.findings)
    kept, gone = dict.fromkeys(["Key", "Logs"], "forget"), ["LogsPolicy", "Trail"]
    assert iac.changes(removal.changes) == kept | dict.fromkeys(gone, "delete")
    buckets = iac.aws("s3", credentials).list_buckets()["Buckets"]
    assert sum(bucket["Name"].startswith("policykit-audited-") for bucket in buckets) == 1


def test_the_roles_of_a_compiled_stack_have_not_drifted(credentials):
    app = policykit.load(APPS["aws"], install=policykit.Install(ID))
    stack = yaml.safe_load(cloud("aws").compile(app, StackOptions()).files["aws/stack.yaml"])
    # The machine and network take moto most of its time, and have no part in drift.
    resources = {k: r for k, r in stack["Resources"].items() if r["Type"].startswith("AWS::IAM::")}
    toggles = {k: v for k, v in stack["Parameters"].items() if k.startswith("Enable")}
    conditions = {k: stack["Conditions"][k] for k in toggles}
    template = {"Parameters": toggles, "Conditions": conditions, "Resources": resources}
    iac.aws("cloudformation", credentials).create_stack(
        StackName="install",
        TemplateBody=json.dumps(template),
        Capabilities=["CAPABILITY_NAMED_IAM"],
    )
    drift = policykit.detect_drift(APPS["aws"], credentials=credentials)
    assert (drift.drifted, drift.findings, drift.install.id) == ("no", (), ID)
