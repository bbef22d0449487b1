"""Compares the predicted needs of Terraform plans with the calls that the AWS provider makes.

`python -m benchmarks.preflight` scores the recordings in `fixtures/preflight`. With `--record` it
first remakes them: the real Terraform creates, updates and destroys each configuration against
moto on loopback. `TF_CLI_CONFIG_FILE` must then name a mirror that holds the provider.
"""

import argparse
import json
import logging
import lzma
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from benchmarks.timing import peer
from policykit.app.roles import CloudName
from policykit.evidence.needs import Change
from policykit.evidence.plans import plan_needs
from policykit.evidence.plans.collected import spelling
from policykit.evidence.plans.tables import needs_nothing

FIXTURES = Path(__file__).parents[1] / "fixtures" / "preflight"
CONFIGURATIONS = ("common", "held-out")
_RUNS = {"create": [], "update": ["-var=second=true"], "destroy": ["-var=second=true", "-destroy"]}
# The provider's log names a service by its title.
_TITLES = {
    "cloudwatchlogs": "logs",
    "elasticloadbalancingv2": "elbv2",
    "eventbridge": "events",
}
# Moto lacks this call, so the held-out user is never deleted. That counts against the predictions.
_NOT_IN_MOTO = "ListServiceSpecificCredentials"
_LEFT_OUT = {"provider_name", "full_name", "timestamp", "planned_values", "resource_drift"}

Use = tuple[str, str, str]
"""A run, a resource type and an IAM action."""


class Score(Struct, frozen=True):
    called: frozenset[Use]
    predicted: frozenset[Use]
    certain: frozenset[Use]
    """Less the tagging of a new resource, which IAM checks as part of the call that makes it."""

    def __str__(self) -> str:
        hits = len(self.called & self.predicted)
        return (
            f"{hits} of {len(self.called)} calls predicted ({hits / len(self.called):.1%}); "
            f"never called: {len(self.predicted - self.called)} of {len(self.predicted)} "
            f"predictions, {len(self.certain - self.called)} of {len(self.certain)} certain ones"
        )


def recording(name: str) -> dict:
    return json.loads(lzma.decompress((FIXTURES / name / "recording.json.xz").read_bytes()))


def score(name: str, *, corrected: bool = True) -> Score:
    """Leaves out what IAM checks without a call being made: passed and service-linked roles."""
    called, predicted, certain = set(), set(), set()
    for run, recorded in recording(name)["runs"].items():
        for kind, calls in recorded["calls"].items():
            if not needs_nothing(kind.removeprefix("data.")):
                called |= {(run, kind, _action(call)) for call in calls}
        for need in plan_needs(recorded["plan"], corrected=corrected).needs:
            if need.action not in ("iam:PassRole", "iam:CreateServiceLinkedRole"):
                kind = ".".join(need.address.split(".")[: 2 if need.change is Change.READ else 1])
                predicted.add(use := (run, kind, need.action))
                rides = (need.change, need.attribute) == (Change.CREATE, "tags")
                certain.update([use] if need.certain and not rides else [])
    return Score(frozenset(called), frozenset(predicted), frozenset(certain))


def _action(call: str) -> str:
    title, _, operation = call.partition(":")
    return spelling(CloudName.AWS, f"{_TITLES.get(title, title)}:{operation}") or call


def preflight(_scratch: Path) -> Iterator[str]:
    for name in CONFIGURATIONS:
        types = {kind for _, kind, _ in score(name).called}
        yield f"preflight, {name} ({len(types)} types and data sources)"
        yield f"  collected lists alone: {score(name, corrected=False)}"
        yield f"  as shipped: {score(name)}"


def record(name: str, scratch: Path) -> None:
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    for path in (FIXTURES / "provider.tf", FIXTURES / name / "main.tf"):
        shutil.copy(path, scratch)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        environment = _environment(f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        _terraform(scratch, environment, "init")
        versions = json.loads(_terraform(scratch, environment, "version", "-json"))
        runs = {run: _run(scratch, environment, run) for run in _RUNS}
    finally:
        server.stop()
    provider = next(iter(versions["provider_selections"].values()))
    text = json.dumps({"format_version": 1, "provider": provider, "runs": runs}, sort_keys=True)
    (FIXTURES / name / "recording.json.xz").write_bytes(lzma.compress(text.encode()))


def _environment(moto: str) -> dict[str, str]:
    """Moto is the proxy too, so that no request can leave the machine."""
    return {
        **{name: os.environ[name] for name in ("PATH", "TF_CLI_CONFIG_FILE")},
        **dict.fromkeys(("AWS_ENDPOINT_URL", "HTTP_PROXY", "HTTPS_PROXY"), moto),
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
        **dict.fromkeys(("AWS_EC2_METADATA_DISABLED", "CHECKPOINT_DISABLE"), "true"),
    }


def _run(scratch: Path, environment: dict[str, str], run: str) -> dict:
    log = scratch / f"{run}.log"
    logged = environment | {"TF_LOG": "json", "TF_LOG_CORE": "off", "TF_LOG_PATH": str(log)}
    _terraform(scratch, logged, "plan", "-out=plan", *_RUNS[run])
    plan = json.loads(
        _terraform(scratch, environment, "show", "-json", "plan"),
        object_hook=lambda found: {k: v for k, v in found.items() if k not in _LEFT_OUT},
    )
    _terraform(scratch, logged, "apply", "-parallelism=40", "plan")
    calls: dict[str, set[str]] = {}
    with log.open() as lines:
        for line in (json.loads(line) for line in lines if "HTTP Request Sent" in line):
            source = line.get("tf_data_source_type")
            if kind := f"data.{source}" if source else line.get("tf_resource_type"):
                service, operation = line["rpc.method"].split("/")
                call = f"{service.replace(' ', '').lower()}:{operation}"
                calls.setdefault(kind, set()).add(call)
    return {"plan": plan, "calls": {kind: sorted(names) for kind, names in calls.items()}}


def _terraform(scratch: Path, environment: dict[str, str], *words: str) -> str:
    environment = environment | {"HOME": str(scratch), "TF_CLI_ARGS": "-no-color"}
    command = [peer("terraform"), *words]
    done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
    errors = [line for line in done.stderr.splitlines() if line.startswith("Error:")]
    if done.returncode and not (errors and all(_NOT_IN_MOTO in line for line in errors)):
        raise RuntimeError(f"terraform {words[0]} failed:\n{done.stderr}")
    return done.stdout


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.preflight", description=__doc__)
    parser.add_argument("--record", action="store_true")
    for each in CONFIGURATIONS if parser.parse_args().record else ():
        with TemporaryDirectory() as directory:
            record(each, Path(directory))
    print(*preflight(FIXTURES), sep="\n")
