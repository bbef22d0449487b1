"""Hardening real apps."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.timing import POLICYKIT, UnavailableError, side_by_side
from tests.support.outside import corpus_apps


def harden(scratch: Path) -> Iterator[str]:
    if not (apps := corpus_apps()):
        raise UnavailableError("the real apps are absent; set POLICYKIT_CORPUS")
    commands = ([POLICYKIT, "harden", app, "--out", scratch / app.name] for app in apps)
    timings = dict(zip(apps, side_by_side(*commands, runs=1), strict=True))
    worst = max(timings, key=lambda app: timings[app].seconds)
    usual = median(timing.seconds for timing in timings.values())
    yield f"harden, {len(apps)} apps: median {usual:.2f} s; worst {worst.name}: {timings[worst]}"
