import json
import re

import pytest

from tests.support.cli import run
from tests.support.outside import FIXTURES
from tests.support.preflight import (
    ACCOUNT,
    ID,
    aws_role,
    change,
    document,
    outcomes,
    plan,
    preflight,
    statement,
)

HAS, LACKS = set(), {("error", "violated")}
UNDECIDED, MAYBE = {("error", "undecided")}, {("warning", "undecided")}
EVERYTHING = statement("Allow", "*")
OWN = "{{ .nuon.install.id }}"
OWN_QUEUES = aws_role(statement("Allow", "sqs:*", f"arn:aws:sqs:*:*:{OWN}-*"))


def queue(name=f"{ID}-jobs", **values):
    return plan(change("aws_sqs_queue.jobs", {"name": name, **values}))


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (queue(), HAS),
        (queue("jobs"), LACKS),
        (queue(None, name_prefix=f"{ID}-"), HAS),
        (queue(None, name_prefix="jobs-"), LACKS),
        (queue(None, name_prefix="inl"), UNDECIDED),
        (plan(change("aws_sqs_queue.jobs", {}, unknown={"name": "random_id.a.hex"})), UNDECIDED),
    ],
)
def test_a_role_scoped_to_the_install(tmp_path, payload, expected):
    assert outcomes(preflight(tmp_path, OWN_QUEUES, payload, "--install-id", ID)) == expected


def test_an_install_id_from_the_plan_is_stated_and_never_beats_the_option(tmp_path):
    (note,) = preflight(tmp_path, OWN_QUEUES, queue())
    assert f"--install-id {ID}" in note["message"]
    other = ID.replace("0000", "1111")
    assert outcomes(preflight(tmp_path, OWN_QUEUES, queue(), "--install-id", other)) == LACKS


def test_two_install_ids_in_a_plan_settle_nothing(tmp_path):
    names = (f"{ID}-a", f"{ID[:-1]}1-b")
    both = plan(*(change(f"aws_sqs_queue.q{i}", {"name": n}) for i, n in enumerate(names)))
    assert outcomes(preflight(tmp_path, OWN_QUEUES, both)) == UNDECIDED


@pytest.mark.parametrize(
    ("role", "cause"),
    [
        (aws_role(statement("Allow", "s3:*")), "no policy allows it"),
        (aws_role(EVERYTHING, statement("Deny", "sqs:Create*")), "a Deny applies"),
        (aws_role(statement("Allow", "sqs:*", "arn:aws:sqs:*:*:x")), "only on other resources"),
        (
            aws_role(
                statement("Allow", "sqs:*", f"arn:aws:sqs:*:*:{OWN}-*"),
                boundary=[statement("Allow", "s3:*")],
            ),
            "the boundary does not allow it",
        ),
    ],
)
def test_it_names_the_resource_the_permission_and_the_cause(tmp_path, role, cause):
    (found,) = [f for f in preflight(tmp_path, role, queue()) if f["severity"] == "error"]
    assert found["subject"] == "aws_sqs_queue.jobs"
    assert "`sqs:CreateQueue`" in found["message"]
    assert cause in found["message"]


def test_the_message_itself_places_the_statement(tmp_path):
    role = aws_role(EVERYTHING, statement("Deny", "sqs:Create*") | {"Sid": "NoQueues"})
    (found,) = [f for f in preflight(tmp_path, role, queue()) if f["severity"] == "error"]
    file, line = re.search(r"the Deny `NoQueues` applies \((.*):(\d+)\)", found["message"]).groups()
    assert "Deny" in (tmp_path / "app" / file).read_text().splitlines()[int(line)]


@pytest.mark.parametrize(
    ("region", "expected"),
    [({"constant_value": "us-east-1"}, LACKS), ({"references": ["local.edge"]}, UNDECIDED)],
)
def test_a_provider_with_an_alias_is_not_in_the_installs_region(tmp_path, region, expected):
    here = {"StringEquals": {"aws:RequestedRegion": "eu-west-1"}}
    payload = queue()
    configuration = payload["configuration"]
    edge = {"name": "aws", "alias": "edge", "expressions": {"region": region}}
    configuration["provider_config"]["aws.edge"] = edge
    role = aws_role(statement("Allow", "sqs:*", "*", here))
    for key, outcome in (("aws.edge", expected), ("aws", HAS)):
        configuration["root_module"]["resources"][0]["provider_config_key"] = key
        assert (
            outcomes(preflight(tmp_path / key, role, payload, "--region", "eu-west-1")) == outcome
        )


@pytest.mark.parametrize(("name", "has"), [(f"{ID}-a", True), ("theirs", False)])
def test_types_outside_our_tables_are_checked_on_their_names(tmp_path, name, has):
    own = [f"arn:aws:s3:::{OWN}-*", f"arn:aws:cloudwatch:*:*:alarm:{OWN}-*"]
    role = aws_role(statement("Allow", ["s3:*", "cloudwatch:*"], own))
    payload = plan(
        change("aws_s3_bucket.a", {"bucket": name}),
        change("aws_s3_bucket_logging.a", {}, unknown={"bucket": "aws_s3_bucket.a.id"}),
        change("aws_cloudwatch_metric_alarm.a", {"alarm_name": name}),
    )
    found = preflight(tmp_path, role, payload, "--install-id", ID)
    assert len({f["subject"] for f in found if f["severity"] == "error"}) == (0 if has else 3)
    assert UNDECIDED.isdisjoint(outcomes(found))


@pytest.mark.parametrize(
    ("size", "expected"), [("t3.small", HAS), ("p5.48xlarge", LACKS), (None, UNDECIDED)]
)
def test_a_deny_on_the_size_of_a_machine(tmp_path, size, expected):
    large = {"StringLike": {"ec2:InstanceType": "p*"}}
    deny = statement("Deny", "ec2:RunInstances", "arn:aws:ec2:*:*:instance/*", large)
    payload = plan(change("aws_instance.a", {"instance_type": size}))
    assert outcomes(preflight(tmp_path, aws_role(EVERYTHING, deny), payload)) == expected


def test_a_role_held_to_its_own_account(tmp_path):
    own = {"StringEquals": {"aws:ResourceAccount": "${aws:PrincipalAccount}"}}
    role = aws_role(statement("Allow", "sqs:*", "*", own))
    assert outcomes(preflight(tmp_path, role, queue(), "--account-id", ACCOUNT)) == HAS


def test_a_service_control_policy_is_shown(tmp_path):
    elsewhere = {"StringNotEquals": {"aws:RequestedRegion": "us-east-1"}}
    (scp := tmp_path / "scp.json").write_text(
        document(EVERYTHING, statement("Deny", "sqs:*", "*", elsewhere))
    )
    role = aws_role(EVERYTHING)
    assert not outcomes(preflight(tmp_path, role, queue(region="us-east-1"), "--scp", scp))
    assert outcomes(preflight(tmp_path, role, queue(), "--scp", scp)) == LACKS
    words = ["--app", tmp_path / "app", "--role", "maintenance", "--scp", scp, "--preflight"]
    done = run("admit", tmp_path / "plan.json", *words)
    assert done.status == 1
    assert "denies `sqs:CreateQueue`" in done.out


@pytest.mark.parametrize(
    ("condition", "tags", "expected"),
    [
        ({"StringEquals": {"aws:RequestTag/install": OWN}}, {"install": ID}, HAS),
        ({"StringEquals": {"aws:RequestTag/install": OWN}}, {"install": "x"}, LACKS),
        ({"StringEquals": {"aws:RequestTag/install": OWN}}, {}, LACKS),
        ({"ForAllValues:StringEquals": {"aws:TagKeys": ["a", "b"]}}, {"a": "1"}, HAS),
        ({"ForAllValues:StringEquals": {"aws:TagKeys": ["a", "b"]}}, {"c": "1"}, LACKS),
        ({"IpAddress": {"aws:SourceIp": "192.0.2.0/24"}}, {}, UNDECIDED),
    ],
)
def test_default_tags_are_the_context_of_a_create(tmp_path, condition, tags, expected):
    rest = statement("Allow", ["sqs:Get*", "sqs:List*", "sqs:TagQueue"])
    role = aws_role(rest, statement("Allow", "sqs:CreateQueue", "*", condition))
    assert outcomes(preflight(tmp_path, role, queue(tags_all=tags), "--install-id", ID)) == expected


@pytest.mark.parametrize(("tags", "expected"), [({"install": ID}, HAS), ({"a": "b"}, LACKS)])
def test_a_delete_sees_the_tags_that_the_resource_has(tmp_path, tags, expected):
    tagged = {"StringEquals": {"ec2:ResourceTag/install": OWN}}
    role = aws_role(statement("Allow", "ec2:Describe*"), statement("Allow", "ec2:*", "*", tagged))
    before = {"arn": f"arn:aws:ec2:eu-west-1:{ACCOUNT}:vpc/vpc-1", "tags_all": tags}
    payload = plan(change("aws_vpc.main", before=before))
    assert outcomes(preflight(tmp_path, role, payload, "--install-id", ID)) == expected


@pytest.mark.parametrize(
    ("name", "service", "expected"),
    [(f"{ID}-a", "lambda", HAS), ("admin", "lambda", LACKS), (f"{ID}-a", "ec2", LACKS)],
)
def test_passing_a_role_that_the_plan_makes(tmp_path, name, service, expected):
    to = {"StringEquals": {"iam:PassedToService": f"{service}.amazonaws.com"}}
    role = aws_role(
        statement("Allow", ["lambda:*", "iam:Get*", "iam:List*", "iam:CreateRole"]),
        statement("Allow", "iam:PassRole", f"arn:aws:iam::*:role/{OWN}-*", to),
    )
    payload = plan(
        change("aws_iam_role.a", {"name": name, "path": "/"}),
        change("aws_lambda_function.a", {}, unknown={"role": "aws_iam_role.a.arn"}),
    )
    assert outcomes(preflight(tmp_path, role, payload, "--install-id", ID)) == expected


@pytest.mark.parametrize(("name", "expected"), [("limit", HAS), ("x", LACKS), (None, LACKS)])
def test_a_role_that_must_have_a_boundary(tmp_path, name, expected):
    arn = f"arn:aws:iam::{ACCOUNT}:policy/"
    bounded = {"StringEquals": {"iam:PermissionsBoundary": f"{arn}limit"}}
    reads = statement("Allow", ["iam:Get*", "iam:List*"])
    role = aws_role(
        reads, statement("Allow", ["iam:CreateRole", "iam:PutRolePolicy"], "*", bounded)
    )
    values = {"name": "a", "path": "/", "permissions_boundary": name and arn + name}
    payload = plan(
        change("aws_iam_role.a", values),
        change("aws_iam_role_policy.a", {}, unknown={"role": "aws_iam_role.a.id"}),
    )
    assert outcomes(preflight(tmp_path, role, payload)) == expected


def test_a_call_that_is_only_possible_warns(tmp_path):
    role = aws_role(EVERYTHING, statement("Deny", "iam:CreateServiceLinkedRole"))
    payload = plan(change("aws_ecs_cluster.a", {"name": "a"}))
    assert outcomes(preflight(tmp_path, role, payload)) == MAYBE


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (plan(change("aws_never_heard_of.a", {})), UNDECIDED),
        (plan(change("awscc_s3_bucket.a", {})), UNDECIDED),
        (plan(change("google_storage_bucket.a", {"name": "a"})), UNDECIDED),
        (plan(change("aws_vpc.a", {}), assume_role="arn"), UNDECIDED),
        (plan(change("random_id.a", {}), change("helm_release.a", {})), HAS),
    ],
)
def test_what_is_unknown_is_undecided_even_for_an_administrator(tmp_path, payload, expected):
    assert outcomes(preflight(tmp_path, aws_role(EVERYTHING), payload)) == expected


@pytest.mark.parametrize(("allowed", "expected"), [("s3:*", LACKS | MAYBE), ("rds:Create*", MAYBE)])
def test_guesses_deny_only_if_the_role_has_none_of_them(tmp_path, allowed, expected):
    payload = plan(change("aws_rds_cluster.a", {}))
    assert outcomes(preflight(tmp_path, aws_role(statement("Allow", allowed)), payload)) == expected


def test_like_resources_share_a_finding(tmp_path):
    queues = (change(f"aws_sqs_queue.q[{i}]", {"name": f"q{i}"}) for i in range(40))
    found = preflight(tmp_path, OWN_QUEUES, plan(*queues), "--install-id", ID)
    (error,) = [finding for finding in found if finding["severity"] == "error"]
    assert "and 37 more need" in error["message"]


def test_a_sensitive_name_is_not_shown(tmp_path):
    hidden = change("aws_sqs_queue.a", {"name": "hush-hush"}, after_sensitive={"name": True})
    found = preflight(tmp_path, aws_role(statement("Allow", "s3:*")), plan(hidden))
    assert outcomes(found) == LACKS
    assert "hush-hush" not in json.dumps(found)


def test_other_jobs_say_that_they_were_not_preflighted(tmp_path):
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    (note,) = preflight(tmp_path, aws_role(EVERYTHING), manifest)
    assert note["rule"] == "preflight-limit"


@pytest.mark.parametrize(
    ("granted", "project", "expected"),
    [
        ("roles/storage.admin", "mine-1", HAS),
        ("roles/storage.objectViewer", "mine-1", LACKS),
        ("roles/storage.admin", "theirs", UNDECIDED),
    ],
)
def test_gcp(tmp_path, granted, project, expected):
    role = f'[[policies]]\nname = "own"\ngcp_predefined_role = "{granted}"\n'
    payload = plan(change("google_storage_bucket.a", {"name": "a", "project": project}))
    found = preflight(tmp_path, role, payload, "--account-id", "mine-1", cloud="gcp")
    assert outcomes(found) == expected


@pytest.mark.parametrize(
    ("kind", "expected"), [("azurerm_virtual_network", HAS), ("azurerm_role_assignment", LACKS)]
)
def test_azure(tmp_path, kind, expected):
    role = '[[policies]]\nname = "own"\nazure_built_in_roles = ["Contributor"]\n'
    payload = plan(change(f"{kind}.a", {"name": "a", "resource_group_name": f"{ID}-rg"}))
    assert outcomes(preflight(tmp_path, role, payload, cloud="azure")) == expected


def test_an_azure_role_does_not_reach_another_resource_group(tmp_path):
    role = '[[policies]]\nname = "own"\nazure_built_in_roles = ["Contributor"]\n'
    payload = plan(change("azurerm_virtual_network.a", {"resource_group_name": "shared"}))
    assert outcomes(preflight(tmp_path, role, payload, cloud="azure")) >= LACKS


@pytest.mark.parametrize("name", ["aws-sound", "aws-careless", "aws-teardown"])
def test_an_administrator_can_apply_real_plans(tmp_path, name):
    payload = json.loads((FIXTURES / "plans" / f"{name}.json").read_text())
    assert not outcomes(preflight(tmp_path, aws_role(EVERYTHING), payload))
