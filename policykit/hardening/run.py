"""Applies each strategy to a draft of the app, and keeps only the edits that are proved."""

from collections.abc import Container, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import CloudName
from policykit.checks.proofs import Proofs, prove_roles
from policykit.clouds.native import native
from policykit.clouds.registry import cloud
from policykit.core.capabilities import Route
from policykit.core.errors import PolicykitError, did_you_mean, error
from policykit.core.files import write_files
from policykit.core.wording import listed
from policykit.hardening.editor import edited_files
from policykit.hardening.proposal import Note, Options, Proposal, RoleEdit, Strategy, merged
from policykit.hardening.remaining import remaining
from policykit.hardening.result import Hardening
from policykit.hardening.saving import Load, draft
from policykit.review.diff.model import Diff, RoleDiff
from policykit.review.diff.roles import role_diffs

_STRATEGIES: Mapping[CloudName, tuple[str, ...]] = {
    CloudName.AWS: ("aws.strategy", "aws.dead_grants"),
    CloudName.AZURE: ("azure",),
    CloudName.GCP: (),
}
"""The modules that need no evidence, in order. The `propose` of each is a `Strategy`."""


def harden_app(app: App, options: Options, load: Load) -> Hardening:
    """`app` is loaded for every install, as `load` does it. Nothing is written."""
    _check(app, options)
    strategies = _strategies(app, options)
    was = _proved(app)
    refused: dict[str | None, Note] = {}
    while True:
        edited, files, proposal = _drafted(app, options, strategies, refused, load)
        now = _proved(edited) if files else was
        roles = tuple(role_diffs(was, now))
        faults = {note.role: note for note in _faults(now, roles, proposal.edits)}
        if not faults:
            break
        if faults.keys() <= refused.keys():
            raise error(f"the edits could not be proved: {next(iter(faults.values())).message}")
        refused |= faults
    return Hardening(
        app=app,
        files=files,
        diff=Diff(roles),
        lost=proposal.lost,
        notes=(*proposal.notes, *_unused(app, edited)),
        unfixed=(*proposal.unfixed, *remaining(now)),
        suggestions=proposal.suggestions,
        failed=(*proposal.failed, *refused.values()),
    )


def _strategies(app: App, options: Options) -> list[Strategy]:
    """Shrinking comes first. Where it is the only way, it says what evidence it needs."""
    names = _STRATEGIES[app.cloud]
    if options.plans or options.activity or not names:
        names = ("shrink", *names)
    return [import_module(f"policykit.hardening.{name}").propose for name in names]


def _check(app: App, options: Options) -> None:
    known = [role.id for role in app.roles if role.cloud in (None, app.cloud)]
    for name in (name for name in options.roles if name not in known):
        advice = did_you_mean(name, known) or f"its roles are {', '.join(known)}"
        raise error(f"the app has no role `{name}` on {app.cloud}", help=advice)
    if options.services and app.cloud is not CloudName.AWS:
        raise error(f"`--service` is for AWS boundaries, and this app is for `{app.cloud}`")


def _proved(app: App) -> Proofs:
    """Without the runner's phases: no role gains a request, so the runner gains none."""
    own = native(app)
    prover = cloud(own.cloud).prover(own)
    return Proofs(own, prove_roles(app, own, prover), {}, (), prover)


def _drafted(
    app: App,
    options: Options,
    strategies: Sequence[Strategy],
    refused: Container[str | None],
    load: Load,
) -> tuple[App, dict[str, str], Proposal]:
    """The app as reloaded after all edits, the files that differ, and all that was proposed."""
    current, files, proposals = app, dict[str, str](), []
    with draft(app) as root:
        for strategy in strategies:
            proposal = _without(strategy(current, options), refused)
            proposals.append(proposal)
            options = replace(options, needed=(*options.needed, *proposal.needed))
            if edits := edited_files(current, proposal):
                files |= edits
                write_files(root, edits)
                current = replace(_reloaded(load, root), path=app.path)
    old = {source.name: source.text for source in app.sources}
    changed = {name: files[name] for name in sorted(files) if files[name] != old.get(name)}
    return current, changed, merged(proposals)


def _reloaded(load: Load, root: Path) -> App:
    try:
        return load(root)
    except PolicykitError as cause:
        advice = "nothing was written; a policy must be named by a relative path, not by `file:///`"
        raise error(f"the edited app does not load: {cause}", help=advice) from None


def _without(proposal: Proposal, refused: Container[str | None]) -> Proposal:
    return replace(
        proposal,
        edits=tuple(edit for edit in proposal.edits if edit.role.id not in refused),
        lost=tuple(note for note in proposal.lost if note.role not in refused),
        notes=tuple(note for note in proposal.notes if note.role not in refused),
    )


def _faults(now: Proofs, roles: Sequence[RoleDiff], edits: Sequence[RoleEdit]) -> Iterator[Note]:
    edited = {edit.role.id for edit in edits}
    for role in roles:
        if gained := role.access.gained:
            yield Note(f"the edit would have granted `{gained[0].example.action}`", role.role)
        elif role.access.undecided and role.role in edited:
            yield Note(
                f"the edit is not proved to narrow it: {role.access.undecided[0]}", role.role
            )
    proved = {role.id: role.capabilities for role in now.roles}
    for edit in edits:
        for name in edit.rules_out:
            if proved[edit.role.id][name].answer is not Route.NO:
                yield Note(f"with the edit, `{name}` is still not proved absent", edit.role.id)


def _unused(old: App, new: App) -> Iterator[Note]:
    read = {source.name for source in new.sources}
    if left := [source.name for source in old.sources if source.name not in read]:
        yield Note(f"no role uses {listed(left)} now; delete what no other app does")
