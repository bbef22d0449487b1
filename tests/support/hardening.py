"""Helpers for the tests of `harden`."""

import json

import policykit
from policykit.clouds.aws.prover import AwsProver
from policykit.clouds.native import native
from policykit.core.requests import Question

ADMINISTRATOR = '[[policies]]\nmanaged_policy_name = "AdministratorAccess"\n'
ID = "inl0example0install0id0000"


def document(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": list(statements)})


def allow(action, resource="*", **more):
    return {"Effect": "Allow", "Action": action, "Resource": resource, **more}


def policy(*statements, header="policies"):
    return f"[[{header}]]\nname = \"own\"\ncontents = '{document(*statements)}'\n"


def contents(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


class Proved:
    """One role of an app on disk, proved afresh."""

    def __init__(self, path, role="maintenance", **install):
        app = native(policykit.load(path, install=policykit.Install(**install)))
        self.role = next(each for each in app.roles if each.id == role)
        self.prover = AwsProver(app)

    def can(self, action, resource="*"):
        return self.prover.can(self.role, Question((action,), (resource,))).reply

    def allows(self, action, resource, **context):
        request = policykit.Request(action, resource, context)
        return self.prover.evaluate(self.role, request).reply == "yes"

    @property
    def answers(self):
        found = self.prover.capabilities(self.role)
        return found["read-customer-secrets"].answer, found["escalate"].answer
