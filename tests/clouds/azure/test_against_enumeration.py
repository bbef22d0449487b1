"""The searches must agree with trying every request of a small world on the plain evaluator."""

from collections import Counter

import pytest

from stress import azure


@pytest.mark.parametrize("seed", range(16))
def test_can_always_and_compare(seed):
    assert azure.roles(seed)["comparisons that agree"] == 1


def test_conditions_of_the_whole_grammar():
    counts = sum(map(azure.conditions, range(600)), Counter())
    assert min(counts["found"], counts["proved"]) > 30
    assert counts["undecided"] < 100
