"""What is refused when modules are loaded, and how it is said."""

import random
from contextlib import suppress

import pytest

from policykit.core.errors import PolicykitError
from policykit.core.source import Source
from policykit.engines.rego import Limits, Unsupported, builtins, compile_modules
from tests.support.rego import compiled
from tests.support.rego_programs import ProgramWriter


def refusal(rules):
    with pytest.raises(PolicykitError) as caught:
        compiled(rules)
    return caught.value


@pytest.mark.parametrize(
    ("rules", "place", "words"),
    [
        ("p if {\n\tinput.a ==\n}", "4:1", "expected a value, found `}`"),
        ("p if {\n\ttrue", "4:1", "found the end of the file"),
        ('p := "open', "2:6", "not closed"),
        ("p := 'a'", "2:6", "double quotes"),
        ('p := "\\d"', "2:6", "double the backslash"),
        ("p contains mgs if {\n\tmsg := 1\n}", "2:12", "`mgs` is unsafe"),
        ("p if {\n\tinptu.a\n}", "3:2", "did you mean `input`?"),
        ("p if not input.a[_]", "2:18", "`_` is unsafe"),
        ("p if {\n\tx := 1\n\tx := 2\n}", "4:2", "already assigned"),
        ("p if q\nq if p", "2:1", "data.t.p -> data.t.q -> data.t.p"),
        ("p := 1\np contains 2", "3:1", "both as a single value and as a set"),
        ("default p := 1\ndefault p := 2", "3:9", "more than one default"),
        ('p if startwith("a", "b")', "2:6", "did you mean `startswith`?"),
        ("f(x) := x\np := f(1, 2)", "3:6", "`f` takes 1 argument, not 2"),
        ('p := sprintf("%s", "a")', "2:20", "needs array here, not string"),
        ("deny[msg] {\n\tmsg := 1\n}", "2:11", "opa fmt --write --v0-v1"),
        ("allow = true { true }", "2:14", "this is Rego v0"),
        ('p if re_match("a", "b")', "2:6", "Rego v0 function"),
        ("import future.keyword.in", "2:8", "did you mean `future.keywords.in`?"),
        ("# METADATA\n# title: [\np := 1", "2:1", "not valid YAML"),
    ],
)
def test_an_error_points_at_its_cause(rules, place, words):
    failure = refusal(rules)
    assert str(failure).startswith(f"policy.rego:{place}: ")
    assert words in str(failure)
    assert not isinstance(failure, Unsupported)


def test_every_broken_rule_is_reported_at_once():
    assert [problem.span.line for problem in refusal("p := x\nq := 1\nr := y").problems] == [2, 4]


def test_a_rule_cannot_share_a_path_with_data():
    with pytest.raises(PolicykitError, match="conflicts with a value in the data files"):
        compiled("p := 1", {"t": {"p": 2}})


def test_a_missing_built_in_is_refused_by_name_even_if_it_would_never_run():
    failure = refusal('p if { false; rand.intn("a", 3) }')
    assert isinstance(failure, Unsupported)
    assert "`rand.intn`" in str(failure)


@pytest.mark.parametrize("name", sorted(builtins.forbidden()))
@pytest.mark.parametrize("use", ["p := NAME()", "f(x) := x\np if f(1) with f as NAME"])
def test_a_built_in_that_reaches_outside_is_not_left_to_a_real_opa(name, use):
    failure = refusal(use.replace("NAME", name))
    assert f"`{name}` is not allowed" in str(failure)
    assert not isinstance(failure, Unsupported)


def test_a_byte_order_mark_and_windows_line_ends_change_nothing():
    text = "\ufeffpackage t\r\n# METADATA\r\n# title: T\r\np if {\r\n\ttrue\r\n\ttrue\r\n}\r\n"
    program = compile_modules([Source("t.rego", text)])
    assert program.evaluate("data.t.p") is True
    assert program.modules[0].rules[0].metadata.title == "T"


def test_damaged_modules_never_crash():
    for seed in range(400):
        chance, (text, _) = random.Random(seed), ProgramWriter(seed).module(1)
        at = chance.randrange(len(text))
        insert = chance.choice(["", "", *'{}[]()|,;.:="`$_-\n', " not ", " some ", " with "])
        damaged = text[:at] + insert + text[at + chance.randrange(6) :]
        with suppress(PolicykitError):
            program = compile_modules([Source("t.rego", damaged)])
            program.evaluate("data", {"a": [1], "b": {}}, limits=Limits(steps=10_000))
            program.unknowns("data", {"a": [1], "b": {}}, limits=Limits(steps=10_000))


@pytest.mark.parametrize(
    "rule",
    [
        "p contains [x, count([1 | input.b[x]]), input.a[x]]",
        "p contains input.a[x] if every y in [7] { input.b[x] == y }",
        "p := [[[1 | input.b[x]], input.a[x]] | true]",
    ],
)
def test_a_variable_bound_in_a_head_and_in_a_nested_body_is_left_to_opa(rule):
    with pytest.raises(Unsupported, match="`x` gets a value both"):
        compiled(rule)


def test_a_nested_body_may_read_a_variable_that_the_head_has_bound():
    program = compiled("p contains [input.a[x], [y | y := input.b[x]]]")
    assert program.evaluate("data.t.p", {"a": [1, 2], "b": [3, 4]}) == [[1, [3]], [2, [4]]]
