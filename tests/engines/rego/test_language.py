"""The language against the real OPA: written corner cases, and generated programs."""

from collections import Counter
from pathlib import Path

from stress import rego
from tests.support.rego import ILL_TYPED, REFUSED, embedded_answers

INPUT = {
    "n": 1,
    "t": True,
    "xs": [1, 2, 3],
    "o": {"a": True},
    "lists": [[1, 2], [2, 3]],
    "pairs": [0, 5],
}


def test_corner_cases_have_the_outcome_that_opa_gives(opa):
    cases = Path(__file__).with_name("language_cases.txt").read_text("utf-8").split("\n\n")[1:]
    differences = []
    for case in cases:
        text, questions = f"package t\n{case}\n", [("t", INPUT)]
        (ours,), (theirs,) = embedded_answers(text, questions), opa.answers(text, questions)
        if ours != (REFUSED if theirs == ILL_TYPED else theirs):
            differences.append((case, ours, theirs))
    assert cases
    assert differences == []


def test_generated_programs_give_the_answers_of_opa(opa):
    counts = sum((rego.programs(seed, opa) for seed in range(150)), Counter())
    assert counts["answers with a value"] > counts["answers"] / 4
