"""Turns a proposal into the new text of the app's files.

A JSON file that the vendor wrote is never changed, since other roles or apps may use it. New
documents get files of their own.
"""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from policykit.app.model import App
from policykit.app.names import unused_name
from policykit.app.roles import AwsPolicy, Role
from policykit.app.table import Table
from policykit.clouds.portable.nuon_templates import as_template
from policykit.core.source import Source
from policykit.hardening.proposal import Json, Proposal, RoleEdit
from policykit.hardening.role_text import RoleText, Splice, spliced

DIRECTORY = "hardened"


def edited_files(app: App, proposal: Proposal) -> dict[str, str]:
    """The text of each file that is new or may have changed, by its path from the app directory."""
    editor = _Editor(app, proposal)
    splices: dict[Source, list[Splice]] = {}
    for edit in proposal.edits:
        splices.setdefault(edit.role.span.source, []).extend(editor.splices(edit))
    return {
        source.name: spliced(source.text, changes).rstrip("\n") + "\n"
        for source, changes in splices.items()
        if changes
    } | editor.files


class _Editor:
    def __init__(self, app: App, proposal: Proposal) -> None:
        self._app = app
        self._base = "permissions/" if os.path.lexists(app.path / "permissions") else ""
        self.files = dict(proposal.files)

    def splices(self, edit: RoleEdit) -> Iterator[Splice]:
        role, text = edit.role, RoleText(edit.role.span)
        if edit.boundary:
            yield text.set("permissions_boundary", self._document(edit, "boundary", edit.boundary))
        if edit.never:
            yield text.set("never", [*(never.value for never in role.never), *edit.never])
        gone = {
            key: [entry for entry in text.entries(key) if _is_removed(entry, key, edit)]
            for key in ("policies", "named_policies", "grants")
        }
        added = [self._entry(edit, entry) for entry in edit.add]
        # Nuon rejects a role without a policy, so one that grants nothing has an empty one.
        if not added and all(len(gone[key]) == len(text.entries(key)) for key in gone):
            added = [{"name": f"{role.id}-nothing"}]
        if added and role.cloud is None:
            yield text.set("cloud_platform", self._app.cloud)
        if added:
            yield text.add("policies", added, gone["policies"])
        yield from (text.remove(entry) for entries in gone.values() for entry in entries)

    def _entry(self, edit: RoleEdit, entry: Json) -> dict[str, Any]:
        name = str(entry.get("name", "policy")).removeprefix(f"{edit.role.id}-")
        return {
            key: self._document(edit, name, value) if key == "contents" else self._written(value)
            for key, value in entry.items()
        }

    def _written(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(self._written, value))
        return as_template(value, self._app.cloud)

    def _document(self, edit: RoleEdit, name: str, document: Json) -> str:
        """Writes it, and returns the reference to it."""
        stem = re.sub(r"[^a-z0-9]+", "-", f"{edit.role.id}-{name}".lower())[:100]
        there = (self._app.path / self._base / DIRECTORY).glob("*.json")
        others = {f"{self._base}{DIRECTORY}/{path.name}" for path in there}
        others = others.union(source.name for source in self._app.sources) - self._freed(edit)
        taken = {each.removesuffix(".json").lower() for each in (*others, *self.files)}
        file = unused_name(f"{self._base}{DIRECTORY}/{stem}", taken) + ".json"
        data = as_template(dict(document), self._app.cloud)
        self.files[file] = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
        return f"./{file.removeprefix(self._base)}"

    def _freed(self, edit: RoleEdit) -> set[str]:
        """The files that nothing in the app refers to once the edit is made."""
        role = edit.role
        freed = {p.document.span.file for p in edit.remove if isinstance(p, AwsPolicy)}
        freed |= {role.boundary.value.span.file} if role.boundary and edit.boundary else set()
        uses = [file for other in self._app.roles for file in _documents(other)]
        return {file for file in freed if uses.count(file) == 1}


def _documents(role: Role) -> Iterator[str]:
    yield from (p.document.span.file for p in role.policies if isinstance(p, AwsPolicy))
    if role.boundary:
        yield role.boundary.value.span.file


def _is_removed(entry: Table, key: str, edit: RoleEdit) -> bool:
    if key != "named_policies":
        return any(item.span == entry.span for item in edit.remove)
    # A named policy's place is its definition, whose name the role repeats unrendered.
    shared = (item for item in edit.remove if isinstance(item, AwsPolicy) and item.shared)
    return any(tomllib.loads(f"name = {p.span.text}")["name"] == entry.text("name") for p in shared)
