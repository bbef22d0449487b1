"""The permission table: each role's access after its boundary and denies."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from policykit.checks.proofs import Proofs
from policykit.clouds.interface import Permission
from policykit.core.published import Data
from policykit.output.spreadsheet import inert

Table: TypeAlias = Mapping[str, Sequence[Permission]]
"""Rows by role id."""

_COLUMNS = ("role", "service", "action", "level", "resource", "condition", "reason", "source")
_LEVELS = {
    "all": "Full access",
    "permissions": "Permissions",
    "write": "Write",
    "tagging": "Tagging",
    "read": "Read",
    "list": "List",
    "unknown": "Not in the catalogue",
}
"""The most powerful first."""


def level_name(level: str) -> str:
    return _LEVELS[level]


def by_level(level: str) -> int:
    return list(_LEVELS).index(level)


def permission_table(proofs: Proofs) -> Table:
    return {role.id: proofs.prover.permissions(role) for role in proofs.app.roles}


def table_data(table: Table) -> list[Data]:
    return [
        {
            "role": role,
            "service": row.service,
            "action": row.action,
            "level": row.level,
            "resource": row.resource,
            "condition": row.condition,
            "reason": row.reason,
            "source": f"{row.source.file}:{row.source.line}" if row.source else "",
        }
        for role, rows in table.items()
        for row in rows
    ]


def table_csv(table: Table) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(_COLUMNS)
    writer.writerows([inert(row[column]) for column in _COLUMNS] for row in table_data(table))
    text = stream.getvalue()
    # Without the mark, Excel reads anything but ASCII in the machine's own code page.
    return text if text.isascii() else f"\ufeff{text}"
