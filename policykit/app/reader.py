"""Finds an app's sections and the files they refer to, and gathers what is wrong with them."""

import posixpath
import re
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from policykit.app.keys import dropped_keys
from policykit.app.masking import hide_line, mask
from policykit.app.model import Content, DroppedKey, Mention, NameKind
from policykit.app.table import Table
from policykit.app.tree import Tree, UnreadableError
from policykit.core.document import Located, Object
from policykit.core.errors import PolicykitError, Problem
from policykit.core.source import Span
from policykit.core.toml_reader import read_toml

# A path or address is one line, so a script that starts with `git clone` stays a script.
_REFERENCE = re.compile(r"(?!\./nuon)(?:\.\.?/|http|git|file).*\Z")
_REMOTE = re.compile(r"https?:|git(?:::|:|@|\+)|git(?:hub|lab)\.com/")
_CREDENTIALS = re.compile(r"(?<=//)[^/]*@|\?.*")


class Section(Struct, frozen=True):
    """A part of the config. It is `NAME.toml`, or `NAME/` with one item in each file."""

    name: str
    item: str
    """The kind of table that an item is, as `keys.toml` has it."""
    strict: bool = False
    """Whether it bears on permissions, so that a fault in it stops the load."""
    private: Callable[[Object], Iterable[Span]] | None = None
    """Finds the secret values in one of its files."""


class Reader:
    """The state of one load."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.errors: list[Problem] = []
        """What stops the load."""
        self.faults: list[Problem] = []
        """What Nuon would refuse, though the app's permissions can still be read."""
        self.unparsed: list[Problem] = []
        """Why files that do not bear on permissions were left out."""
        self.partly_read: set[NameKind] = set()
        self.missing: list[Content] = []
        self.unopened: list[Content] = []
        self.mentions: list[Mention] = []
        self.dropped: list[DroppedKey] = []

    def mention(self, kind: NameKind, name: Located[str] | None) -> None:
        if name:
            self.mentions.append(Mention(kind, name.value, name.span))

    def expect(self, table: Table, *keys: str) -> None:
        """Notes the absence of keys that Nuon requires and no answer depends on."""
        for key in keys:
            if table.get(key) is None:
                self.faults.append(Problem(f"this {table.what} has no `{key}`", table.span))

    def file(self, section: Section) -> Table | None:
        """The section's single file."""
        name = f"{section.name}.toml"
        return self.table(name, name, section) if self.has(section) else None

    def has(self, section: Section) -> bool:
        """Whether the section's single file is there. A near miss must not pass for its absence."""
        name = f"{section.name}.toml"
        if not (found := self.tree.has(name)) and (other := self.tree.in_other_case(name)):
            self._misnamed(section, other, name)
        return found

    def _misnamed(self, section: Section, name: str, right: str) -> None:
        message = f"`{name}` was not read, since the case of its name counts"
        self._give_up(section, [Problem(message, help=f"rename it to `{right}`")])

    def directory(self, section: Section, skip: str | None = None) -> list[Table]:
        """The items in the section's directory, but for those whose path starts with `skip`."""
        tables = []
        for name in self.tree.walk(section.name):
            if isinstance(name, UnreadableError):
                self._give_up(section, name.problems)
            elif name.endswith(".toml") and not (skip and name.startswith(skip)):
                tables.append(self.table(name, section.item, section))
            elif name.lower().endswith(".toml") and not name.endswith(".toml"):
                self._misnamed(section, name, f"{name.rpartition('.')[0]}.toml")
        return [table for table in tables if table]

    def items(self, section: Section, key: str) -> list[Table]:
        """The items in whichever form the app uses. In the single file they are `[[key]]`."""
        file, tables = self.file(section), self.directory(section)
        self.reject_both_forms(section, file, tables)
        return (file.tables(key, section.item.replace("_", " ")) if file else []) + tables

    def reject_both_forms(self, section: Section, file: Table | None, tables: list[Table]) -> None:
        if file and tables:
            message = f"the app has both `{section.name}.toml` and `{tables[0].span.file}`"
            file.reject(message, help=f"keep the single file or the `{section.name}/` directory")

    def table(self, name: str, kind: str, section: Section) -> Table | None:
        """A file's top level. A file with no keys counts as absent."""
        try:
            node = self._parse(name, section)
        except PolicykitError as cause:
            problems = map(hide_line, cause.problems) if section.private else cause.problems
            self._give_up(section, problems)
            return None
        self.dropped.extend(dropped_keys(node, kind))
        what = section.item.replace("_", " ") if kind == section.item else "file"
        table = Table(node, what, self.errors if section.strict else self.faults)
        return table if node.entries else None

    def _give_up(self, section: Section, problems: Iterable[Problem]) -> None:
        (self.errors if section.strict else self.unparsed).extend(problems)
        self.partly_read.update(kind for kind in NameKind if kind == section.item)

    def _parse(self, name: str, section: Section) -> Object:
        source = self.tree.read(name)
        if section.private is None:
            return read_toml(source)
        # Only the masked copy outlives this call, so no span can lead to a secret value.
        self.tree.replace(replace(source, text=""))
        node = read_toml(source)
        masked = mask(source, section.private(node))
        self.tree.replace(masked)
        return node if masked == source else read_toml(masked)

    def fetch(self, value: Located[str], *bases: str) -> Content | None:
        """What a reference names, from the first base that has it. None if it is plain text."""
        return self.file_at(value, *bases) if _REFERENCE.match(value.value) else None

    def file_at(self, value: Located[str], *bases: str) -> Content:
        if _REMOTE.match(value.value):
            address = _CREDENTIALS.sub("", value.value)
            content = Content(
                span=value.span, source=None, reference=address, unread="is remote and not fetched"
            )
            self.unopened.append(content)
            return content
        names = [self.tree.name_of(base, value.value.removeprefix("file://")) for base in bases]
        name = next(filter(self.tree.has, names), names[0]) if len(names) > 1 else names[0]
        try:
            return Content(span=value.span, source=self.tree.read(name), reference=value.value)
        except UnreadableError as cause:
            reason, missing = cause.reason, cause.missing
        except PolicykitError as cause:
            reason, missing = f"cannot be read: {cause}", False
        content = Content(span=value.span, source=None, reference=value.value, unread=reason)
        (self.missing if missing else self.unopened).append(content)
        return content

    def content(self, value: Located[str], *bases: str, keep_lines: bool = False) -> Content:
        """Text or a reference to it. `keep_lines` pads text so that its lines are the file's."""
        if content := self.fetch(value, *bases):
            return content
        line = value.span.line + value.span.text.startswith(('"""\n', "'''\n"))
        padding = "\n" * (line - 1) if keep_lines else ""
        source = replace(value.span.source, text=padding + value.value)
        return Content(span=value.span, source=source)

    def readme(self, table: Table) -> None:
        """Nothing uses the text, but Nuon refuses an app whose `readme` names a missing file."""
        if readme := table.string("readme"):
            self.fetch(readme, "")


def own_directory(table: Table) -> str:
    return posixpath.dirname(table.span.file)
