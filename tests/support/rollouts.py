"""Rollouts without DBOS, and a tool whose cloud is a directory."""

import hashlib
import signal
import subprocess
import sys
from contextlib import contextmanager

from policykit.fleet.rollout import control
from policykit.fleet.rollout.model import RolloutRequest
from policykit.fleet.rollout.moves import Directories
from policykit.fleet.rollout.steps import Steps
from tests.support import packages
from tests.support.fleet import added, events

SECRET = "dummy-secret-of-"
TOOL = """#!/bin/sh
piece="$ACCOUNT/$(cat name)"
change() {
    printf '{"format_version": "1.2", "terraform_version": "1.5.7", "resource_changes": [
    {"address": "terraform_data.%s", "mode": "managed", "type": "terraform_data", "name": "n",
    "change": {"actions": ["%s"], "before": {}, "after": {}}}]}' "$(cat name)" "$1"
}
case $1 in
plan) if cmp -s version "$piece"; then change no-op; else change create; fi ;;
unplan) if [ -e "$piece" ]; then change delete; else change no-op; fi ;;
apply)
    cp version "$piece"
    echo $PPID >> "$ACCOUNT.calls"
    while [ -e "$ACCOUNT.hold" ]; do sleep 0.05; done
    if [ -e "$ACCOUNT.fail" ]; then echo "$TOKEN is refused" >&2; exit 1; fi ;;
destroy) rm "$piece" ;;
esac
"""
_PIECE = """
[[infrastructure]]
name = "{name}"
cloud = "aws"
tool = "command"
path = "{name}"
sha256 = ["{pin}"]
[infrastructure.commands]
program = "{program}"
plan = ["plan"]
apply = ["apply"]
plan_destroy = ["unplan"]
destroy = ["destroy"]
"""
NO_READING = {
    "promises.toml": '[[promises]]\nrole = "maintenance"\nnever = ["read-customer-secrets"]\n'
}


class Cloud:
    """Only an install's own credentials lead to its account."""

    def __init__(self, root, ids):
        self.root = root
        self.directories = Directories(credentials=root / "credentials", states=root / "states")
        self.options = ["--credentials", root / "credentials", "--states", root / "states"]
        (root / "credentials").mkdir(parents=True)
        (root / "tool").write_text(TOOL)
        (root / "tool").chmod(0o755)
        for id in ids:
            (root / id).mkdir()
            text = f'ACCOUNT = "{root / id}"\nTOKEN = "{SECRET}{id}"\n'
            (root / "credentials" / f"{id}.toml").write_text(text)

    def release(self, fleet, version, *pieces, **options):
        files = {f"{name}/name": name for name in pieces}
        files |= {f"{name}/version": version for name in pieces}
        tool = {"program": self.root / "tool", "pin": hashlib.sha256(TOOL.encode()).hexdigest()}
        manifest = "".join(_PIECE.format(name=name, **tool) for name in pieces)
        return added(fleet, files, version=version, manifest=manifest, **options)

    def holds(self, id):
        return {path.name: path.read_text() for path in (self.root / id).iterdir()}

    def switch(self, id, what):
        """While this file exists, an apply will `hold` or `fail`, after changing the account."""
        return self.root / f"{id}.{what}"

    def appliers(self, id):
        """The process that began each apply."""
        calls = self.root / f"{id}.calls"
        return list(map(int, calls.read_text().split())) if calls.exists() else []


def forbidding(action):
    body = f'deny contains "not this" if input.changes[_].action == "{action}"'
    return {"changes/own.rego": packages.rule(body, f"no-{action}")}


def start(fleet, package, **options):
    return control.start(fleet, RolloutRequest(package=package, **options)).id


def drive(fleet, id, cloud=None):
    """Runs a rollout's steps in order, each twice, as after a crash before its checkpoint."""
    steps = Steps(fleet, cloud.directories if cloud else Directories())
    while steps.next_batches(id):
        for batch in steps.next_batches(id) * 2:
            steps.run_batch(id, batch)
    steps.next_batches(id)
    return control.find(fleet, id)


def statuses(fleet, id):
    return {target.id: target.status for target in control.status(fleet, id)[1]}


def reasons(fleet, id):
    return {one.id: " ".join(one.reasons) for one in control.status(fleet, id)[1] if one.reasons}


def subjects(fleet, kind):
    return [event.subject for event in events(fleet) if event.type == kind]


@contextmanager
def process(*words):
    command = [sys.executable, "-m", "policykit", "fleet", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job, such as a CI run, ignores Ctrl-C and passes that on.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, **pipes) as one:
        signal.signal(signal.SIGINT, inherited)
        try:
            yield one
        finally:
            one.kill()
