"""A rule that runs often is translated to Python, which changes nothing but its speed."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from policykit.core.errors import PolicykitError
from policykit.core.source import Source
from policykit.engines.rego import UNDEFINED, loads, source_code
from stress import rego
from tests.engines.rego.test_language import INPUT
from tests.support.outside import CORPUS, needs_corpus
from tests.support.rego import compiled
from tests.support.translation import compare

HOT = {"xs": list(range(6000))}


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


def test_no_text_of_a_rule_reaches_the_source(monkeypatch):
    written = []
    monkeypatch.setattr(source_code, "exec", lambda *a: written.append(a[0]) or exec(*a), False)
    program = compiled('marked contains "marked" if { some marked in input.xs; input["marked"] }')
    for _ in range(2):
        assert program.evaluate("data.t.marked", HOT | {"marked": 1}) == ["marked"]
        assert program.evaluate("data.t.marked", HOT) == []
    assert written
    assert "marked" not in "".join(written)


def test_a_translated_rule_still_sees_what_with_replaces():
    program = compiled(
        "limit := 1\nbig contains x if { some x in input.xs; x > 5997 + limit }\n"
        "other := found if { found := big with data.t.limit as 0 }"
    )
    for _ in range(3):
        assert program.evaluate("data.t.big", HOT) == [5999]
        assert program.evaluate("data.t.other", HOT) == [5998, 5999]


def test_a_rule_with_more_loops_than_python_nests_keeps_its_closures():
    loops = "; ".join(f"some x{n} in [1]" for n in range(30))
    program = compiled(f"p if {{ some x in input.xs; x == 5999; {loops} }}")
    assert [program.evaluate("data.t.p", HOT) for _ in range(3)] == [True] * 3


@pytest.mark.parametrize("test", ['x.a == "b"', 'x in {"b"}', "x[_]", "every y in x { y }"])
def test_a_value_that_is_not_json_never_passes_quietly(test):
    program = compiled(f"p contains 1 if {{ some x in input.xs; {test} }}")
    for _ in range(2):
        assert program.evaluate("data.t.p", HOT) == []
    with pytest.raises(TypeError, match="tuple"):
        program.evaluate("data.t.p", {"xs": [("b",)]})
