"""A rule that runs often is translated to Python, which changes nothing but its speed."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from policykit.core.errors import PolicykitError
from policykit.core.source import Source
from policykit.engines.rego import UNDEFINED, loads, source_code
from policykit.engines.rego.machine import RUNS_BEFORE_TRANSLATION
from stress import rego
from tests.engines.rego.test_language import INPUT
from tests.support.outside import CORPUS, needs_corpus
from tests.support.rego import compiled
from tests.support.translation import compare

ODD_INPUTS = [
    {"a": 1, "xs": [{"type": "a"}, {"type": "b"}, {"type": 1}], "long": "a" * 5000},
    {"a": float("inf"), "xs": [("b",)]},
]


def test_generated_programs():
    counts = sum(map(rego.translations, range(150)), Counter())
    assert counts["rules translated"] > 2 * counts["programs"]


def test_corner_cases():
    cases = Path(__file__).with_name("language_cases.txt").read_text("utf-8").split("\n\n")[1:]
    translated = 0
    for case in cases:
        with suppress(PolicykitError):
            translated += compare([Source("t.rego", f"package t\n{case}\n")], [INPUT, UNDEFINED])
    assert translated > len(cases) / 2


@needs_corpus
def test_the_cases_of_opa():
    translated = 0
    for case in map(loads, (CORPUS / "rego" / "cases.jsonl").read_text("utf-8").splitlines()):
        sources = [Source(f"{number}.rego", text) for number, text in enumerate(case["modules"])]
        translated += compare(sources, [case.get("input", UNDEFINED)], case.get("data"))
    assert translated > 900


@pytest.mark.parametrize(
    "rules",
    [
        *(
            f"p contains 1 if {{ some x in input.xs; {test} }}"
            for test in ('x.type == "b"', 'x in {"b"}', "x[_]", "x[input.no]", "every y in x { y }")
        ),
        'p if input.a in {{"a": 1}, {"b": 2}}',
        'p if endswith(input.long, "a")',
        "p := round(input.a)",
        "f(_) := 1\nf(_) := 2\np if input.missing[[x | x := f(1)]]",
        "limit := 1\nbig := input.a + limit\np := [big, x] if x := big with data.t.limit as 5",
        "limit := 1\nbig contains limit\np := [big, x] if x := big with data.t.limit as 5",
    ],
)
def test_odd_values_errors_and_replacements(rules):
    assert compare([Source("t.rego", f"package t\n{rules}\n")], ODD_INPUTS)


@pytest.fixture
def written(monkeypatch):
    """The source of each translation that is compiled."""
    texts = []
    monkeypatch.setattr(source_code, "exec", lambda *a: exec(*a) or texts.append(a[0]), False)
    return texts


def run_often(rules, document):
    program = compiled(rules)
    results = [program.evaluate("data.t.p", document) for _ in range(RUNS_BEFORE_TRANSLATION + 2)]
    assert all(result == results[0] for result in results)
    return results[0]


def test_no_text_of_a_rule_reaches_the_source(written):
    rule = 'p contains "marked" if { some marked in input.marked; input["marked"][marked] }'
    assert run_often(rule, {"marked": [0]}) == ["marked"]
    assert written
    assert "marked" not in "".join(written)


@pytest.mark.parametrize(
    "rules",
    [
        f"p contains 1 if {{ {'; '.join(f'some x{n} in input' for n in range(30))} }}",
        "p contains 1 if input[0]\n" * 300,
    ],
    ids=["deep", "long"],
)
def test_too_much_for_python_keeps_its_closures(written, rules):
    assert run_often(rules, [1]) == [1]
    assert not written


def test_no_query_waits_for_many_translations(written):
    parts = "".join(f"r{n} := {n}\n" for n in range(50))
    assert run_often(f"{parts}p := [{', '.join(f'r{n}' for n in range(50))}]", {}) == [*range(50)]
    assert 0 < len(written) < 5
