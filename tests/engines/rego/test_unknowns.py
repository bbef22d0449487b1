"""Which values unknown until apply can change a result."""

import pytest

from policykit.engines.rego import Unknown
from stress import rego
from tests.support.rego import compiled

PLAN = {
    "changes": [
        {"address": "bucket", "type": "s3", "after": {"acl": "private", "arn": Unknown("arn")}},
        {"address": "policy", "type": "iam", "after": {"name": "app", "text": Unknown("text")}},
        {"address": "server", "type": "vm", "after": {"groups": ["web", Unknown("group")]}},
    ]
}


def labels(body, helpers=""):
    program = compiled(f'deny contains "no" if {{ some r in input.changes; {body} }}\n{helpers}')
    return {dependence.label for dependence in program.unknowns("data.t.deny", PLAN)}


@pytest.mark.parametrize(
    ("body", "helpers"),
    [
        ('contains(r.after.text, "*")', ""),
        ('r.type == "iam"; not r.after.text', ""),
        ('object.get(r.after, "text", "") == "x"', ""),
        ('object.get(r, ["after", "text", "a"], 0) == 1', ""),
        ('r.type == "iam"; walk(r, [_, "x"])', ""),
        ('r.type == "iam"; contains(json.marshal(r), "x")', ""),
        ('r.type == "iam"; contains(sprintf("%v", [r]), "x")', ""),
        ('r.after == {"name": "app", "text": "x"}', ""),
        ('r.after == {"name": "app"}', ""),
        ('"text" in object.keys(r.after)', ""),
        ('r.type == "iam"; count(r.after) == 2', ""),
        ("count([s | some s in json.unmarshal(r.after.text).Statement]) > 0", ""),
        ('r.type == "iam"; every v in r.after { v == "app" }', ""),
        ('r.type == "iam"; level(r) == 2', 'level(r) := 1 if r.after.text == "x"\nelse := 2'),
        ("not fine", 'default fine := false\nfine if input.changes[1].after.text == "x"'),
        ('texts[r.address] == "x"', "texts[r.address] := r.after.text if some r in input.changes"),
        ("bad with input as r.after", 'bad if input.text == "x"'),
        ("bad with input as r.after with input.text.a as 1", "bad if input.text.b"),
    ],
)
def test_an_unknown_that_can_change_the_result_is_reported(body, helpers):
    assert labels(body, helpers) == {"text"}


@pytest.mark.parametrize(
    ("body", "helpers"),
    [
        ('r.type == "rds"; r.after.text == "x"', ""),
        ('r.after.text == "x"; r.type == "rds"', ""),
        ('not r.after.text; r.type == "rds"', ""),
        ("public(r.after)", 'public(after) if after.acl == "public"'),
        ('object.get(r.after, "acl", "") == "public"', ""),
        ('object.union(r.after, {"x": 1}).acl == "public"', ""),
        ('r.after == {"name": "other", "text": "x"}', ""),
        ('"web" in r.after.groups', ""),
        ("count(r.after.groups) > 5", ""),
        ("not is_object(r.after)", ""),
        ("count(all) != 3", "all contains r if some r in input.changes"),
        (
            'some s in set; s.type == "s3"',
            "set contains r if { some r in input.changes; r.after.text }",
        ),
        ('count({v | some v in r.after; v != "x"}) == 0; r.type == "s3"', ""),
        ('r.type == "iam"; every v in r.after { v == "x" }', ""),
        ("either(r)", 'either(r) if r.after.text == "x"\neither(r) if r.type == "iam"'),
    ],
)
def test_an_unknown_that_cannot_is_not(body, helpers):
    assert labels(body, helpers) == set()


def test_an_unknown_in_a_message_counts_only_if_its_absence_silences_the_rule():
    rule = 'deny contains sprintf("%s", [ARN]) if { some r in input.changes; r.type == "s3" }'
    fires_anyway = compiled(rule.replace("ARN", 'object.get(r.after, "arn", "?")'))
    assert fires_anyway.unknowns("data.t.deny", PLAN) == ()
    silenced = compiled(rule.replace("ARN", "r.after.arn"))
    assert [found.label for found in silenced.unknowns("data.t.deny", PLAN)] == ["arn"]


def test_each_unknown_names_the_definition_that_it_affects():
    program = compiled(
        'deny contains "a" if input.changes[_].after.groups[_] == "admin"\n'
        'deny contains "b" if false\n'
        'deny contains "c" if helper\n'
        'helper if input.changes[_].after.text == "x"'
    )
    found = program.unknowns("data.t.deny", PLAN)
    assert [(label, span.line) for label, span in found] == [("group", 2), ("text", 4)]


def test_an_unreported_unknown_never_changes_the_result_of_a_generated_program():
    assert sum(rego.unknowns(seed)["queries"] for seed in range(100)) > 800
