"""Moves installs to a version of a package in waves, and back.

examples:
  policykit fleet rollout baseline@1.2.0 --where environment=production --dry-run
  policykit fleet rollout baseline@1.2.0 --waves 1,10%,50% --max-failures 2%
  policykit fleet rollout list
  policykit fleet rollout status ID          # or halt, resume, rollback
  policykit fleet rollout remove baseline --where tenant=acme
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypedDict

from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import did_you_mean, error
from policykit.core.published import Data
from policykit.core.wording import counted, listed
from policykit.fleet.model import Principal
from policykit.fleet.rollout.model import RolloutRequest, State, Status
from policykit.fleet.rollout.published import preview_data, rollout_data, status_data
from policykit.fleet.rollout.waves import DEFAULT_WAVES

if TYPE_CHECKING:
    from policykit.fleet.rollout.model import Rollout, Target
    from policykit.fleet.rollout.preview import Preview

_STARTING = {"where", "waves", "max_failures", "accept_findings", "dry_run", "detach"}
# An option that was ignored would do harm: `rollback ID --dry-run` must not roll back.
_OPTIONS = {
    "remove": _STARTING,
    "list": set(),
    "status": set(),
    "halt": set(),
    "resume": {"max_failures", "accept_findings", "detach"},
    "rollback": {"detach"},
}
_CAUSES_SHOWN = 20


class _Who(TypedDict):
    db: str
    principal: Principal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", metavar="NAME@VERSION", help=f"or {', '.join(_OPTIONS)}")
    help = "a rollout; after `remove`, a package's name"
    parser.add_argument("subject", metavar="ID", nargs="?", help=help)
    common.add_selection(parser)
    help = f"counts or percentages; the rest come last (default: {','.join(DEFAULT_WAVES)})"
    parser.add_argument("--waves", metavar="N,N%", help=help.replace("%", "%%"))
    help = "halt past this many, or this share of the waves so far (default: 0)"
    parser.add_argument("--max-failures", metavar="N-or-N%", help=help)
    help = "move an install even if the version adds errors to its check"
    parser.add_argument("--accept-findings", action="store_true", help=help)
    help = "show what would fail, and change nothing"
    parser.add_argument("--dry-run", action="store_true", help=help)
    help = "return at once, and leave the work to `fleet worker`"
    parser.add_argument("--detach", action="store_true", help=help)
    common.add_fleet(parser)
    common.add_directories(parser)


def run(arguments: argparse.Namespace) -> int:
    from policykit.api import rollouts  # The other subcommands need none of it.
    from policykit.fleet.rollout.worker import require_engine

    _vet(arguments)
    action, id = arguments.action, arguments.subject
    who = _Who(db=arguments.db, principal=common.principal(arguments))
    places = {"credentials": arguments.credentials, "states": arguments.states, "progress": True}
    if action == "list":
        found = rollouts.list_rollouts(**who)
        return _show(arguments, {"rollouts": list(map(rollout_data, found))}, _table(found), True)
    if arguments.dry_run:
        preview = rollouts.preview_rollout(_request(arguments), **who, **places)
        return _show(arguments, preview_data(preview), _forecast(preview), not preview.failing)
    if works := action not in ("status", "halt") and not arguments.detach:
        require_engine()
    if action == "halt":
        rollouts.halt_rollout(id, **who)
    elif action == "resume":
        limit, accept = arguments.max_failures, arguments.accept_findings
        rollouts.resume_rollout(id, max_failures=limit, accept_findings=accept, **who)
    elif action == "rollback":
        rollouts.roll_back(id, **who)
    elif action != "status":
        id = rollouts.start_rollout(_request(arguments), **who).id
    if works:
        rollouts.run_rollout(id, **who, **places)
    rollout, targets = rollouts.rollout_status(id, **who)
    good = action == "halt" or not rollout.needs_attention
    return _show(arguments, status_data(rollout, targets), _status(rollout, targets), good)


def _vet(arguments: argparse.Namespace) -> None:
    action, subject = arguments.action, arguments.subject
    if action not in _OPTIONS and "@" not in action:
        help = did_you_mean(action, _OPTIONS) or "write NAME@VERSION; `fleet packages` lists them"
        raise error(f"`{action}` names no version of a package", help=help)
    wanted = action in _OPTIONS and action != "list"
    if wanted and subject is None:
        needed = "a package's name" if action == "remove" else "a rollout's id"
        raise error(f"`{action}` needs {needed}")
    if not wanted and subject is not None:
        raise error(f"`{subject}` is one word too many", help="select installs with `--where`")
    for name in sorted(_STARTING - _OPTIONS.get(action, _STARTING)):
        if getattr(arguments, name):
            raise error(f"`--{name.replace('_', '-')}` does not go with `{action}`")


def _request(arguments: argparse.Namespace) -> RolloutRequest:
    return RolloutRequest(
        package=arguments.subject or arguments.action,
        selection=common.selection(arguments),
        waves=DEFAULT_WAVES if arguments.waves is None else tuple(arguments.waves.split(",")),
        max_failures=0 if arguments.max_failures is None else arguments.max_failures,
        accept_findings=arguments.accept_findings,
        remove=arguments.action == "remove",
    )


def _show(arguments: argparse.Namespace, data: Data, lines: Iterable[str], good: bool) -> int:
    if arguments.format == "json":
        show_json(data)
    else:
        show_lines(map(style(), lines))
    return 0 if good else 1


def _table(rollouts: list[Rollout]) -> list[str]:
    rows = [
        [one.id, f"{one.started:%Y-%m-%d %H:%M}", _goal(one), one.state, _counts(one)]
        for one in rollouts
    ]
    heading = ["ID", "STARTED (UTC)", "TO", "STATE", "INSTALLS"]
    return common.table([heading, *rows]) if rows else ["there are no rollouts"]


def _status(rollout: Rollout, targets: list[Target]) -> Iterator[str]:
    yield from _causes((f"{one.status}: {why}", one.id) for one in targets for why in one.reasons)
    yield f"{rollout.id} to {_goal(rollout)} is {rollout.state}: {_counts(rollout)}"
    if rollout.reason:
        yield f"reason: {rollout.reason}"
    if rollout.state is State.HALTED:
        back = "" if rollout.backwards else f", and `rollback {rollout.id}` undoes it"
        yield f"help: `policykit fleet rollout resume {rollout.id}` goes on{back}"


def _forecast(preview: Preview) -> Iterator[str]:
    yield from _causes(
        (f"would {'fail' if why in one.reasons else 'accept'}: {why}", one.target.id)
        for one in preview.installs
        for why in dict.fromkeys([*one.findings, *one.reasons])
    )
    yield from _causes(
        (f"would {change.action} `{change.address}` in `{plan.task}`", one.target.id)
        for one in preview.installs
        for plan in one.plans
        for change in plan.changes
    )
    rollout, failing, wave = preview.rollout, len(preview.failing), preview.halts_in_wave
    yield (
        f"dry run to {_goal(rollout)}, in waves of {', '.join(map(str, rollout.waves))}: "
        f"{failing} of {counted(len(preview.installs), 'install')} would fail"
        + (f", and it would halt in wave {wave}" if wave else "")
    )


def _causes(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each cause once, with its installs."""
    installs: dict[str, list[str]] = {}
    for cause, install in pairs:
        installs.setdefault(cause, []).append(install)
    for cause in sorted(installs, key=lambda cause: -len(installs[cause]))[:_CAUSES_SHOWN]:
        yield cause
        yield f"  on {listed(installs[cause])}"
    if len(installs) > _CAUSES_SHOWN:
        yield f"and {len(installs) - _CAUSES_SHOWN} more, which `--format json` lists"


def _goal(rollout: Rollout) -> str:
    return str(rollout.to.release) if rollout.to else f"no {rollout.name}"


def _counts(rollout: Rollout) -> str:
    return ", ".join(f"{rollout.count(one)} {one}" for one in Status if rollout.count(one))
