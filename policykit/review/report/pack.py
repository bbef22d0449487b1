"""The files of a review pack."""

import json
import re
from pathlib import Path

from msgspec.structs import replace

from policykit._version import __version__
from policykit.checks.result import AppResult, CheckResult
from policykit.clouds.interface import Stack
from policykit.core.capabilities import Capability, Route
from policykit.output.check_data import check_data
from policykit.output.json_text import json_text
from policykit.review.report.circumstances import Circumstances
from policykit.review.report.page import report_html
from policykit.review.report.table import permission_table, table_csv, table_data

_STACK_FILE = re.compile(r"(aws|azure|gcp)(/\w[\w.-]*)+")
_OWN_RUNNER = "This leaves out the runner's own rights, which the customer sets."


def documents(result: AppResult, stack: Stack, given: Circumstances) -> dict[str, bytes]:
    """The report's documents by file name, without the stack's own files.

    The bytes depend on the arguments alone. A stack with no files says that none was written.
    """
    files = pack_files(result, stack, given.roles_only)
    return {name: text.encode() for name, text in files.items() if name not in stack.files}


def pack_files(result: AppResult, stack: Stack, roles_only: bool = False) -> dict[str, str]:
    table = permission_table(result.proofs)
    data = check_data(CheckResult((result,)))
    # The pack goes to a customer, and is the same wherever the vendor keeps the app.
    data["apps"][0]["path"] = "."
    data |= {
        "tool": {"name": "policykit", "version": __version__},
        "permissions": table_data(table),
        "stack": {"files": list(stack.files), "notes": list(stack.notes), "roles_only": roles_only},
    }
    return {
        "report.html": report_html(result, table, stack, roles_only),
        "report.json": json_text(data),
        "permissions.csv": table_csv(table),
        **stack.files,
    }


def without_runner(result: AppResult) -> AppResult:
    """With a stack of roles alone, a "no" about the runner says what it does not cover."""

    def hedged(found: Capability) -> Capability:
        reason = f"{_OWN_RUNNER} {found.reason.removeprefix(_OWN_RUNNER).lstrip()}".rstrip()
        return replace(found, reason=reason) if found.answer is Route.NO else found

    runner = {
        phase: replace(proved, capabilities={n: hedged(c) for n, c in proved.capabilities.items()})
        for phase, proved in result.runner.items()
    }
    return replace(result, proofs=replace(result.proofs, runner=runner))


def stack_files(pack: Path) -> list[Path]:
    """The stack that an earlier report in this directory says it wrote."""
    try:
        names = json.loads((pack / "report.json").read_bytes())["stack"]["files"]
        paths = [pack / name for name in names if _STACK_FILE.fullmatch(name)]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []
    return [path for path in paths if path.resolve().is_relative_to(pack.resolve())]
