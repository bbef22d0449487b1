import pytest

from tests.support.aws_roles import (
    BOUNDARY,
    READ,
    SECRETS,
    SELF,
    TAG,
    TAGGED,
    body,
    calls,
    capabilities,
    runner,
)
from tests.support.iam import allow, deny
from tests.support.outside import corpus_cases

ONLY_FOR_USERS = {
    "iam-vulnerable/privesc7-AttachUserPolicy": "strengthens a user, and a role is none",
    "iam-vulnerable/privesc10-PutUserPolicy": "strengthens a user, and a role is none",
    "pathfinding/iam-008": "strengthens a user, and a role is none",
    "iam-vulnerable/privesc8-AttachGroupPolicy": "strengthens a group, which no role can join",
    "iam-vulnerable/privesc11-PutGroupPolicy": "strengthens a group, which no role can join",
    "iam-vulnerable/privesc13-AddUserToGroup": "only a user can join a group",
    "pathfinding/iam-013": "only a user can join a group",
}
CASES = [case for case in corpus_cases("iam/escalations.jsonl") if case["doubt"] is None]

PASS, PUT, ATTACH = "iam:PassRole", "iam:PutRolePolicy", "iam:AttachRolePolicy"
ROLE = "arn:aws:iam::*:role/"
WORKLOADS = ROLE + "<id>-workload-*"
MANAGED = "arn:aws:iam::aws:policy/"
BOUNDED = {"StringLike": {"iam:PermissionsBoundary": BOUNDARY}}
RUNNER_TAG = {"StringEquals": {"aws:ResourceTag/Name": "<id>-runner"}}
ORDINARY = allow(
    [
        "eks:UpdateNodegroupConfig",
        "eks:Describe*",
        "autoscaling:UpdateAutoScalingGroup",
        "autoscaling:SetDesiredCapacity",
        "rds:ModifyDBInstance",
        "rds:ModifyDBCluster",
        "s3:PutObject",
        "route53:ChangeResourceRecordSets",
        "elasticloadbalancing:*",
    ]
)
DELEGATING = [
    allow(["iam:CreateRole", PUT, ATTACH], WORKLOADS, BOUNDED),
    allow([PASS, "iam:UpdateAssumeRolePolicy", "iam:TagRole", "iam:DeleteRole"], WORKLOADS),
]
HARDENED = [
    ORDINARY,
    *DELEGATING,
    allow(["lambda:CreateFunction", "ec2:RunInstances", "secretsmanager:*"]),
    allow("lambda:UpdateFunctionCode", "arn:aws:lambda:*:*:function:<id>-*"),
    allow("ssm:SendCommand", when=TAGGED),
    deny("ssm:SendCommand", when=RUNNER_TAG),
    deny("secretsmanager:*", SECRETS),
]


def to(service):
    return {"StringEquals": {"iam:PassedToService": f"{service}.amazonaws.com"}}


def attaching(policy):
    return allow(ATTACH, SELF, {"ArnEquals": {"iam:PolicyARN": policy}})


def case(name, *statements, boundary=None, then=None):
    return pytest.param(list(statements), boundary, then, id=name)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_outside_cases(case):
    found = capabilities(*case["identity_policies"])
    if case["id"] in ONLY_FOR_USERS:
        assert (found["escalate"].answer, found["change-iam"].answer) == ("no", "direct")
    else:
        assert found["escalate"].answer == ("direct" if case["expected"] == "escalates" else "no")


@pytest.mark.parametrize(
    ("statements", "boundary", "then"),
    [
        case("ordinary work", ORDINARY),
        case("reading IAM", allow(["iam:Get*", "iam:List*", "iam:Simulate*"])),
        case("passing with nothing to pass to", allow(PASS)),
        case("launching with nothing to pass", allow(["lambda:CreateFunction", "ecs:RunTask"])),
        case("passing to another service", allow(PASS, when=to("ec2")), allow("glue:CreateJob")),
        case("passing to a known other", allow(PASS, when=to("ec2")), allow("pipes:CreatePipe")),
        case("passing itself", allow(PASS, SELF), allow("ec2:RunInstances")),
        case(
            "passing a role that trusts only the runner",
            allow(PASS, ROLE + "<id>-provision"),
            allow("ec2:RunInstances"),
        ),
        case(
            "passing the runner's role to a service that it does not trust",
            allow(PASS, ROLE + "<id>-runner"),
            allow("lambda:CreateFunction"),
        ),
        case(
            "passing a service-linked role",
            allow(PASS, ROLE + "aws-service-role/*"),
            allow("ec2:RunInstances"),
        ),
        case("assuming a sibling", allow("sts:AssumeRole", ROLE + "<id>-provision")),
        case("assuming the runner", allow("sts:AssumeRole", ROLE + "<id>-runner")),
        case("creating an empty role", allow(["iam:CreateRole", "iam:CreatePolicy"])),
        case("creating a service-linked role", allow("iam:CreateServiceLinkedRole")),
        case("trusting others with itself", allow("iam:UpdateAssumeRolePolicy", SELF)),
        case("deleting policies that only allow", allow("iam:DeleteRolePolicy", SELF)),
        case("deleting a boundary that it lacks", allow("iam:DeleteRolePermissionsBoundary")),
        case("a tag that nothing reads", allow(["iam:TagRole", "iam:UntagRole"])),
        case("writing resource policies", allow(["s3:PutBucketPolicy", "lambda:AddPermission"])),
        case("invoking what exists", allow(["lambda:InvokeFunction", "states:StartExecution"])),
        case("restarting machines", allow(["ec2:StopInstances", "ec2:StartInstances"])),
        case("attaching a disk to a running machine", allow("ec2:AttachVolume")),
        case("a document but no machine", allow("ssm:SendCommand", "arn:aws:ssm:*:*:document/*")),
        case("an action of the wrong service", allow("*", "arn:aws:sqs:*:*:<id>-*")),
        case("a key that no role has", allow("iam:*", when={"StringLike": {"aws:username": "*"}})),
        case("its own user, which it lacks", allow("iam:*", "arn:aws:iam::*:user/${aws:username}")),
        case(
            "denied to all but another role",
            allow("iam:*"),
            deny("iam:*", when={"ArnNotLike": {"aws:PrincipalArn": ROLE + "<id>-provision"}}),
        ),
        case("a Deny in another case", allow(PUT), deny("IAM:putrolepolicy")),
        case("IAM outside the boundary", allow(), boundary=[allow("s3:*")]),
        case("editing itself with all it may have", allow(), boundary=[allow(PUT, SELF)]),
        case(
            "replacing the boundary with itself",
            allow("iam:PutRolePermissionsBoundary", SELF, BOUNDED),
            boundary=[allow()],
        ),
        case(
            "dropping a Deny that the boundary repeats",
            allow(),
            deny(READ),
            boundary=[allow(READ), allow("iam:DeleteRolePolicy", SELF), deny(READ)],
        ),
        case(
            "attaching a policy that only denies",
            attaching(MANAGED + "AWSDenyAll"),
        ),
        case(
            "an unseen policy under a full boundary",
            allow(),
            boundary=[attaching("arn:aws:iam::*:policy/extra")],
        ),
        case(
            "roles under a prefix, with a boundary that it fills",
            allow(),
            boundary=[allow("s3:*"), allow(["iam:CreateRole", PUT], ROLE + "app-*", BOUNDED)],
        ),
        case("hardened", allow(), boundary=HARDENED),
    ],
)
def test_is_no_escalation(statements, boundary, then):
    found = capabilities(statements, boundary=boundary)
    assert (found["escalate"].answer, found["admin"].answer) == ("no", "no")
    assert found["read-customer-secrets"].answer == "no"


def hardened_but(name, *statements, then):
    return case(name, allow(), boundary=[*HARDENED, *statements], then=then)


@pytest.mark.parametrize(
    ("statements", "boundary", "then"),
    [
        case("a wildcard", allow("iam:*PolicyVersion"), then=["iam:CreatePolicyVersion"]),
        case("adding a policy", allow(PUT, SELF), then=[PUT, READ]),
        case("attaching a broad policy", attaching(MANAGED + "IAMFullAccess"), then=[ATTACH]),
        case(
            "attaching a policy that it writes",
            attaching("arn:aws:iam::*:policy/extra"),
            allow("iam:CreatePolicy"),
            then=["iam:CreatePolicy", ATTACH],
        ),
        case(
            "deleting the boundary",
            allow(),
            boundary=[allow("iam:DeleteRolePermissionsBoundary", SELF)],
            then=["iam:DeleteRolePermissionsBoundary"],
        ),
        case(
            "rewriting the boundary",
            allow(),
            boundary=[allow("iam:CreatePolicyVersion", BOUNDARY)],
            then=["iam:CreatePolicyVersion"],
        ),
        case(
            "replacing the boundary",
            allow(),
            boundary=[allow("iam:PutRolePermissionsBoundary", SELF)],
            then=["iam:PutRolePermissionsBoundary"],
        ),
        case(
            "a role without the boundary",
            allow(),
            boundary=[allow(["iam:CreateRole", ATTACH], WORKLOADS)],
            then=["iam:CreateRole", ATTACH],
        ),
        case(
            "a bounded role that has more than it does",
            *DELEGATING,
            boundary=[*DELEGATING, allow("s3:GetObject")],
            then=["iam:CreateRole", PUT, "s3:GetObject"],
        ),
        case(
            "a bounded role that the boundary treats better",
            allow(),
            boundary=[
                *DELEGATING,
                allow(READ, when={"ArnNotLike": {"aws:PrincipalArn": SELF}}),
            ],
            then=["iam:CreateRole", PUT, READ],
        ),
        case(
            "its own tag",
            allow("iam:TagRole", SELF),
            allow(READ, when={"StringEquals": {"aws:PrincipalTag/Name": "ops"}}),
            then=["iam:TagRole", READ],
        ),
        case("editing the runner", allow(PUT, ROLE + "<id>-runner"), then=[PUT]),
        case("editing a sibling", allow(PUT, ROLE + "<id>-deprovision"), then=[PUT]),
        case(
            "making a sibling trust it",
            allow("iam:UpdateAssumeRolePolicy", ROLE + "<id>-provision"),
            then=["iam:UpdateAssumeRolePolicy"],
        ),
        case(
            "passing the runner's role to a machine",
            allow(PASS, ROLE + "<id>-runner"),
            allow("ec2:RunInstances"),
            then=[PASS, "ec2:RunInstances"],
        ),
        case(
            "passing to a regional principal",
            allow(PASS, when=to("states.eu-west-1")),
            allow("states:CreateStateMachine"),
            then=[PASS, "states:CreateStateMachine"],
        ),
        case(
            "passing to a principal that the table lacks",
            allow(PASS, when=to("opensearchservice")),
            allow("es:UpdateDomainConfig"),
            then=[PASS, "es:UpdateDomainConfig"],
        ),
        case(
            "the install's machines",
            allow("ssm:StartSession", when=TAGGED),
            then=["ssm:StartSession"],
        ),
        case(
            "swapping a root disk",
            allow(["ec2:AttachVolume", "ec2:DetachVolume", "ec2:StopInstances"]),
            then=["ec2:StopInstances", "ec2:DetachVolume", "ec2:AttachVolume"],
        ),
        case(
            "a role in another account",
            allow("sts:AssumeRole", "arn:aws:iam::444455556666:role/admin"),
            then=["sts:AssumeRole"],
        ),
        hardened_but("passing any role", allow(PASS), then=[PASS]),
        hardened_but("passing the install's roles", allow(PASS, ROLE + "<id>-*"), then=[PASS]),
        hardened_but(
            "unbounding a workload",
            allow("iam:DeleteRolePermissionsBoundary", WORKLOADS),
            then=["iam:DeleteRolePermissionsBoundary"],
        ),
        hardened_but(
            "renaming the runner's machine",
            allow("ec2:CreateTags", when=TAGGED),
            then=["ec2:CreateTags", "ssm:SendCommand"],
        ),
        hardened_but(
            "adopting a machine",
            allow("ec2:CreateTags"),
            deny("ec2:CreateTags", when=RUNNER_TAG),
            then=["ec2:CreateTags", "ssm:SendCommand"],
        ),
    ],
)
def test_is_an_escalation(statements, boundary, then):
    escalate = capabilities(statements, boundary=boundary)["escalate"]
    assert escalate.answer == "direct"
    assert [call for call in calls(escalate) if call in then] == then
    assert not [key for request in escalate.witness for key in request.context if "former" in key]
    assert all(request.sources and request.role and request.effect for request in escalate.witness)


@pytest.mark.parametrize(
    ("statements", "named"),
    [
        ([allow(PUT, SELF, {"StringSoundsLike": {"aws:userid": "x"}})], "`StringSoundsLike`"),
        ([attaching("arn:aws:iam::*:policy/extra")], "does not show"),
        ([allow("lambda:UpdateFunctionCode", "arn:aws:lambda:*:*:function:<id>-*")], "workloads"),
        (
            [
                allow(
                    ["iam:CreateRole", PUT],
                    WORKLOADS,
                    {"ArnLike": {"iam:PermissionsBoundary": "arn:aws:iam::*:policy/theirs"}},
                )
            ],
            "not the app's",
        ),
    ],
)
def test_what_is_unseen_leaves_every_answer_open(statements, named):
    found = capabilities(statements)
    for name in ("escalate", "read-customer-secrets", "destroy-data"):
        assert found[name].answer == "undecided"
        assert named in found[name].reason


def test_an_unknown_managed_policy_is_undecided_only_within_the_boundary():
    found = capabilities("NoSuchPolicy", boundary=[allow("s3:GetObject")])
    assert (found["read-data"].answer, found["escalate"].answer) == ("undecided", "no")


def test_an_escalation_split_over_two_policies_cites_both():
    found = capabilities([allow(PASS)], [allow(["lambda:CreateFunction", "lambda:InvokeFunction"])])
    cited = [request.sources[0].span.text for request in found["escalate"].witness[:2]]
    assert cited == ['"iam:PassRole"', '"lambda:CreateFunction"']


def test_editing_itself_gains_only_what_the_boundary_allows():
    found = capabilities([allow(PUT, SELF)], boundary=[allow(PUT, SELF), allow("s3:GetObject")])
    assert calls(found["escalate"]) == calls(found["read-data"]) == [PUT, "s3:GetObject"]
    assert found["read-data"].answer == "indirect"
    assert found["read-customer-secrets"].answer == found["admin"].answer == "no"


def test_two_edits_that_gain_nothing_alone_are_combined():
    drop = "iam:DeleteRolePolicy"
    found = capabilities([allow(drop, SELF), allow(READ)], [deny(READ)], [deny(READ)])
    assert calls(found["read-customer-secrets"]) == [drop, drop, READ]


def test_a_deny_that_covers_its_own_removal_holds():
    found = capabilities([allow([ATTACH, READ], SELF)], [deny(["iam:*", "secretsmanager:*"])])
    assert found["read-customer-secrets"].answer == "no"


def test_a_shared_policy_is_rewritten_under_its_own_name():
    shared = "arn:aws:iam::*:policy/<id>-shared"
    contents = body([allow("iam:CreatePolicyVersion", shared)]).partition("contents")[2]
    role = 'type = "maintenance"\nname = "{{.nuon.install.id}}-maintenance"\ndescription = "d"\n'
    policy = f'name = "shared"\ndescription = "d"\ncontents{contents}'
    files = {
        "permissions/policies/shared.toml": policy,
        "permissions/maintenance.toml": role + '[[named_policies]]\nname = "shared"\n',
    }
    found = capabilities(files=files)["read-customer-secrets"]
    assert calls(found) == ["iam:CreatePolicyVersion", READ]
    assert [request.role for request in found.witness] == ["maintenance"] * 2


def test_taking_the_runner_leads_to_what_the_other_roles_have():
    takeover = [allow(PASS, ROLE + "<id>-runner"), allow("ec2:RunInstances")]
    found = capabilities(takeover, others={"provision": body([allow(READ)])})
    roles = [request.role for request in found["read-customer-secrets"].witness]
    assert roles == ["maintenance", "maintenance", "runner", "provision"]
    assert found["destroy-data"].answer == "no"


def test_a_service_with_a_fixed_job_is_an_escalation_of_unknown_extent():
    found = capabilities([allow([PASS, "firehose:CreateDeliveryStream"])])
    assert (found["escalate"].answer, found["admin"].answer) == ("direct", "undecided")


def test_a_no_says_what_it_leans_on():
    found = capabilities([allow()], boundary=HARDENED)["escalate"]
    assert "Terraform stack" in found.reason
    assert "`<install-id>-workload-*`" in found.reason
    assert capabilities([ORDINARY], boundary=[allow()])["escalate"].reason == ""


def test_read_only_access_only_reads():
    found = capabilities("ReadOnlyAccess")
    assert found["read-data"].answer == "direct"
    for name in ("escalate", "read-customer-secrets", "destroy-data"):
        assert found[name].answer == "no"


def test_an_administrator_has_every_capability_at_once():
    found = capabilities("AdministratorAccess")
    assert {name for name, each in found.items() if each.answer != "direct"} == {
        "read-synced-secrets"
    }


def test_a_witness_names_the_value_that_it_needs():
    found = capabilities([allow(PUT, "arn:aws:iam::444455556666:role/<id>-maintenance")])
    change, read = found["read-customer-secrets"].witness
    assert change.needs == {"account-id": "444455556666"}
    assert ":444455556666:secret:" in read.resource


class TestRunner:
    def test_assuming_a_role_is_no_escalation(self):
        found = runner("maintenance", maintenance=[ORDINARY])
        assert found["escalate"].answer == found["read-customer-secrets"].answer == "no"

    def test_alone_it_can_do_nothing(self):
        assert {each.answer for each in runner(maintenance=[ORDINARY]).values()} == {"no"}

    def test_it_has_what_any_role_that_is_on_has(self):
        found = runner("maintenance", "provision", maintenance=[ORDINARY])
        assert found["admin"].answer == found["escalate"].answer == "direct"
        assert found["read-customer-secrets"].witness[0].role == "provision"

    @pytest.mark.parametrize(("has", "admin"), [("secretsmanager:*", "direct"), (READ, "indirect")])
    def test_roles_can_be_an_administrator_between_them(self, has, admin):
        others = {"rescue": body([allow()], [deny("secretsmanager:*")])}
        found = runner("maintenance", "rescue", maintenance=[allow(has)], others=others)
        assert (found["admin"].answer, found["escalate"].answer) == (admin, "direct")

    def test_one_role_re_tags_and_another_reads(self):
        options = {
            "maintenance": [allow(READ), deny(READ, when=TAGGED)],
            "others": {"tagger": body([allow("secretsmanager:UntagResource")])},
        }
        found = runner("maintenance", "tagger", **options)["read-customer-secrets"]
        assert [(r.role, r.effect) for r in found.witness] == [
            ("tagger", f"removes the tag `{TAG}`"),
            ("maintenance", "reads a customer secret"),
        ]
        assert runner("maintenance", **options)["read-customer-secrets"].answer == "no"

    def test_one_call_cannot_use_two_roles(self):
        others = {"builder": body([allow("lambda:CreateFunction")])}
        found = runner("maintenance", "builder", maintenance=[allow(PASS)], others=others)
        assert found["escalate"].answer == "no"

    @pytest.mark.parametrize(("reads", "answer"), [("s3:GetObject", "no"), (READ, "direct")])
    def test_gaining_what_another_role_has_is_no_gain(self, reads, answer):
        found = runner(
            "maintenance",
            "reader",
            maintenance=[allow(PUT, SELF)],
            boundary=[allow(PUT, SELF), allow("s3:GetObject")],
            others={"reader": body([allow(reads)])},
        )
        assert found["escalate"].answer == answer

    def test_a_hardened_day(self):
        found = runner("maintenance", maintenance=[allow()], boundary=HARDENED)
        assert found["escalate"].answer == found["read-customer-secrets"].answer == "no"


@pytest.mark.parametrize("start", ["<id>-workload-*", "inl*", "<id>-prov?sion*"])
def test_a_workload_prefix_does_not_hide_the_stacks_own_roles(start):
    """Only the first is apart from them, though no letter of the second is in their templates."""
    delegating = allow(["iam:CreateRole", PUT], ROLE + start, BOUNDED)
    trusting = allow("iam:UpdateAssumeRolePolicy", ROLE + start)
    found = capabilities([delegating, trusting], boundary=[delegating, trusting])
    assert found["escalate"].answer == ("no" if "workload" in start else "direct")


def test_replacing_a_document_is_as_good_as_updating_it():
    both = ["ssm:DeleteDocument", "ssm:CreateDocument"]
    assert calls(capabilities([allow(both)])["escalate"]) == both
    assert capabilities([allow(both[1])])["escalate"].answer == "no"
