"""The customer's own rules and promises, as text that travels with a pack or an approval."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from policykit.checks.packages import RulePackage, require_packages
from policykit.checks.rules.files import rule_sources
from policykit.checks.rules.selection import Rules
from policykit.core.files import read_source
from policykit.core.findings import Finding
from policykit.core.source import Source, Span
from policykit.review.pack.snapshot import unpacked

_SCRATCH = re.compile(r"^.*[\\/]policykit-\w+[\\/](?=rules[\\/])")


class Additions(Struct, frozen=True, kw_only=True):
    rules: Mapping[str, str] = field(default_factory=dict)
    """Text by a name under `rules/`."""
    promises: Mapping[str, str] = field(default_factory=dict)
    """Text by a name under `promises/`."""
    packages: tuple[str, ...] = ()
    loaded: tuple[RulePackage, ...] = ()
    """The rules of signed packages. Only the signature of what holds this vouches for them."""

    @classmethod
    def read(cls, rules: Rules, promises: Sequence[str | os.PathLike[str]]) -> "Additions":
        require_packages(rules.packages)
        rego, kyverno = rule_sources(rules.paths)
        return cls(
            rules=by_base_name("rules", [*rego, *kyverno]),
            promises=by_base_name("promises", [read_source(Path(path)) for path in promises]),
            packages=tuple(dict.fromkeys(rules.packages)),
            loaded=tuple(rules.loaded),
        )

    @property
    def promise_sources(self) -> list[Source]:
        return [Source(*file) for file in sorted(self.promises.items())]

    def over(self, reported: "Additions") -> "Additions":
        """These, and those that a vendor's report was made with.

        Rule files can be exceptions to each other, so the vendor's copies never join these.
        """
        promises = [*self.promise_sources, *reported.promise_sources]
        return Additions(
            rules=self.rules or reported.rules,
            promises=by_base_name("promises", promises),
            packages=tuple(dict.fromkeys([*self.packages, *reported.packages])),
            loaded=_joined(self.loaded, reported.loaded),
        )

    def added_to(self, given: Rules, cleanup: ExitStack) -> Rules:
        """The rule files are on disk until `cleanup` closes. See `without_scratch`."""
        given = replace(given, loaded=_joined(given.loaded, self.loaded))
        if not self.rules:
            return given
        directory = cleanup.enter_context(unpacked(self.rules))
        known = {source.text for kind in rule_sources(given.paths) for source in kind}
        paths = [directory / name for name, text in sorted(self.rules.items()) if text not in known]
        return replace(given, paths=[*given.paths, *paths])


def _joined(first: Sequence[RulePackage], more: Sequence[RulePackage]) -> tuple[RulePackage, ...]:
    return (*first, *(package for package in more if package not in first))


def by_base_name(folder: str, sources: Iterable[Source]) -> dict[str, str]:
    """A file keeps its own name, since findings carry it, and loses its place on this machine."""
    files: dict[str, str] = {}
    for source in sources:
        if source.text not in files.values():
            places = (folder if n == 1 else f"{folder}/{n}" for n in count(1))
            names = (f"{place}/{Path(source.name).name}" for place in places)
            files[next(name for name in names if name not in files)] = source.text
    return files


def without_scratch(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Names each rule file as `Additions` does, and not by where it was put to be run."""

    def span(place: Span) -> Span:
        name = _SCRATCH.sub("", place.file)
        if name == place.file:
            return place
        return replace(place, source=Source(Path(name).as_posix(), place.source.text))

    def words(text: str) -> str:
        return re.sub(r"[^\s`]+", lambda word: _SCRATCH.sub("", word[0]), text)

    return tuple(
        finding
        if finding.waivable
        else replace(
            finding,
            rule=words(finding.rule),
            message=words(finding.message),
            location=finding.location and span(finding.location),
            labels=tuple(replace(label, span=span(label.span)) for label in finding.labels),
            notes=tuple(map(words, finding.notes)),
        )
        for finding in findings
    )
