"""A dry run: what a rollout would do to each install, were it never to halt."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

from msgspec import Struct

from policykit.core.progress import progress
from policykit.fleet.rollout import control
from policykit.fleet.rollout.model import PARALLEL, Rollout, RolloutRequest, Target
from policykit.fleet.rollout.moves import Deployer, Directories, Done, Packages
from policykit.fleet.rollout.regressions import added_errors
from policykit.fleet.rollout.steps import moves_of
from policykit.fleet.rollout.waves import amount
from policykit.fleet.tables import Fleet


class Forecast(Struct, frozen=True):
    target: Target
    findings: tuple[str, ...]
    """The errors that the version adds to the install's check."""
    reasons: tuple[str, ...]
    """Why it would fail, if it would."""
    plans: tuple[Done, ...]


class Preview(Struct, frozen=True):
    rollout: Rollout
    installs: Sequence[Forecast]

    @property
    def failing(self) -> list[Forecast]:
        return [one for one in self.installs if one.reasons]

    @property
    def halts_in_wave(self) -> int | None:
        waves = [one.target.wave for one in self.failing]
        for wave, reached in enumerate(accumulate(self.rollout.waves), 1):
            if sum(at <= wave for at in waves) > amount(self.rollout.request.max_failures, reached):
                return wave
        return None


def preview(
    fleet: Fleet, request: RolloutRequest, directories: Directories, show_progress: bool = False
) -> Preview:
    rollout, targets = control.draft(fleet, request)
    deployer = Deployer(Packages(fleet), directories, dry_run=True)
    with fleet.reading() as transaction:
        moves = moves_of(fleet, transaction, rollout, targets)
    added = added_errors(fleet, moves.values(), show_progress)
    present, forecasts = [target for target in targets if target.id in moves], []
    with (
        progress("planning", len(moves), "install", show=show_progress) as advance,
        ThreadPoolExecutor(PARALLEL) as pool,
    ):
        for target, outcome in zip(present, pool.map(deployer.run, moves.values()), strict=True):
            findings = added[target.id]
            reasons = (*(() if request.accept_findings else findings), *outcome.reasons)
            forecasts.append(Forecast(target, findings, reasons, outcome.done))
            advance(1)
    return Preview(rollout, forecasts)
