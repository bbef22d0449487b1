"""Runs the trials that are named, or all of them, and prints what each compared."""

import argparse
import pkgutil
import sys
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from functools import partial
from inspect import signature

from tests.support.rego import real_opa

TRIALS = {
    "aws": ("stress.aws:trial", 100_000),
    "aws-changes": ("stress.aws_changes:trial", 2_000),
    "automata": ("stress.automata:trial", 100_000),
    "azure-roles": ("stress.azure:roles", 500),
    "azure-conditions": ("stress.azure:conditions", 50_000),
    "gcp": ("stress.gcp:trial", 50_000),
    "rego-programs": ("stress.rego:programs", 5_000),
    "rego-names": ("stress.rego:reused_names", 100_000),
    "rego-translation": ("stress.rego:translations", 5_000),
    "rego-functions": ("stress.rego:functions", 2_000),
    "rego-unknowns": ("stress.rego:unknowns", 5_000),
    "rego-reach": ("stress.rego:reach", 20_000),
    "kyverno": ("stress.kyverno:trial", 30),
    "fuzzing": ("stress.fuzzing:trial", 180),
    "mutation": ("stress.mutation:trial", 1_500),
}
"""A function from a seed to counts, which raises on a disagreement, and how many seeds to try."""

SECONDS_BETWEEN_REPORTS = 60


def run(name, trial, seeds):
    """The number of seeds that failed. A run that is interrupted still prints its counts."""
    counts, done, reported = Counter(), 0, time.monotonic()

    def report():
        lines = (f"{count:>12,}  {what}" for what, count in sorted(counts.items()) if count)
        print(f"{name}, {done:,} seeds from {seeds[0]}", *lines, sep="\n", flush=True)

    try:
        for seed in seeds:
            try:
                counts.update(trial(seed))
            except Exception:  # noqa: BLE001 - A crash is a finding, and other seeds may hold more.
                counts["FAILED"] += 1
                print(f"{name}, seed {seed}: {traceback.format_exc()}", flush=True)
            done += 1
            if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                report()
                reported = time.monotonic()
    finally:
        report()
    return counts["FAILED"]


parser = argparse.ArgumentParser(prog="python -m stress", description=__doc__)
parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
parser.add_argument("--scale", type=float, default=1, help="multiplies the number of seeds")
parser.add_argument("--seed", type=int, default=0, help="the first seed")
options = parser.parse_args()
failures = 0
for name in options.only:
    size = max(1, round(TRIALS[name][1] * options.scale))
    trial = pkgutil.resolve_name(TRIALS[name][0])
    with ExitStack() as servers:
        if "opa" in signature(trial).parameters:
            trial = partial(trial, opa=servers.enter_context(real_opa()))
        failures += run(name, trial, range(options.seed, options.seed + size))
sys.exit(bool(failures))
