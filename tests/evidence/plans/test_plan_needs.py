import json

import pytest

from policykit.evidence.plans import plan_needs
from tests.support.outside import CORPUS, needs_corpus
from tests.support.preflight import ACCOUNT, change, plan

ROLE = {"name": "a", "path": "/", "arn": f"arn:aws:iam::{ACCOUNT}:role/a", "tags_all": {"k": "v"}}


def writes(*changes, certain=True):
    needs = plan_needs(plan(*changes)).needs
    return {need.action for need in needs if not need.is_read and need.certain == certain}


def resources(action, *changes):
    return {str(n.resource) for n in plan_needs(plan(*changes)).needs if n.action == action}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"description": "new"}, {"iam:UpdateRoleDescription"}),
        ({"assume_role_policy": "{}"}, {"iam:UpdateAssumeRolePolicy"}),
        ({"tags_all": {"k": "w"}}, {"iam:TagRole"}),
        ({"tags_all": {}}, {"iam:UntagRole"}),
        ({"force_detach_policies": True}, set()),
        ({"description": ""}, set()),
    ],
)
def test_an_update_needs_what_its_attributes_do(edit, expected):
    assert writes(change("aws_iam_role.a", ROLE | edit, before=ROLE)) == expected


def test_setting_and_clearing_an_attribute_differ():
    bounded = ROLE | {"permissions_boundary": "arn:aws:iam::aws:policy/ReadOnlyAccess"}
    cleared = ROLE | {"permissions_boundary": None}
    put, delete = "iam:PutRolePermissionsBoundary", "iam:DeleteRolePermissionsBoundary"
    assert writes(change("aws_iam_role.a", bounded, before=cleared)) == {put}
    assert writes(change("aws_iam_role.a", cleared, before=bounded)) == {delete}


def test_an_unknown_value_may_not_be_a_change():
    edit = change("aws_iam_role.a", ROLE, before=ROLE, unknown={"description": "random_id.a.hex"})
    assert writes(edit) == set()
    assert writes(edit, certain=False) == {"iam:UpdateRoleDescription"}


@pytest.mark.parametrize(
    ("kind", "values", "passed"),
    [
        ("aws_flow_log", {"iam_role_arn": ROLE["arn"]}, True),
        ("aws_scheduler_schedule", {"target": [{"role_arn": ROLE["arn"]}]}, True),
        ("aws_rds_cluster", {"iam_roles": [ROLE["arn"]]}, True),
        ("aws_eks_addon", {"pod_identity_association": [{}, {"role_arn": ROLE["arn"]}]}, True),
        ("aws_eks_access_entry", {"principal_arn": ROLE["arn"]}, False),
        ("aws_sqs_queue", {"tags": {"role": ROLE["arn"]}}, False),
        ("aws_iam_role_policy", {"role": ROLE["arn"]}, False),
    ],
)
def test_a_role_is_passed_by_any_attribute_named_for_one(kind, values, passed):
    made = change(f"{kind}.a", values)
    assert ("iam:PassRole" in writes(made)) == passed
    assert resources("iam:PassRole", made) == ({ROLE["arn"]} if passed else set())


def test_a_data_source_that_was_read_shows_the_tags_of_a_parent():
    payload = plan(change("aws_subnet.a", {"vpc_id": "vpc-1"}))
    read = {"address": "data.aws_vpc.a", "mode": "data", "type": "aws_vpc"}
    read["values"] = {"id": "vpc-1", "tags": {"Name": "main"}}
    payload["prior_state"] = {"values": {"root_module": {"resources": [read]}}}
    made = (need for need in plan_needs(payload).needs if need.action == "ec2:CreateSubnet")
    assert {"Name": "main"} in [need.resource_tags for need in made]


def test_a_replacement_deletes_the_old_name_and_creates_the_new():
    new = {"name": "b", "path": "/app/"}
    replaced = change("aws_iam_role.a", new, before=ROLE, actions=["create", "delete"])
    assert resources("iam:DeleteRole", replaced) == {ROLE["arn"]}
    assert resources("iam:CreateRole", replaced) == {"arn:aws:iam::<account-id>:role/app/b"}


@pytest.mark.parametrize(("more", "why"), [({}, "refresh"), ({"importing": {"id": "a"}}, "import")])
def test_an_unchanged_resource_is_only_read(more, why):
    same = change("aws_iam_role.a", ROLE, before=ROLE, actions=["no-op"], **more)
    needs = plan_needs(plan(same)).needs
    assert all(need.is_read and need.change == why for need in needs)
    assert "iam:GetRole" in {need.action for need in needs}


def test_a_data_source_that_planning_read():
    read = {"address": "data.aws_iam_role.a", "mode": "data", "type": "aws_iam_role"}
    module = {"child_modules": [{"resources": [read | {"values": ROLE}]}]}
    (need,) = plan_needs(plan() | {"prior_state": {"values": {"root_module": module}}}).needs
    assert (need.action, need.resource) == ("iam:GetRole", ROLE["arn"])


def test_a_restored_database_is_not_created():
    found = writes(change("aws_db_instance.a", {"identifier": "a", "snapshot_identifier": "s"}))
    assert found == {"rds:RestoreDBInstanceFromDBSnapshot"}


def test_a_reference_covers_every_instance_that_it_may_be():
    buckets = [change(f"aws_s3_bucket.b[{i}]", {"bucket": f"data-{i}"}) for i in range(2)]
    for to, expected in (("b", "data-*"), ("b[1]", "data-1")):
        policy = change("aws_s3_bucket_policy.p", {}, unknown={"bucket": f"aws_s3_bucket.{to}"})
        assert resources("s3:PutBucketPolicy", *buckets, policy) == {f"arn:aws:s3:::{expected}"}


def test_a_subnet_is_checked_on_its_vpc_too():
    found = resources("ec2:CreateSubnet", change("aws_subnet.a", {"vpc_id": "vpc-1"}))
    assert {arn.rpartition(":")[2] for arn in found} == {"subnet/*", "vpc/vpc-1"}


def test_the_region_picks_the_partition():
    bucket = change("aws_s3_bucket.a", {"bucket": "a", "region": "us-gov-west-1"})
    assert resources("s3:CreateBucket", bucket) == {"arn:aws-us-gov:s3:::a"}


def test_a_rule_whose_direction_is_unknown_is_unmapped():
    rule = change("aws_security_group_rule.a", {}, unknown={"type": "random_id.a.hex"})
    assert [each.address for each in plan_needs(plan(rule)).unmapped] == [rule["address"]]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("aws_kinesis_stream", {"kinesis:CreateStream"}),
        ("aws_rds_cluster", set()),
        ("google_compute_network", {"compute.networks.create"}),
        ("azurerm_kubernetes_cluster", {"Microsoft.ContainerService/managedClusters/write"}),
        ("azurerm_virtual_network", {"Microsoft.Network/virtualNetworks/write"}),
    ],
)
def test_the_collected_lists_are_sure_only_of_the_principal_call(kind, expected):
    assert writes(change(f"{kind}.a", {"name": "a"})) == expected
    assert plan_needs(plan(change(f"{kind}.a", {}))).unreviewed == (kind,)


def test_a_type_that_has_no_update_can_be_retagged():
    retagged = change("aws_vpc_dhcp_options.a", {"tags": {"a": "2"}}, before={"tags": {"a": "1"}})
    assert "ec2:CreateTags" in writes(retagged, certain=False)


@needs_corpus
def test_real_plans_are_mapped():
    found = [plan_needs(json.loads(p.read_text())) for p in (CORPUS / "plans").glob("*.json")]
    assert {each.type for needs in found for each in needs.unmapped} <= {"env_variable"}
    assert sum(len(needs.needs) for needs in found) > 300
