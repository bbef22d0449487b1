"""Small fleets, and apps whose answers turn on an install's values."""

import json
from contextlib import contextmanager

from policykit.fleet import enrolment, releases, stacks
from policykit.fleet.model import Assignment, FleetInstall, Layer
from policykit.fleet.tables import Fleet
from policykit.log import Filter
from policykit.store import Access, Database
from tests.support import packages
from tests.support.apps import write_app

INPUTS = """
[[input]]
name = "prefix"
[[input]]
name = "colour"
[[input]]
name = "password"
sensitive = true
"""
SECRETS = '[[secret]]\nname = "db"\ndescription = "The database password"\n'


def app(directory, *statements, files=None):
    """An AWS app with a secret and three inputs, whose maintenance role has these statements."""
    document = json.dumps({"Version": "2012-10-17", "Statement": statements})
    policy = f"[[policies]]\nname = \"own\"\ncontents = '''{document}'''" if statements else None
    files = {"inputs.toml": INPUTS, "secrets.toml": SECRETS, **(files or {})}
    return write_app(directory, maintenance=policy, files=files)


def secret_access(where, effect="Allow", **more):
    resource = f"arn:aws:secretsmanager:{where}"
    action = "secretsmanager:GetSecretValue"
    return {"Effect": effect, "Action": action, "Resource": resource, **more}


def install(id, app, tenant="acme", owner="ana", environment="production", **more):
    return FleetInstall(
        id=id, tenant=tenant, environment=environment, owner=owner, app=str(app), **more
    )


@contextmanager
def opened(location, installs=()):
    """The security team's fleet, which trusts the key of `tests.support.packages`."""
    with Database(location, Access.CREATE) as database:
        fleet = Fleet(database)
        releases.trust(fleet, packages.TRUSTED[0])
        enrolment.save(fleet, list(installs))
        yield fleet


def added(fleet, *arguments, **options):
    return releases.add(fleet, packages.archive(*arguments, **options))


def assign(fleet, ids, release, layer=None):
    assignment = Assignment(release, layer or fleet.principal.layer)
    return stacks.assign(fleet, ids, release.name, assignment)


def held(fleet, id):
    marks = {Layer.BASELINE: "", Layer.OWNER: " (own)"}
    return [f"{one.release}{marks[one.layer]}" for one in stacks.stacks(fleet)[id]]


def events(fleet, **wanted):
    return [record.entry for record in fleet.log.records(Filter(**wanted))]
