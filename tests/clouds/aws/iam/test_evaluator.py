import json

import pytest

from policykit.clouds.aws.iam.evaluator import Decision, evaluate
from policykit.clouds.aws.iam.model import Identity
from policykit.clouds.aws.iam.parser import parse_policy
from policykit.core.json_reader import read_json
from policykit.core.requests import Request
from policykit.core.source import Source
from tests.support.iam import allow, deny, document, identity

ALLOW, EXPLICIT, IMPLICIT, UNDECIDED = Decision
QUEUE = "arn:aws:sqs:eu-west-1:111122223333:jobs"


def decide(who, action="s3:GetObject", resource="arn:aws:s3:::b/k", context=None):
    return evaluate(who, Request(action, resource, context or {})).decision


def test_every_layer_must_allow():
    bounded = identity(allow(), boundary=[allow("sqs:SendMessage", QUEUE)])
    assert decide(bounded, "sqs:SendMessage", QUEUE) is ALLOW
    assert decide(bounded, "sqs:DeleteQueue", QUEUE) is IMPLICIT
    assert decide(identity(allow("ec2:*"), boundary=[allow()])) is IMPLICIT
    assert decide(identity(allow(), boundary=[deny("iam:*")])) is IMPLICIT
    assert decide(identity(allow(), scps=[[allow()], [allow("s3:*")]])) is ALLOW
    assert decide(identity(allow(), scps=[[allow()], [allow("ec2:*")]])) is IMPLICIT
    assert decide(identity(allow(), scps=[[allow(), deny("s3:Get*")]])) is EXPLICIT


def test_a_deny_grants_nothing():
    who = identity(deny("iam:*", when={"Bool": {"aws:SecureTransport": False}}))
    assert decide(who, "iam:GetRole", context={"aws:SecureTransport": "true"}) is IMPLICIT


def test_actions_ignore_case_and_resources_do_not():
    assert decide(identity(allow("iam:*PolicyVersion")), "iam:CreatePolicyVersion") is ALLOW
    assert decide(identity(allow(), deny("S3:getobject"))) is EXPLICIT
    assert decide(identity(allow(resource="arn:aws:s3:::B/*"))) is IMPLICIT


def test_negated_lists():
    assert decide(identity(allow(NotAction="iam:*")), "future:Action") is ALLOW
    assert decide(identity(allow(NotAction="s3:*"))) is IMPLICIT
    assert decide(identity(allow(), deny(NotResource="arn:aws:s3:::b/*"))) is ALLOW
    assert decide(identity(allow(), deny(NotResource="arn:aws:s3:::c/*"))) is EXPLICIT


@pytest.mark.parametrize(
    ("pattern", "resource", "decision"),
    [
        ("arn:aws:s3:::b/[k]", "arn:aws:s3:::b/k", IMPLICIT),
        ("arn:aws:s3:::b/*", "arn:aws:s3:::b/x:y", ALLOW),
        ("arn:aws:s3:::b/*.txt", "arn:aws:s3:::b/x/y.txt", ALLOW),
        ("arn:aws:s3:::b/*.txt", "arn:aws:s3:::b/x:y.txt", UNDECIDED),
        ("arn:aws:s3:::b/*.txt", "arn:aws:s3:::b/x:y.png", IMPLICIT),
        ("arn:aws:sqs", QUEUE, ALLOW),
        ("arn:aws:sqs:us-east-1", QUEUE, IMPLICIT),
        ("arn:aws:sqs:*::jobs", QUEUE, IMPLICIT),
        ("arn:aws:logs:*:*:/glue/*", "arn:aws:logs:r:1:log-group:/glue/a", ALLOW),
        ("arn:aws:logs:*:*:log-group:b", "arn:aws:logs:r:1:log-group:a:log-group:b", IMPLICIT),
        ("arn:aws:s3:::${k}/*", "arn:aws:s3:::b*/x", ALLOW),
        ("arn:aws:s3:::${K}/*", "arn:aws:s3:::bb/x", IMPLICIT),
        ("arn:aws:s3:::${unset}*", "arn:aws:s3:::b", IMPLICIT),
        ("arn:aws:s3:::${unset, 'b'}", "arn:aws:s3:::b", ALLOW),
        ("arn:aws:s3:::${*}", "arn:aws:s3:::*", ALLOW),
        ("arn:aws:s3:::${*}", "arn:aws:s3:::b", IMPLICIT),
        ("arn:aws:s3:::<id>", "arn:aws:s3:::b", IMPLICIT),
        ("arn:aws:s3:::<id>", "arn:aws:s3:::inl" + "0" * 23, UNDECIDED),
    ],
)
def test_resources(pattern, resource, decision):
    who = identity(allow(resource=pattern))
    assert decide(who, resource=resource, context={"k": "b*"}) is decision


def test_variables_are_text_without_the_version():
    who = Identity((document({"Statement": allow(resource="${k}")}),))
    assert decide(who, resource="b", context={"k": "b"}) is IMPLICIT
    assert decide(who, resource="${k}") is ALLOW


@pytest.mark.parametrize(
    ("operator", "values", "given", "decision"),
    [
        ("StringNotEquals", "a", None, ALLOW),
        ("StringNotEquals", ["a", "b"], "b", IMPLICIT),
        ("StringNotEquals", "${unset}", "a", ALLOW),
        ("StringEqualsIgnoreCase", "É", "é", ALLOW),
        ("ForAllValues:StringEquals", "a", None, ALLOW),
        ("ForAllValues:StringEquals", "a", (), ALLOW),
        ("ForAllValues:StringEquals", "a", ("a", "b"), IMPLICIT),
        ("ForAllValues:StringNotLike", "a*", ("b", "c"), ALLOW),
        ("ForAnyValue:StringEquals", "a", ("a", "b"), ALLOW),
        ("ForAnyValue:StringNotEquals", "a", None, IMPLICIT),
        ("ForAnyValue:StringNotEquals", "a", ("a", "b"), ALLOW),
        ("ForAnyValue:StringEqualsIfExists", "a", None, UNDECIDED),
        ("ArnLike", "arn:aws:iam::*:role/a", "arn:aws:iam::1:2:role/a", IMPLICIT),
        ("StringLike", "arn:aws:iam::*:role/a", "arn:aws:iam::1:2:role/a", ALLOW),
        ("ArnLike", "*", "arn:aws:iam::1:root", ALLOW),
        ("ArnLike", "arn:aws:iam::*", "arn:aws:iam::1:root", UNDECIDED),
        ("NumericLessThan", 10, "9.5", ALLOW),
        ("DateEquals", "2020-01-01T01:00:00+01:00", "1577836800", ALLOW),
        ("IpAddress", "10.0.0.0/8", "::1", IMPLICIT),
        ("NotIpAddress", "10.0.0.0/8", None, ALLOW),
        ("BinaryEquals", "YQ==", "YQ==", ALLOW),
        ("Null", False, "", ALLOW),
        ("NumericEquals", "${other}", "1", UNDECIDED),
    ],
)
def test_conditions(operator, values, given, decision):
    who = identity(allow(when={operator: {"Key": values}}))
    assert decide(who, context={} if given is None else {"kEY": given}) is decision


def test_a_deny_on_the_principal_applies():
    teardown = {"ArnNotLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/teardown-*"}}
    who = identity(allow("s3:*"), deny("s3:DeleteBucket", when=teardown))
    for role, decision in (("maintenance", EXPLICIT), ("teardown-1", ALLOW)):
        context = {"aws:PrincipalArn": f"arn:aws:iam::111122223333:role/{role}"}
        assert decide(who, "s3:DeleteBucket", context=context) is decision


def test_an_unknown_operator_is_undecided_only_where_it_matters():
    who = identity(allow(), deny("s3:*", when={"StringEqual": {"k": "v"}}))
    result = evaluate(who, Request("s3:GetObject", "*"))
    assert result.decision is UNDECIDED
    assert "`StringEqual` is not modelled (did you mean `StringEquals`?)" in result.reason
    assert decide(who, "ec2:RunInstances") is ALLOW


def test_sources_point_at_the_parts_that_decide():
    statement = allow(["ec2:*", "s3:Get*"], ["arn:aws:s3:::a/*", "*"], {"Null": {"k": "true"}})
    policy = parse_policy(read_json(Source("p.json", json.dumps({"Statement": statement}))))
    result = evaluate(Identity((policy,), policy), Request("s3:GetObject", "arn:aws:s3:::b/k"))
    assert [(label.span.text, label.text) for label in result.sources] == [
        ('"s3:Get*"', "includes `s3:GetObject`"),
        ('"*"', "covers every resource"),
        ('"k"', "this condition holds"),
        ('"s3:Get*"', "the boundary allows it too"),
    ]


def test_an_unknown_value_is_named_and_matters_only_where_it_could():
    who = identity(allow(resource="arn:aws:s3:::B-<in>"))
    unsure = evaluate(who, Request("s3:GetObject", "arn:aws:s3:::B-x"))
    assert (unsure.decision, unsure.reason) == (UNDECIDED, "it depends on the value of `input:in`")
    assert unsure.sources[0].span is not None
    assert decide(who, resource="arn:aws:s3:::b-x") is IMPLICIT
    folding = identity(allow(when={"StringEqualsIgnoreCase": {"k": "B-<in>"}}))
    assert decide(folding, context={"k": "b-x"}) is UNDECIDED


@pytest.mark.parametrize(
    ("statement", "label"),
    [
        (allow(resource="*"), "covers every resource"),
        (allow(resource=QUEUE), "covers the resource"),
        (allow(NotResource="arn:aws:s3:::b"), "covers every other resource"),
    ],
)
def test_the_resource_says_how_it_applies(statement, label):
    written = Source("policy.json", json.dumps({"Version": "2012-10-17", "Statement": statement}))
    who = Identity((parse_policy(read_json(written)),))
    assert evaluate(who, Request("sqs:SendMessage", QUEUE)).sources[1].text == label
