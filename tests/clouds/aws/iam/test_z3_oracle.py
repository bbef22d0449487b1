"""The solver, the plain evaluator and z3, which is given the JSON and shares no code with them."""

from collections import Counter

from stress import aws


def test_all_three_agree_and_most_questions_are_decided_both_ways():
    counts = sum(map(aws.trial, range(400)), Counter())
    assert min(counts["prover: found"], counts["prover: proved"]) > 120
    assert min(counts["prover and z3: agree"], counts["evaluator and z3: agree"]) > 370
