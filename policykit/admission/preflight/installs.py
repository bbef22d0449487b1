"""Works out which install a plan is for, where the user has not said."""

import re
from collections.abc import Iterable, Sequence

from policykit.app.install import Install
from policykit.evidence.needs import Need
from policykit.jobs.model import Job

_INSTALL_ID = re.compile(r"(?<![0-9a-z])inl[0-9a-z]{23}")
_ARN = re.compile(r"arn:[\w-]+:[\w-]+:(?P<region>[a-z0-9-]+)?[^:]*:(?P<account>\d{12})?")


def completed(install: Install, job: Job, needs: Sequence[Need]) -> tuple[Install, dict[str, str]]:
    """The install, and by the option that would state it, each value that only the plan gave.

    A value is taken from the plan only if the plan shows no other.
    """
    names = {str(need.resource) for need in needs}
    tags = {v for need in needs for v in (need.resource_tags or {}).values() if v}
    tags |= {v for need in needs for v in (need.request_tags or {}).values() if v}
    arns = [arn for arn in map(_ARN.match, names) if arn]
    stated = {
        "--install-id": install.id or job.install,
        "--account-id": install.account_id or _only(job.accounts),
        "--region": install.region,
    }
    shown = {
        "--install-id": _only(each for text in names | tags for each in _INSTALL_ID.findall(text)),
        "--account-id": _only([*(a["account"] for a in arns), *(need.project for need in needs)]),
        "--region": _only(arn["region"] for arn in arns),
    }
    assumed = {option: value for option, value in shown.items() if value and not stated[option]}
    install_id, account, region = (stated | assumed).values()
    return Install(install_id, account, region, install.inputs), assumed


def _only(values: Iterable[str | None]) -> str | None:
    distinct = set(filter(None, values))
    return distinct.pop() if len(distinct) == 1 else None
