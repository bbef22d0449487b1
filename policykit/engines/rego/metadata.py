"""What a module says about itself: its package, its rules and their `# METADATA` blocks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from policykit.core.source import Source, Span
from policykit.engines.rego import syntax as s
from policykit.engines.rego.budget import Budget, Limits
from policykit.engines.rego.errors import BuiltinError, HaltError, error_at
from policykit.engines.rego.values import Object, Value

_TEXT_FIELDS = ("title", "description")
_LIST_FIELDS = ("authors", "organizations", "related_resources")
_FIELDS = (*_TEXT_FIELDS, "custom", "entrypoint", *_LIST_FIELDS)


class Metadata(NamedTuple):
    scope: str
    """`rule`, `document`, `package` or `subpackages`."""
    fields: Mapping[str, Value]

    @property
    def title(self) -> str | None:
        return self.fields.get("title")

    @property
    def description(self) -> str | None:
        return self.fields.get("description")

    @property
    def custom(self) -> Mapping[str, Value]:
        custom: Mapping[str, Value] = self.fields.get("custom", {})
        return custom


class Rule(NamedTuple):
    """One definition. Several may share a name."""

    name: str
    """The constant start of the head: `deny`, or `a.b` for `a.b[x]`."""
    path: s.Path
    """The package, then the name."""
    kind: s.RuleKind
    span: Span
    annotations: tuple[Metadata, ...]

    @property
    def metadata(self) -> Metadata | None:
        """The block nearest above the rule."""
        return self.annotations[-1] if self.annotations else None


class Module(NamedTuple):
    source: Source
    package: tuple[str, ...]
    span: Span
    annotations: tuple[Metadata, ...]
    rules: tuple[Rule, ...]

    @property
    def metadata(self) -> Metadata | None:
        """The block nearest above `package`."""
        return self.annotations[-1] if self.annotations else None


def describe(file: s.File) -> Module:
    blocks = list(_blocks(file))

    def above(at: int, scopes: tuple[str, str]) -> tuple[Metadata, ...]:
        found = []
        while blocks and blocks[0][0] < at:
            found.append(_read(file.source, *blocks.pop(0), scopes))
        return tuple(found)

    annotations = above(file.at, ("package", "subpackages"))
    rules = []
    for rule in file.rules:
        name = (rule.name, *s.constant_prefix(rule.keys))
        span = file.source.span(rule.at, rule.head_end)
        notes = above(rule.at, ("rule", "document"))
        rules.append(Rule(".".join(map(str, name)), (*file.package, *name), rule.kind, span, notes))
    span = file.source.span(file.at, file.at + len("package"))
    return Module(file.source, file.package, span, annotations, tuple(rules))


def _blocks(file: s.File) -> Iterator[tuple[int, str]]:
    """A block is `# METADATA` at the start of a line, and the comment lines that follow it."""
    comments = dict(file.comments)
    for at, comment in file.comments:
        if comment[1:].strip() == "METADATA" and file.source.position(at)[1] == 1:
            lines, offset = [], at + len(comment) + 1
            while offset in comments:
                lines.append(comments[offset][1:])
                offset += len(comments[offset]) + 1
            yield at, "\n".join(lines)


def _read(source: Source, at: int, text: str, scopes: tuple[str, str]) -> Metadata:
    from policykit.engines.rego.builtins.yaml_text import read_annotation

    try:
        with Budget(Limits(steps=1_000_000)):
            block = read_annotation(text)
    except (HaltError, RecursionError):
        raise error_at(source, at, "this METADATA block is too large") from None
    except BuiltinError as cause:
        raise error_at(source, at, f"this METADATA block is not valid YAML: {cause}") from None
    if not isinstance(block, dict) or not isinstance(block.get("custom") or {}, dict):
        raise error_at(source, at, "a METADATA block, and its `custom`, must be mappings")
    if not all(isinstance(block.get(name) or [], list) for name in _LIST_FIELDS):
        raise error_at(source, at, f"in METADATA, {', '.join(_LIST_FIELDS)} must be lists")
    scope = block.get(
        "scope", "document" if block.get("entrypoint") and "rule" in scopes else scopes[0]
    )
    if scope not in scopes:
        raise error_at(source, at, f"the scope here must be `{scopes[0]}` or `{scopes[1]}`")
    fields = {name: block[name] for name in _FIELDS if block.get(name)}
    return Metadata(scope, fields | {k: str(fields[k]) for k in _TEXT_FIELDS if k in fields})


def reflect(modules: Sequence[Module], module: Module, rule: Rule, function: str) -> Value:
    """The value of `rego.metadata.rule()` or `rego.metadata.chain()` inside a rule."""
    own = [note for note in reversed(rule.annotations) if note.scope == "rule"]
    if function == "rego.metadata.rule":
        return _as_value(own[0]) if own else {}
    chain = [(rule.path, note) for note in own]
    siblings = (r for m in modules for r in m.rules if r.path == rule.path)
    chain += ((r.path, n) for r in siblings for n in r.annotations if n.scope == "document")
    links = [{"path": list(path), "annotations": _as_value(note)} for path, note in chain]
    if not own:
        links.insert(0, {"path": list(rule.path)})
    packages = [
        (other.package, note)
        for other in modules
        for note in other.annotations
        if other.package
        == (module.package if note.scope == "package" else module.package[: len(other.package)])
    ]
    packages.sort(key=lambda link: (-len(link[0]), link[1].scope))
    return links + [{"path": list(path), "annotations": _as_value(note)} for path, note in packages]


def _as_value(note: Metadata) -> Object:
    value = {"scope": note.scope, **note.fields}
    if "authors" in value:
        value["authors"] = [_author(a) if isinstance(a, str) else a for a in value["authors"]]
    if links := value.get("related_resources"):
        value["related_resources"] = [{"ref": x} if isinstance(x, str) else x for x in links]
    return value


def _author(text: str) -> Object:
    name, _, email = text.partition("<")
    return {k: v for k, v in (("name", name.strip()), ("email", email.rstrip("> "))) if v}
