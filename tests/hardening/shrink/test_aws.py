import json

import pytest

from policykit.api.hardening import harden
from policykit.app.install import Install
from policykit.app.loader import load_app
from policykit.clouds.aws import catalog
from policykit.clouds.aws.stack.limits import limit_findings
from policykit.core.errors import PolicykitError
from policykit.core.template import INSTALL_ID, REGION, join
from policykit.hardening import shrink
from policykit.hardening.proposal import Options
from policykit.hardening.shrink.arn_patterns import meet
from tests.support.activity import ACCOUNT, ID, allowed, hardened, said, saved, trail, written_role
from tests.support.apps import write_app
from tests.support.cli import run_json
from tests.support.hardening import ADMINISTRATOR, allow, policy
from tests.support.outside import FIXTURES

DB = f"arn:aws:rds:eu-west-1:{ACCOUNT}:db:"
REBOOT = trail("rds:RebootDBInstance", {"dBInstanceIdentifier": f"{ID}-main-7f3a"})


def proposed(tmp_path, body, records):
    """The maintenance role's new statements, and all that is said."""
    app = load_app(write_app(tmp_path / "app", maintenance=body))
    proposal = shrink.propose(app, Options(activity=(saved(tmp_path, records),)))
    entries = (entry for edit in proposal.edits for entry in edit.add)
    return [each for entry in entries for each in entry["contents"]["Statement"]], said(proposal)


def test_an_administrator_shrinks_to_its_calls_on_the_installs_resources(tmp_path):
    records = [REBOOT, trail("ec2:DescribeVpcs"), trail("iam:CreateUser", errorCode="AccessDenied")]
    result = hardened(write_app(tmp_path / "app", maintenance=ADMINISTRATOR), records)
    assert allowed(result, "rds:RebootDBInstance", f"{DB}{ID}-main-0000")
    assert allowed(result, "ec2:DescribeVpcs")
    assert not allowed(result, "rds:RebootDBInstance", f"{DB}payroll")
    assert not allowed(result, "rds:DeleteDBInstance")
    assert not allowed(result, "iam:CreateUser")
    text = "".join(result.files.values())
    assert [word for word in (ID, ACCOUNT, "eu-west-1", "7f3a") if word in text] == []
    assert [each.reason for each in written_role(result).policies] == [
        "Seen in CloudTrail: 1 call of `ec2:DescribeVpcs`",
        "Seen in CloudTrail: 1 call of `rds:RebootDBInstance`",
    ]
    assert "no evidence of their work: `provision` and `deprovision`" in said(result)
    assert "permissions/provision.toml" not in result.files


def test_a_given_install_id_is_not_written_into_the_app(tmp_path):
    record = json.loads(json.dumps(REBOOT).replace(ID, "acme-staging"))
    app = load_app(
        write_app(tmp_path / "app", maintenance=ADMINISTRATOR), install=Install("acme-staging")
    )
    result = harden(app, activity=[saved(tmp_path, [record])])
    assert "db:{{ .nuon.install.id }}-*" in result.patch
    assert "acme-staging" not in result.patch


def test_conditions_and_denies_are_kept_and_nothing_is_added(tmp_path):
    tagged = {"StringEquals": {"aws:ResourceTag/team": "a"}}
    deny = {"Effect": "Deny", "Action": "ec2:Delete*", "Resource": "*"}
    elsewhere = {"Effect": "Allow", "Action": "sns:*", "NotResource": "arn:aws:sns:*:*:pay"}
    body = policy(allow(["ec2:*", "kms:*"], Condition=tagged), elsewhere, deny)
    calls = ["ec2:StopInstances", "ec2:DeleteVpc", "sns:DeleteTopic", "eks:ListClusters"]
    statements, notes = proposed(tmp_path, body, list(map(trail, calls)))
    assert statements == [
        allow(["ec2:StopInstances"], Condition=tagged),
        elsewhere | {"Action": ["sns:DeleteTopic"]},
        deny,
    ]
    assert "lacks `ec2:DeleteVpc` and `eks:ListClusters`" in notes
    assert "`kms:*`, never used" in notes


def test_a_need_that_the_boundary_stops_is_reported(tmp_path):
    boundary = json.dumps({"Version": "2012-10-17", "Statement": allow("ec2:*")})
    body = f"permissions_boundary = '{boundary}'\n{ADMINISTRATOR}"
    _, notes = proposed(tmp_path, body, [REBOOT, trail("ec2:DescribeVpcs")])
    assert "lacks `rds:RebootDBInstance`, which" in notes


def test_what_a_trail_cannot_show_stays_where_it_is_named(tmp_path):
    named = ["iam:PassRole", "s3:DeleteBucket", "s3:GetObject", "s3:Put*"]
    statements, _ = proposed(tmp_path, policy(allow(named)), [REBOOT])
    assert statements == [allow(["iam:PassRole"]), allow(["s3:GetObject"])]
    statements, notes = proposed(tmp_path, policy(allow(named)), [trail("s3:PutObject")])
    assert statements == [allow(["iam:PassRole"]), allow(["s3:PutObject"])]
    assert "`s3:DeleteBucket` and `s3:GetObject`, never used" in notes


def test_a_policy_that_is_all_used_or_cannot_be_read_is_left_as_written(tmp_path):
    body = policy(allow("ec2:DescribeVpcs")) + ADMINISTRATOR.replace("AdministratorAccess", "Newer")
    app = load_app(write_app(tmp_path / "app", maintenance=body))
    log = saved(tmp_path, [trail("ec2:DescribeVpcs")])
    proposal = shrink.propose(app, Options(activity=(log,)))
    assert (proposal.edits, "stays whole" in said(proposal)) == ((), True)


@pytest.mark.parametrize(
    ("had", "wanted", "both"),
    [
        ("*", "arn:aws:s3:::a*", "arn:aws:s3:::a*"),
        ("arn:aws:s3:::ab", "arn:aws:s3:::a*", "arn:aws:s3:::ab"),
        ("arn:aws:s3:::b*", "arn:aws:s3:::a*", None),
        ("arn:aws:s3:::a?", "arn:aws:s3:::a*b", "arn:aws:s3:::a?"),
        ("arn:aws:s3:::*-logs", "arn:aws:s3:::a*", "arn:aws:s3:::*-logs"),
        (join("arn:aws:s3:::", INSTALL_ID, "_*"), join("arn:aws:s3:::", INSTALL_ID, "-*"), None),
        (
            join("arn:aws:rds:", REGION, ":*:db:*"),
            join("arn:aws:rds:*:*:db:", INSTALL_ID, "*"),
            join("arn:aws:rds:", REGION, ":*:db:", INSTALL_ID, "*"),
        ),
    ],
)
def test_two_patterns_meet_within_the_first(had, wanted, both):
    assert meet(had, wanted) == both


def test_many_needs_are_packed_within_the_limits(tmp_path):
    services = ("ec2", "rds", "eks", "ecs", "iam", "kms", "logs", "sns", "ssm", "glue", "backup")
    calls = [a for s in services for a in catalog.action_names(s) if catalog.level(a) == "list"]
    result = hardened(write_app(tmp_path / "app", maintenance=ADMINISTRATOR), map(trail, calls))
    assert "attaches the rest as managed policies" in said(result)
    assert limit_findings(load_app(result.written)) == []


def test_a_plan_shrinks_maintenance_and_gives_its_reasons(tmp_path):
    app = write_app(tmp_path / "app", maintenance=ADMINISTRATOR)
    result = hardened(app, plans=[FIXTURES / "plans/aws-sound.json"])
    assert allowed(result, "s3:CreateBucket")
    assert not allowed(result, "lambda:CreateFunction")
    assert all("Terraform needs it for" in each.reason for each in written_role(result).policies)


def test_needs_that_the_new_boundary_denies_are_named(tmp_path):
    def role(name):
        change = {"actions": ["create"], "after": {"name": name, "permissions_boundary": None}}
        address = {"address": f"aws_iam_role.{name[-3:]}", "name": name[-3:]}
        return address | {"mode": "managed", "type": "aws_iam_role", "change": change}

    plan = {"format_version": "1.2", "resource_changes": [role(f"{ID}-web")]}
    result = harden(
        write_app(tmp_path / "app", maintenance=ADMINISTRATOR),
        plans=[saved(tmp_path, plan, "plan.json")],
        activity=[saved(tmp_path, [REBOOT, trail("eks:UpdateAddon")])],
    )
    assert [note.message for note in result.notes if "boundary denies" in note.message] == [
        "the new boundary denies `iam:CreateRole`, needed for `aws_iam_role.web`",
        "the new boundary denies `eks:UpdateAddon`, needed for calls in CloudTrail",
    ]


@pytest.mark.parametrize(
    ("name", "message"), [("gcp-sound.json", "`gcp`"), ("chart.yaml", "not a")]
)
def test_a_plan_that_cannot_speak_for_the_app_is_refused(tmp_path, name, message):
    with pytest.raises(PolicykitError, match=message):
        harden(write_app(tmp_path), plans=[FIXTURES / "plans" / name])


def test_the_command_names_a_bad_record_and_goes_on(tmp_path):
    broken = saved(tmp_path, f"{json.dumps(REBOOT)}\n{{oops\n")
    logs = (FIXTURES / "activity/cloudtrail.json", broken)
    done = run_json("harden", FIXTURES / "apps/ticketing", "--activity", *logs)
    assert done.status == 0
    assert f"bad record at {broken}:2 (record 2)" in str(done.json["notes"])
    assert {r["role"]: r["change"] for r in done.json["roles"]}["maintenance"] == "narrower"
