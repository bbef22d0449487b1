import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from policykit.app.roles import CloudName
from policykit.evidence.plans import collected, plan_needs, reviewed, tables
from tests.support.outside import lacking
from tests.support.preflight import change, plan

TWINS = {
    "aws_cloudwatch_event_rule": "Events::Rule",
    "aws_cloudwatch_log_group": "Logs::LogGroup",
    "aws_db_instance": "RDS::DBInstance",
    "aws_db_parameter_group": "RDS::DBParameterGroup",
    "aws_db_subnet_group": "RDS::DBSubnetGroup",
    "aws_dynamodb_table": "DynamoDB::Table",
    "aws_ecr_repository": "ECR::Repository",
    "aws_ecs_cluster": "ECS::Cluster",
    "aws_ecs_service": "ECS::Service",
    "aws_eks_access_entry": "EKS::AccessEntry",
    "aws_eks_addon": "EKS::Addon",
    "aws_eks_cluster": "EKS::Cluster",
    "aws_eks_node_group": "EKS::Nodegroup",
    "aws_eks_pod_identity_association": "EKS::PodIdentityAssociation",
    "aws_iam_policy": "IAM::ManagedPolicy",
    "aws_iam_role": "IAM::Role",
    "aws_instance": "EC2::Instance",
    "aws_kms_key": "KMS::Key",
    "aws_lambda_function": "Lambda::Function",
    "aws_lb": "ElasticLoadBalancingV2::LoadBalancer",
    "aws_nat_gateway": "EC2::NatGateway",
    "aws_route53_zone": "Route53::HostedZone",
    "aws_s3_bucket": "S3::Bucket",
    "aws_secretsmanager_secret": "SecretsManager::Secret",
    "aws_security_group": "EC2::SecurityGroup",
    "aws_sqs_queue": "SQS::Queue",
    "aws_vpc": "EC2::VPC",
}


@pytest.mark.parametrize("cloud", CloudName)
def test_every_call_is_in_the_catalogue(cloud):
    actions = set()
    for entry in tables.entries(cloud).values():
        texts = [entry.read, entry.create, entry.update or "", entry.delete, entry.tag, entry.untag]
        for table in (entry.set, entry.changed, entry.removed, entry.cleared, entry.instead):
            texts += table.values()
        words = " ".join(texts).replace("{type}", "Egress").split()
        actions |= {reviewed.action(cloud, entry, word) for word in words}
    assert actions
    assert {name for name in actions if collected.spelling(cloud, name) != name} == set()


def test_every_type_that_is_named_has_an_arn():
    entries = tables.entries(CloudName.AWS)
    assert all(entries[kind].resource for entry in entries.values() for kind in entry.on.values())


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("s3:HeadBucket", "s3:ListBucket"),
        ("elbv2:AddTags", "elasticloadbalancing:AddTags"),
        ("s3:*", None),
        ("TagResource", None),
    ],
)
def test_the_lists_mistakes_are_cleaned(written, meant):
    assert collected.spelling(CloudName.AWS, written) == meant


def test_cloudformation_needs_each_write_that_is_called_certain():
    """cfn-lint ships the permissions of AWS's own handlers, which are a second opinion."""
    package = find_spec("cfnlint") or lacking("cfn-lint is not installed")
    schemas = Path(package.origin).parent / "data" / "schemas"
    files = json.loads((schemas / "providers" / "us-east-1.json").read_text())
    disputed = set()
    for kind, twin in TWINS.items():
        schema = json.loads((schemas / "resources" / f"{files[f'AWS::{twin}']}.json").read_text())
        theirs = {p.lower() for each in schema["handlers"].values() for p in each["permissions"]}
        values = {"tags_all": {"a": "b"}}
        both = change(f"{kind}.a", values, before=values, actions=["delete", "create"])
        ours = {n.action for n in plan_needs(plan(both)).needs if n.certain and not n.is_read}
        assert ours
        disputed |= {(kind, action) for action in ours if action.lower() not in theirs}
    # CloudFormation cannot tag a policy.
    assert disputed == {("aws_iam_policy", "iam:TagPolicy")}
