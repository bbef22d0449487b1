import json
from datetime import datetime

import pytest
from botocore.stub import Stubber

from policykit.core.errors import PolicykitError
from policykit.fleet.iac import adapter_for, cloudformation
from tests.support import iac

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


@pytest.mark.parametrize("ending", ["DETECTION_COMPLETE", "DETECTION_FAILED"])
def test_drift_is_read_from_replies_of_the_documented_shape(site, monkeypatch, ending):
    """moto has no drift detection. botocore checks these replies against the API's model."""
    monkeypatch.setattr(cloudformation, "POLL_SECONDS", 0)
    at = datetime(2030, 1, 1)

    def page(**statuses):
        common = {"StackId": "s", "ResourceType": "AWS::SNS::Topic", "Timestamp": at}
        return [
            {"LogicalResourceId": name, "StackResourceDriftStatus": status, **common}
            for name, status in statuses.items()
        ]

    with adapter_for(site("drifted", Alerts=TOPIC)) as adapter, Stubber(adapter._client) as stub:
        stack = {"StackName": "s", "CreationTime": at, "StackStatus": "CREATE_COMPLETE"}
        stub.add_response("describe_stacks", {"Stacks": [stack]})
        stub.add_response("detect_stack_drift", {"StackDriftDetectionId": "d"})
        for status in ("DETECTION_IN_PROGRESS", ending):
            reply = {"StackId": "s", "StackDriftDetectionId": "d", "Timestamp": at}
            reply["DetectionStatus"] = status
            stub.add_response("describe_stack_drift_detection_status", reply)
        first = {"StackResourceDrifts": page(A="IN_SYNC", B="MODIFIED"), "NextToken": "n"}
        for reply in (first, {"StackResourceDrifts": page(C="DELETED")}):
            stub.add_response("describe_stack_resource_drifts", reply)
        if ending == "DETECTION_COMPLETE":
            assert iac.changes(adapter.drift()) == {"B": "update", "C": "create"}
        else:
            with pytest.raises(PolicykitError, match="drift detection failed"):
                adapter.drift()
