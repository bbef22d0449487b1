"""The prover against enumeration, on random conditions."""

from collections import Counter

from stress import gcp


def test_a_no_has_no_counterexample_and_most_searches_are_decided():
    counts = sum(map(gcp.trial, range(450)), Counter())
    assert min(counts["yes"], counts["no"]) > 100
    assert counts["undecided"] < 50
