"""The IAM actions behind CloudTrail's names for calls."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from policykit.clouds.aws import catalog
from policykit.core.patterns import matches
from policykit.core.toml_reader import read_table

_VERSION = re.compile(r"_?20\d\d_?\d\d_?\d\d(v\d+)?$")


@cache
def table() -> Mapping[str, Any]:
    return read_table(Path(__file__).with_name("cloudtrail.toml"))


@lru_cache(maxsize=16384)
def actions_of(source: str, event: str) -> tuple[str, ...] | None:
    """None if they are not known. A few calls need no permission."""
    host = source.lower().partition(".amazonaws.")[0]
    event = _VERSION.sub("", event)
    for service in table()["sources"].get(host, host).split():
        renamed = table()["events"].get(service, {})
        listed = next((v for pattern, v in renamed.items() if matches(pattern, event)), None)
        if listed is not None:
            return tuple(a if ":" in a else f"{service}:{a}" for a in listed.split())
        if _exists(f"{service}:{event}") and (known := catalog.action(f"{service}:{event}")):
            return (known.name,)
    return None


def _exists(action: str) -> bool:
    """Asked first, since the catalogue remembers every name that it is asked for."""
    service = action.partition(":")[0]
    return service in catalog.services() and action.lower() in _names(service)


@cache
def _names(service: str) -> frozenset[str]:
    return frozenset(name.lower() for name in catalog.action_names(service))


@cache
def is_data_event(action: str) -> bool:
    """Whether a trail records it only when told to, or never."""
    return any(matches(p, action, ignore_case=True) for p in table()["data_events"].split())
