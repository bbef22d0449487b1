from collections import Counter

from policykit.clouds.aws import catalog
from policykit.clouds.aws.iam.actions import Partition
from policykit.clouds.aws.iam.comparison import compare
from policykit.clouds.aws.iam.evaluator import Decision, evaluate
from policykit.clouds.interface import Comparison
from policykit.core.automata import Budget
from stress import aws_changes
from tests.support.iam import allow, deny, identity


def rows(changes):
    return {(change.service, change.level): change.actions for change in changes}


def test_rewording_changes_nothing():
    tagged = {"StringEquals": {"aws:ResourceTag/id": "<id>"}}
    old = identity(allow(["s3:Get*", "s3:GetObject"], ["arn:aws:s3:::<in>/*", "<in>"], tagged))
    new = identity(
        {**allow("S3:get*", "<in>", tagged), "Sid": "Renamed"},
        allow("s3:Get*", "arn:aws:s3:::<in>/*", {"StringLike": {"AWS:resourcetag/ID": "<id>"}}),
    )
    assert compare(old, new) == Comparison()


def test_gains_and_losses_by_service_and_level():
    old = identity(allow(["sqs:SendMessage", "sqs:ListQueues", "kms:Decrypt"]))
    new = identity(allow(["sqs:SendMessage", "sqs:List*", "sqs:TagQueue", "sqs:Typo"]))

    comparison = compare(old, new)

    assert rows(comparison.lost) == {("kms", "write"): ("kms:Decrypt",)}
    gained = rows(comparison.gained)
    assert gained.pop(("sqs", "unknown")) == ("sqs:List*", "sqs:Typo")
    assert gained["sqs", "tagging"] == ("sqs:TagQueue",)
    listed = {name for names in gained.values() for name in names}
    assert listed == {*catalog.expand("sqs:List*"), "sqs:TagQueue"} - {"sqs:ListQueues"}
    for change in comparison.gained:
        assert evaluate(new, change.example).decision is Decision.ALLOW
        assert evaluate(old, change.example).decision.denied
        assert change.example.action in change.example.sources[0].text


def test_a_boundary_hides_a_gain():
    boundary = [allow("sqs:*")]
    old, new = (identity(allow(actions), boundary=boundary) for actions in ("sqs:*", "*"))
    assert compare(old, new) == Comparison()


def test_well_typed_leaves_out_actions_that_cannot_take_the_resource():
    actions = ["s3:GetObject", "s3:ListBucket", "s3:ListAllMyBuckets"]
    old = identity(allow(actions, "arn:aws:s3:::<id>"))
    new = identity(allow(actions, ["arn:aws:s3:::<id>", "arn:aws:s3:::<id>/*"]))
    (change,) = compare(old, new, well_typed=True).gained
    assert change.actions == ("s3:GetObject",)
    assert change.example.resource.endswith("/example")
    assert sum(len(change.actions) for change in compare(old, new).gained) == 3


def test_fixed_keys_hold_on_both_sides():
    old = identity(allow("sqs:SendMessage", when={"Null": {"aws:username": "true"}}))
    new = identity(allow("sqs:SendMessage"))
    assert compare(old, new).gained
    assert compare(old, new, fixed={"aws:username": None}) == Comparison()


def test_an_unmodelled_change_is_undecided():
    old = identity(allow("sqs:*"), deny("sqs:SendMessage", when={"Odd": {"k": "v"}}))
    for well_typed in (False, True):
        comparison = compare(old, identity(allow("sqs:*")), well_typed=well_typed)
        assert comparison == Comparison(undecided=("the condition operator `Odd` is not modelled",))


def test_a_spent_budget_is_never_equality():
    old, new = (identity(allow("s3:*", f"arn:aws:s3:::{name}")) for name in ("a*", "a**"))
    assert compare(old, new) == Comparison()
    assert "budget" in compare(old, new, budget=5).undecided[0]


def test_the_partition_puts_each_action_with_its_statements():
    who = identity(allow("sqs:*Queue*"), deny("sqs:Delete*"))
    granting, denying = who.policies[0].statements
    owners = dict(Partition([who], Budget(10_000)).members("sqs"))
    assert owners.keys() == set(catalog.action_names("sqs"))
    live = {name: [named.statement for named in group.live[0][0]] for name, group in owners.items()}
    assert live["sqs:DeleteQueue"] == [granting, denying]
    assert live["sqs:ListQueues"] == [granting]
    assert live["sqs:SendMessage"] == []


def test_completing_an_arn_changes_nothing():
    old, new = (identity(allow("ec2:*", arn)) for arn in ("arn:aws:ec2:*", "arn:aws:ec2:*:*:*"))
    assert compare(old, new) == Comparison()


def test_looking_for_realistic_examples_cannot_spend_the_budget():
    old = identity(allow("ec2:*", "arn:aws:ec2:*:*:*/<id>*"))
    comparison = compare(old, identity(allow("ec2:*")), budget=5_000)
    assert not comparison.undecided
    assert {change.level for change in comparison.gained} >= {"list", "write", "tagging"}


def test_an_example_names_a_resource_of_its_action_unless_none_is_allowed():
    def example(action, resource):
        (change,) = compare(
            identity(allow("kms:*")), identity(allow("kms:*"), allow(action, resource))
        ).gained
        return change.example.resource

    assert example("sqs:SendMessage", "*") == "arn:aws:sqs:us-east-1:111122223333:example"
    assert example("logs:PutRetentionPolicy", "*").endswith(":111122223333:log-group:example")
    assert example("sqs:ListQueues", "*") == "*"
    assert example("sqs:SendMessage", "arn:aws:sqs:*:*:jobs").endswith(":jobs")
    assert example("sqs:SendMessage", "arn:aws:s3:::b") == "arn:aws:s3:::b"


def test_generated_changes_are_listed_and_their_examples_hold():
    counts = sum(map(aws_changes.trial, range(12)), Counter())
    assert min(counts["examples replayed"], counts["changed requests that are listed"]) > 2
