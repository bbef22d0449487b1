"""Code comes from a branch, so what runs can differ from what was reviewed."""

import re
from collections.abc import Iterator

from policykit.app.model import App, Repo
from policykit.core.findings import Finding, Severity
from policykit.core.wording import listed

# The config does not say whether a name is a tag, so one that ends in a full version counts as one.
_PINNED = re.compile(r"[0-9a-f]{7,64}|refs/tags/.+|(?:.*[-_/])?v?\d+\.\d+\.\d+(?:[-+][\w.]+)?")


def is_pinned(repo: Repo) -> bool:
    return bool(_PINNED.fullmatch(repo.branch))


def check(app: App) -> Iterator[Finding]:
    moving = [(name, repo) for name, repo in _repos(app) if repo and not is_pinned(repo)]
    if moving:
        branches = listed(repo.branch or "HEAD" for _, repo in moving)
        yield Finding(
            "unpinned-code",
            Severity.WARNING,
            subject="app",
            message=f"the code of {listed(name for name, _ in moving)} follows a branch "
            f"({branches}), so it can change after review",
            location=moving[0][1].span,
            help="set `branch` to a commit or a release tag",
        )


def _repos(app: App) -> Iterator[tuple[str, Repo | None]]:
    yield "sandbox", app.sandbox_repo
    yield from ((component.name, component.repo) for component in app.components)
    yield from ((action.name, step.repo) for action in app.actions for step in action.steps)
