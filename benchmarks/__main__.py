"""Runs the benchmarks that are named, or all of them."""

import argparse
import compileall
from pathlib import Path
from tempfile import TemporaryDirectory

import policykit
from benchmarks import (
    activity,
    admitting,
    fleet,
    hardening,
    preflight,
    proving,
    reporting,
    rollouts,
    scaling,
    serving,
)
from benchmarks.timing import UnavailableError

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        proving.diff,
        proving.proofs,
        proving.check,
        proving.cloudsplaining,
        proving.clouds,
        scaling.start,
        scaling.growth,
        reporting.report,
        hardening.harden,
        activity.activity,
        preflight.preflight,
        admitting.plans,
        admitting.manifests,
        serving.requests,
        serving.commits,
        serving.memory,
        serving.kills,
        fleet.fleet,
        rollouts.rollouts,
    )
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
names = parser.parse_args().only
# As `pip install` does, for the peers too.
compileall.compile_dir(Path(policykit.__file__).parent, quiet=1)
for name in names:
    with TemporaryDirectory() as scratch:
        try:
            print(*BENCHMARKS[name](Path(scratch)), sep="\n", flush=True)
        except UnavailableError as reason:
            print(f"{name}: skipped, since {reason}")
