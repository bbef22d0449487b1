"""The services that a boundary allows, and the calls that an app's scripts evidently make."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from policykit.app.model import App, Step
from policykit.clouds.aws import catalog
from policykit.clouds.aws.identity import Actor
from policykit.core.errors import did_you_mean, error
from policykit.core.toml_reader import read_table

_MOST_NAMED = 60
"""A role that names more, as `ReadOnlyAccess` does, is taken to name none."""
_COMMAND = re.compile(
    r"""\baws(?:\s+--(?:no-[\w-]+|[\w-]+[ =](?:"[^"\n]*"|\S+)))*"""
    r"\s+([a-z][a-z0-9-]*)\s+([a-z][\w-]*)"
)
_MENTION = re.compile(r'arn:aws:([a-z0-9-]+):|"([A-Za-z0-9-]+):[A-Z*][A-Za-z0-9*]*"')


@cache
def table() -> dict[str, Any]:
    return read_table(Path(__file__).with_name("services.toml"))


def checked(services: Iterable[str]) -> tuple[str, ...]:
    names = tuple(service.lower().removesuffix(":*") for service in services)
    for name in (name for name in names if name not in catalog.services()):
        known = table()["commands"].get(name)
        advice = f"IAM calls it `{known}`" if known else did_you_mean(name, catalog.services())
        raise error(f"AWS has no service `{name}`", help=advice)
    return names


def named_by(actor: Actor) -> list[str] | None:
    """The services that the actor is limited to. None if it is not."""
    if actor.broad or len(actor.prefixes) > _MOST_NAMED:
        return None
    return sorted(prefix.removesuffix(":") for prefix in actor.prefixes)


def allow_list(app: App, actor: Actor, added: Sequence[str]) -> list[str]:
    """Action patterns."""
    if (named := named_by(actor)) is not None:
        return [f"{service}:*" for service in sorted({*named, *added})]
    shown = set(_shown(app)) - set(table()["governing"].split())
    services = {*table()["common"].split(), *added, *shown}.intersection(catalog.services())
    looking = (action for action in table()["looking"] if service_of(action) not in services)
    return sorted([*(f"{service}:*" for service in services), *looking])


def service_of(action: str) -> str:
    return action.partition(":")[0].lower()


def script(step: Step) -> str:
    source = step.script and step.script.source
    return "\n".join((step.command.value if step.command else "", source.text if source else ""))


def calls(text: str) -> Iterator[tuple[str, str]]:
    """The service and the action of each use of the AWS CLI. Neither need exist."""
    for command, verb in _COMMAND.findall(text.replace("\\\n", " ")):
        service = table()["commands"].get(command, command)
        yield service, f"{service}:{verb.title().replace('-', '')}"


def _shown(app: App) -> Iterator[str]:
    for source in app.sources:
        # Rules name what they forbid.
        if not source.name.startswith("policies"):
            yield from (service for service, _ in calls(source.text))
            yield from ("".join(found).lower() for found in _MENTION.findall(source.text))
    for component in app.components:
        text = f"{component.name} {component.repo.directory if component.repo else ''}".lower()
        if component.type.endswith("_module") or component.type == "pulumi":
            words = re.findall("[a-z0-9]+", text)
            yield from (table()["words"][word] for word in words if word in table()["words"])
