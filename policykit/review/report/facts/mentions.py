"""Searches of the app's text. What they find is a lead for the reviewer, and never a proof."""

import re
from collections.abc import Iterator

from policykit.app.model import App, Component
from policykit.core.source import Source, Span
from policykit.review.report.writing import wording

# Only the host is kept, since a login or a path can hold a secret.
_URL = re.compile(
    r"://(?:[^\s/\"']{1,300}@)?((?:[a-z0-9-]{1,63}\.){1,12}[a-z0-9-]{1,63})(?![\w.{$@-])", re.I
)
_NOT_OUTSIDE = re.compile(
    r"(.*\.)?(local|svc|internal|localhost|example(\.\w+)?)|(127|0|10)\.[\d.]+"
)


def hosts(app: App) -> dict[str, list[Span]]:
    found: dict[str, list[Span]] = {}
    for span in _search(app, _URL):
        if not _NOT_OUTSIDE.fullmatch(host := span.text.lower()):
            found.setdefault(host, []).append(span)
    return dict(sorted(found.items()))


def cluster_administrators(app: App) -> list[Span]:
    names = "|".join(map(re.escape, wording()["hints"]["cluster_administrators"]))
    return list(_search(app, re.compile(rf"({names})(?![\w-])")))


def senders(app: App) -> Iterator[tuple[Component, str]]:
    """Components named for a product that usually sends data out, with what it does."""
    for component in app.components:
        name = f"{component.name} {component.image}".lower().replace("_", "-")
        for does, words in wording()["hints"]["senders"].items():
            if any(re.search(rf"\b{word}", name) for word in words):
                yield component, does


def _search(app: App, pattern: re.Pattern[str]) -> Iterator[Span]:
    """The pattern's first group, wherever it is not in a comment or a description."""
    for source in _deployed(app):
        for match in pattern.finditer(source.text):
            span = source.span(*match.span(1))
            before = source.text[max(source.offset(span.line), span.start - 200) : span.start]
            if not re.search(r"(^|\s)(#|//)\s|^\s*description\s*[=:]", before):
                yield span


def _deployed(app: App) -> Iterator[Source]:
    """The files that say what runs, and not those that describe or restrict it."""
    rules = [guardrail.content.source for guardrail in app.guardrails]
    others = {source.name for source in (*rules, app.settings, app.logo) if source}
    for source in app.sources:
        if source.name not in others and not source.name.endswith((".md", "metadata.toml")):
            yield source
