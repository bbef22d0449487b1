"""A pack's verification, for a terminal and as data."""

from collections.abc import Iterator

from policykit.core.findings import Verdict
from policykit.core.published import Data, finding_data
from policykit.core.wording import counted
from policykit.output.diagnostics import findings_lines
from policykit.output.style import Style
from policykit.review.pack.verifying import Verification


def verification_data(found: Verification) -> Data:
    inputs = found.recomputed and found.recomputed.inputs
    return {
        "passed": found.passed,
        "signer": found.signer,
        "app": inputs
        and {"name": inputs.app.name, "cloud": str(inputs.app.cloud), "digest": inputs.app.digest},
        "date": inputs and str(inputs.date),
        "files": sorted(found.digests),
        "taken_on_trust": list(found.taken_on_trust),
        "findings": [finding_data(finding) for finding in found.findings],
    }


def verification_lines(found: Verification, style: Style) -> Iterator[str]:
    yield from findings_lines(found.findings, style, verbose=True)
    if built := found.recomputed:
        app = built.inputs.app
        yield style(f"{app.name} ({app.cloud}), {built.inputs.date}, {app.digest}", "bold")
        if found.signer:
            yield f"signed with key {found.signer}"
        else:
            yield style("the signer was not checked: anyone could have made this pack", "yellow")
    yield from (style(f"note: {note}") for note in found.taken_on_trust)
    yield _outcome(found, style)


def _outcome(found: Verification, style: Style) -> str:
    if any(finding.verdict is Verdict.VIOLATED for finding in found.findings):
        return f"verify {style('failed', 'red')}"
    if (built := found.recomputed) is None:
        return f"verify {style('is undecided', 'red')}: nothing was recomputed"
    roles = ", and the stack has the report's roles" if built.stack else ", with no stack"
    if found.findings:
        word = style("passed in part", "yellow") if found.passed else style("is undecided", "red")
        return f"verify {word}: the capabilities in report.json recompute{roles}"
    files = counted(len(found.digests), "file")
    return f"verify {style('passed', 'green')}: all {files} match, every answer recomputes{roles}"
