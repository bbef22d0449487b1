"""A rollout of rules and promises to a fleet of 20 app versions, by the command, on SQLite."""

import resource
import subprocess
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from benchmarks.fleet import SIZES, write_fleet
from benchmarks.timing import POLICYKIT
from policykit.api.fleets import open_fleet
from policykit.api.rollouts import list_rollouts
from policykit.fleet import releases
from policykit.fleet.rollout.model import State, Status
from tests.support import packages

_PROMISE = '[[promises]]\nrole = "maintenance"\nnever = ["admin"]\n'


def rollouts(scratch: Path) -> Iterator[str]:
    """Every install is checked under the new version, in the default waves."""
    for size in SIZES:
        db = write_fleet(scratch / str(size), size)
        with open_fleet(db) as fleet:
            rules = {**packages.nothing_named("bad"), "promises.toml": _PROMISE}
            release = releases.add(fleet, packages.archive(rules))
        command = [POLICYKIT, "fleet", "rollout", str(release), "--max-failures", "100%"]
        began, used = perf_counter(), _cpu_seconds()
        subprocess.run([*command, "--db", db], stdout=subprocess.DEVNULL, check=False)
        seconds, cpu = perf_counter() - began, _cpu_seconds() - used
        [rollout] = list_rollouts(db=db)
        if rollout.state is not State.FINISHED:
            raise RuntimeError(f"the rollout is {rollout.state}: {rollout.reason}")
        moved = rollout.count(Status.MOVED)
        yield f"rollout to {size:,} installs ({moved:,} moved): {seconds:.1f} s, {cpu:.1f} s of CPU"


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
