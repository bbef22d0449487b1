"""The predictions against the calls that the real provider was recorded to make."""

import pytest

from benchmarks.preflight import CONFIGURATIONS, recording, score
from policykit.evidence.plans import plan_needs
from tests.support.outside import ROOT
from tests.support.preflight import aws_role, outcomes, preflight, statement


def test_the_common_calls_are_predicted_and_the_certain_ones_are_made():
    found = score("common")
    assert found.called - found.predicted == set()
    assert found.certain - found.called == set()


@pytest.mark.parametrize("name", CONFIGURATIONS)
@pytest.mark.parametrize("corrected", [False, True])
def test_the_published_figures_are_the_measured_ones(name, corrected):
    found = score(name, corrected=corrected)
    figures = (
        (found.called & found.predicted, found.called),
        (found.predicted - found.called, found.predicted),
        (found.certain - found.called, found.certain),
    )
    row = " | ".join(f"{len(part)} of {len(whole)}" for part, whole in figures)
    assert f"| {row} |" in (ROOT / "docs" / "preflight.md").read_text()


@pytest.mark.parametrize("run", ["create", "update", "destroy"])
def test_a_recorded_plan_passes_until_one_call_is_denied(tmp_path, run):
    plan = recording("common")["runs"][run]["plan"]
    needs = plan_needs(plan).needs
    services = sorted({need.action.partition(":")[0] + ":*" for need in needs})
    assert not outcomes(preflight(tmp_path, aws_role(statement("Allow", services)), plan))
    write = next(need for need in needs if need.certain and not need.is_read)
    role = aws_role(statement("Allow", services), statement("Deny", write.action))
    assert write.address in {finding["subject"] for finding in preflight(tmp_path, role, plan)}
