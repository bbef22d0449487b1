"""Proves that the roles in a stack's files are those that a report describes."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from msgspec.structs import replace

from policykit.checks.proofs import Proofs
from policykit.clouds.readback import StackReader
from policykit.clouds.registry import cloud
from policykit.core.errors import PolicykitError
from policykit.core.source import Source
from policykit.core.wording import listed


def stack_differences(proofs: Proofs, files: Mapping[str, bytes]) -> Iterator[tuple[str, str]]:
    """Each is a file's name and a predicate. The roles are read from the text, not the config."""
    app = proofs.app
    reader: StackReader = import_module(f"policykit.clouds.{app.cloud}.readback")
    yield from ((reader.FILE, fault) for fault in _faults(proofs, reader, files.get(reader.FILE)))


def _faults(proofs: Proofs, reader: StackReader, content: bytes | None) -> Iterator[str]:
    app = proofs.app
    if content is None:
        yield "is left out, so there are no roles to compare"
        return
    try:
        found = list(reader.roles(app, Source(reader.FILE, content.decode(errors="replace"))))
    except (PolicykitError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        yield "has roles in a form that policykit does not write"
        return
    described = {reader.name(role): role for role in app.roles}
    pairs = []
    for made in found:
        if (role := described.pop(made.name, None)) is None:
            yield f"creates `{made.name}`, which the report does not describe"
            continue
        if made.enabled != role.enabled:
            yield f"starts role `{role.id}` {'on' if made.enabled else 'off'}, unlike the report"
        pairs.append((role, replace(role, policies=made.policies, boundary=made.boundary)))
    yield from (f"lacks role `{role.id}`" for role in described.values())
    backend = cloud(app.cloud)
    if problems := [problem for _, read in pairs for problem in backend.vet(read)]:
        yield f"has a policy that cannot be read: {problems[0].message}"
        return
    prover = backend.prover(replace(app, roles=tuple(read for _, read in pairs)))
    for role, read in pairs:
        access = prover.compare(read, proofs.prover, role)
        for word, groups in (("more", access.gained), ("less", access.lost)):
            if groups:
                actions = listed(action for group in groups for action in group.actions)
                yield f"gives role `{role.id}` {word} than the report says: {actions}"
        if access.undecided and not (access.gained or access.lost):
            yield f"may not give role `{role.id}` what the report says: {access.undecided[0]}"
