"""Compiles Rego files into policies, each with only the files that belong with it."""

import re
from collections.abc import Iterator, Sequence

from policykit.checks.rules.engines import RegoEngine
from policykit.checks.rules.queries import (
    NUON_LIBRARY,
    Form,
    form_of,
    never_queried,
    queries,
    shipped_queries,
)
from policykit.checks.rules.rego import RegoPolicy
from policykit.core.source import Source
from policykit.engines.rego import Module
from policykit.engines.rego.metadata import describe
from policykit.engines.rego.parser import parse


def shipped_policy(
    sources: Sequence[Source], engine: RegoEngine, form: Form = Form.SHIPPED
) -> RegoPolicy:
    program, tracer = engine.compile(sources)
    return RegoPolicy(program, tracer, shipped_queries(program.modules, form))


def user_policies(
    sources: Sequence[Source], engine: RegoEngine, name: str | None = None
) -> Iterator[RegoPolicy]:
    """Nuon runs each file alone, and Conftest all of `package main` together.

    Any other file is a library, and must be used: a misspelt package would otherwise pass unseen.
    """
    modules = [describe(parse(source)) for source in sources]
    libraries = [module for module in modules if form_of(module) is None]
    for library in libraries:
        if not any(_uses(other, library) for other in modules if other is not library):
            raise never_queried(library)
    alone = [[module] for module in modules if form_of(module) in (Form.NUON, Form.NUON_CHECKS)]
    together = [module for module in modules if form_of(module) is Form.CONFTEST]
    if libraries and not (alone or together):
        raise never_queried(libraries[0])
    for group in filter(None, [*alone, together]):
        if not (asked := queries(group, name)):
            raise never_queried(group[0])
        files = [module.source for module in (*group, *libraries)]
        if form_of(group[0]) is Form.NUON_CHECKS:
            files.append(NUON_LIBRARY)
        yield RegoPolicy(*engine.compile(files), asked)


def _uses(module: Module, library: Module) -> bool:
    """Leans towards yes only for a file that names the library's package or one above it."""
    path = ".".join(("data", *library.package))
    named = re.findall(r"\bdata(?:\.\w+)+", module.source.text)
    return any(f"{path}.".startswith(f"{n}.") or n.startswith(f"{path}.") for n in named)
