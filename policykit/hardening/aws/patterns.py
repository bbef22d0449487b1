"""Short spellings for a list of actions to deny."""

import re
from collections.abc import Iterable
from itertools import accumulate

from policykit.clouds.aws import catalog
from policykit.hardening.aws.services import service_of


def shortened(wanted: Iterable[str], deniable: Iterable[str]) -> list[str]:
    """Patterns that cover the wanted actions, and no catalogued one that is not deniable.

    A pattern also covers what AWS adds later, so it is safe only in a Deny.
    """
    free = {name.lower() for name in deniable}
    return sorted({_shortest(name, free) for name in wanted})


def _shortest(name: str, free: set[str]) -> str:
    service, verb = service_of(name), name.partition(":")[2]
    others = [other.lower() for other in catalog.action_names(service)]
    for start in accumulate(re.findall("[A-Z]+[^A-Z]*", verb)):
        stem = f"{service}:{start}".lower()
        covered = [other for other in others if other.startswith(stem)]
        if len(covered) > 1 and free.issuperset(covered):
            return f"{service}:{start}*"
    return name
