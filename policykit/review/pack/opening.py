"""Takes the app out of a pack, to ask about it or to compare with it."""

import json
from pathlib import Path

from policykit.core.errors import PolicykitError, error
from policykit.core.published import Data
from policykit.review.pack import directory
from policykit.review.pack.inputs import Inputs
from policykit.review.pack.names import SOURCES


def pack_inputs(pack: Path) -> Inputs:
    """They match the pack's statement. Whether that is true, and whose it is, `verify` tells."""
    statement = directory.read_statement(directory.statement_text(pack))
    inputs = directory.stated_inputs(statement)
    found = directory.contents(pack, statement.subjects)
    for name, fault in found.faults.items():
        if name.startswith(SOURCES):
            raise error(f"{pack / name} {fault} after the pack was written")
    return inputs.with_files(found.files)


def written_report(path: Path) -> Data | None:
    """The directory's `report.json`, if policykit wrote it."""
    if not (path / "report.json").is_file():
        return None
    try:
        data = json.loads(directory.read_bytes(path / "report.json"))
    except (PolicykitError, ValueError, RecursionError):
        return None
    match data:
        case {
            "tool": {"name": "policykit"},
            "apps": [{"digest": str()}],
            "stack": {"files": list()},
        }:
            return dict(data)
    return None
