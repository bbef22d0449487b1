"""Computes a pack from its inputs. `report` and `verify` share this one path."""

from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policykit.app.model import App
from policykit.checks.baseline import Baseline
from policykit.checks.compiling import compile_checked
from policykit.checks.result import AppResult
from policykit.checks.rules.selection import Rules
from policykit.checks.run import Terms, check_app
from policykit.clouds.interface import Stack, StackOptions
from policykit.core.errors import error
from policykit.review.approval.changes import changes, unapproved
from policykit.review.pack.additions import without_scratch
from policykit.review.pack.inputs import ACTIVITY, Earlier, Inputs
from policykit.review.pack.names import SOURCES
from policykit.review.pack.snapshot import Snapshot
from policykit.review.report.circumstances import Circumstances, Since
from policykit.review.report.pack import documents, without_runner

if TYPE_CHECKING:
    from policykit.log.activity import Activity


class Built(Struct, frozen=True):
    inputs: Inputs
    """As they were read: with the digests that they really have, and no file that was not used."""
    result: AppResult
    stack: Stack | None
    """None if a role's `never` does not hold."""
    since: Since | None
    files: dict[str, bytes]
    """The documents, the stack and the inputs."""


def build(inputs: Inputs, app: App, engine: Rules) -> Built:
    """`app` is `inputs.app`, loaded. Of `engine`, only the choice of engine counts."""
    additions = inputs.additions
    with ExitStack() as cleanup:
        bare = replace(engine, paths=(), packages=additions.packages, loaded=())
        rules = additions.added_to(bare, cleanup)
        terms = Terms(
            rules=rules,
            promises=additions.promise_sources,
            baseline=Baseline(),
            fail_on=None,
            today=inputs.date,
        )
        result = check_app(app, terms)
    result = replace(result, findings=without_scratch(result.findings))
    if inputs.roles_only:
        result = without_runner(result)
    options = StackOptions(inputs.roles_only, inputs.template_url)
    stack, _ = compile_checked(app, options, additions.packages, loaded=additions.loaded)
    earlier, since = _compared(inputs.since, app) if inputs.since else (None, None)
    inputs = replace(inputs, app=Snapshot.exact(app), since=earlier)
    files = {
        **documents(result, stack or Stack({}), _circumstances(inputs, since)),
        **{name: text.encode() for name, text in (stack.files if stack else {}).items()},
        **inputs.files(),
    }
    return Built(inputs, result, stack, since, files)


def _compared(earlier: Earlier, app: App) -> tuple[Earlier, Since]:
    old = earlier.app.load(app.install) if earlier.app else None
    diff = changes(old, app)
    since = Since(
        diff=diff,
        label=earlier.label,
        digest=old.digest if old else "",
        needs_approval=bool(unapproved(diff)),
    )
    return replace(earlier, app=Snapshot.exact(old) if old else None), since


def _activity(text: str) -> "Activity":
    from policykit.log.activity import Activity

    try:
        return msgspec.json.decode(text, type=Activity)
    except (msgspec.DecodeError, RecursionError) as cause:
        raise error(f"{SOURCES}{ACTIVITY} is malformed: {cause}") from None


def _circumstances(inputs: Inputs, since: Since | None) -> Circumstances:
    rules, promises = (
        tuple(PurePosixPath(name).name for name in sorted(files))
        for files in (inputs.additions.rules, inputs.additions.promises)
    )
    return Circumstances(
        date=inputs.date,
        roles_only=inputs.roles_only,
        pdf=inputs.pdf,
        logo=inputs.logo,
        since=since,
        activity=_activity(inputs.activity) if inputs.activity else None,
        customer_rules=(*rules, *inputs.additions.packages, *map(str, inputs.additions.loaded)),
        customer_promises=promises,
    )
