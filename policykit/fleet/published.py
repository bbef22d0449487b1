"""The fleet's values as plain data."""

from msgspec import to_builtins

from policykit.core.published import Data, finding_data
from policykit.fleet.checking import FleetResult
from policykit.fleet.model import FleetInstall, Stack


def stack_data(stack: Stack) -> list[Data]:
    return [{**to_builtins(one.release), "layer": str(one.layer)} for one in stack]


def install_data(install: FleetInstall, stack: Stack) -> Data:
    return {**to_builtins(install), "packages": stack_data(stack)}


def summary_data(result: FleetResult) -> Data:
    counts = {"installs": len(result.installs), "statuses": result.statuses}
    return {**counts, "cases": len(result.outcomes), **to_builtins(result.summary)}


def result_data(result: FleetResult) -> Data:
    """Findings are listed once for each case, which `installs[].case` indexes."""
    numbers = {outcome: number for number, outcome in enumerate(result.outcomes)}
    installs = [
        {
            "id": one.install.id,
            "tenant": one.install.tenant,
            "environment": one.install.environment,
            "status": one.outcome.status,
            "errors": one.outcome.summary.errors,
            "warnings": one.outcome.summary.warnings,
            "undecided": one.outcome.summary.undecided,
            "packages": [str(assignment.release) for assignment in one.stack],
            "case": numbers[one.outcome],
        }
        for one in result.installs
    ]
    cases = [{"findings": list(map(finding_data, outcome.findings))} for outcome in numbers]
    return {"installs": installs, "cases": cases, "summary": summary_data(result)}
