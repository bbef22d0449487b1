"""One name used for several things: OPA's answer, or a refusal that leaves the rule to OPA."""

from collections import Counter

import pytest

from policykit.core.errors import PolicykitError
from policykit.engines.rego import Unsupported
from stress import rego
from tests.support.rego import REFUSED, compiled, embedded_answers
from tests.support.rego_names import HELPERS, INPUTS

QUESTIONS = [("t/p", document) for document in INPUTS]
BLOCKS = "import future.keywords.not\n"


@pytest.mark.parametrize(
    "rules",
    [
        # `some` does not declare a name that its domain has.
        "p contains c if { some c in input.m; count([c | some c in c; c == 1]) == 0 }",
        "g(c) := [c | some c in c]\np := g([1])",
        "g(c) if { some c in c }\np := [1 | g([1])]",
        "p contains [i, [v | some i, v in input.m[i]]] if some i, _ in input.m",
        "p contains x if some x in input.m[x]",
        "p contains x if some x in {x | some x in input.a}",
        "p contains [x, [x | some x in {x | some x in input.b}]] if some x in input.a",
        'p contains object if some object in object.get(input, "a", [])',
        # A declaration hides a rule or an import in the whole body.
        "k := 1\np contains input.a[k] if every x in [0] { k := x; k == 0 }",
        "k := 1\np contains c if { c := input.a[k]; every x in [0] { some k in [0]; k == x } }",
        f"{BLOCKS}k := 1\np contains input.a[k] if not {{ k := 1; k == 0 }}",
        "k := 1\np contains c if { c := [x | x := input.a[k]]; k := 0 }",
        "import input.n as k\np contains c if { c := [x | x := input.a[k]]; some k in [0] }",
        "count(_) := 7\np := count([1]) if every x in [1] { count := x; count == 1 }",
        # But not one in a comprehension, in another branch, or after `every`.
        "k := 1\np := [input.a[k], [k | some k in [5]]]",
        "k := 1\np := 0 if { k := 5; k < 0 } else := input.a[k]",
        "k := 1\np := input.a[k] if every k in [0] { k == 0 }",
        # Close to what is refused.
        "p contains i if { some i, _ in input.m; every i in input.m[i] { i == 1 } }",
        "p contains i if { g := input.m[i]; every v in g { some i; input.b[i] == v } }",
        "p if every k in {k | input.b[k]} { k < 2 }",
        "p contains c if { input.a[i]; c := [i | input.b[i]; i := 0] }",
        "p contains x if { b := input.a; some x in q with input.b as b }",
        "p contains x if { m := input.m; some i, _ in m; some x in q with input.b as m[i] }",
        "p contains i if input.a[i] > input.a[i + 1]",
        "p := [i | input.a[i - 1] < input.a[i]]",
        "p contains (i + 1) * count(input.m[i])",
        "p contains i if input.a[i] == f(input.b[i])",
        "p contains i if { some i, _ in input.a; f(i) < input.a[i] }",
        "p contains i if { input.a[i] == x; x = 1 }",
        "p contains x if { count([1 | input.a[_] < x]) < 1; input.b[x] }",
        "p contains x if { n := x + 1; n < 2; input.b[x] }",
        "p contains x if { count(x.m) > 1; x = input }",
        'p := v if { k := "n"; some v; {k: v} = same({"n": input.n}) }',
    ],
)
def test_a_reused_name_means_what_it_does_in_opa(rules, opa):
    text = f"package t\n{rules}\n{HELPERS}"
    ours = embedded_answers(text, QUESTIONS)
    assert REFUSED not in ours
    assert ours == opa.answers(text, QUESTIONS)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("p if { input.m[x]; every v in input.m[x] { some x; input.b[x] == v } }", "confuses"),
        ("p if { every v in input.m[x] { x := v; x == 1 } }", "confuses"),
        ("p if { every x in input.m[x] { x == 1 } }", "confuses"),
        ("p if { every x in [1 | input.b[x]] { x == 1 }; input.a[x] }", "confuses"),
        ("p if every v in [1] { c := [1 | input.a[x]]; x := v; c[x] }", "confuses"),
        ("p if every x in input.b { x > 0 } with input.n as input.a[x]", "confuses"),
        ("p := [1 | every x in input.m[x] { x > 0 }] if x := 1", "confuses"),
        (f"{BLOCKS}p if not {{ not {{ q[x] }}; some x; input.a[x] }}", "confuses"),
        (
            "p contains v if { x := 0; v := [y | some y in input.n with input.n as input.m[x]] }",
            "new",
        ),
        ("p contains [y | some y, input.a[x] in input.b] if x := 0", "pattern"),
        ("p contains [y | x := 1; {x: y} := same({1: 2})] if q[x]", "pattern"),
        ("x := 1\ng({x: v}) := v\np := g({1: 2})", "pattern"),
        ("p contains input.m[y][_] if f(x) < input.a[x]", "needed here before"),
        ("p contains input.m[y][_] if input.m[x][x] < f(x)", "needed here before"),
        ('p contains input.a[y] if input.a[x] == $"{q[x]}"', "needed here before"),
        ('x := 1\np contains q[y] if some x in [$"{x}"]', "also declares that name"),
        ("p contains f(y) if { x >= q[y]; some v in input.m[x] }", "waits for"),
        ("p contains x if { n := count([1 | input.a[_] < x]); n > 0; input.b[x] }", "waits for"),
        ("p contains x if { n := count({x}); n < 2; input.b[x] }", "waits for"),
        ("p if { input.b[y]; every v in [x] { v < y }; input.a[x] }", "waits for"),
        ("p if { n := abs(x.n); n < 2; x = input }", "waits for"),
    ],
)
def test_a_variable_that_opa_mistakes_is_left_to_opa(rules, words, opa):
    with pytest.raises(Unsupported, match=words) as caught:
        compiled(f"{rules}\n{HELPERS}")
    assert "`x`" in str(caught.value)
    assert REFUSED not in opa.answers(f"package t\n{rules}\n{HELPERS}", QUESTIONS)


def test_a_variable_hides_a_function():
    with pytest.raises(PolicykitError, match="cannot be called where a variable is named `f`"):
        compiled(f"p := f(1) if f := 2\n{HELPERS}")


def test_a_comprehension_keeps_the_test_that_the_index_of_opa_loses(opa):
    text = "package t\np := [c | some k, _ in input.b; c := [input.b[k] | k != 1]]"
    question = QUESTIONS[:1]
    assert embedded_answers(text, question) == opa.answers("package t\np := [[2], []]", question)
    assert opa.answers(text, question) == opa.answers("package t\np := [[2], [1]]", question)


def test_generated_rules_give_the_answers_of_opa(opa):
    counts = sum((rego.reused_names(seed, opa) for seed in range(1500)), Counter())
    assert counts["compared"] > 200
