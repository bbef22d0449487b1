"""The ARNs of a plan's resources, and of those that they name, as far as the plan shows them."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import takewhile

from msgspec import Struct

from policykit.clouds.aws import catalog
from policykit.evidence.needs import Change
from policykit.evidence.plans import tables
from policykit.evidence.plans.names import ACCOUNT, PLACE, filled
from policykit.evidence.plans.steps import Plan, Step

_PARTITIONS = (("us-gov-", "aws-us-gov"), ("cn-", "aws-cn"), ("", "aws"))
_SLOT = re.compile(r"\$\{(\w+)\}")
_ARN = re.compile(r"arn:[\w-]+:[\w-]+:[\w-]*:(\d{12})?")


class Target(Struct, frozen=True):
    arn: str
    """A pattern."""
    step: Step | None = None
    """The resource, if it is in the plan."""


class Arns:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._region = plan.setting("aws", "region")
        callers = {s.text("account_id") for s in plan.steps if s.type == "aws_caller_identity"}
        self.account = (callers.pop() if len(callers) == 1 else None) or ACCOUNT

    def region(self, step: Step) -> str:
        return step.text("region") or self._region or PLACE

    def partition(self, step: Step) -> str:
        return next((name for start, name in _PARTITIONS if self.region(step).startswith(start)))

    def own(self, step: Step) -> str | None:
        entry = tables.entry(step.key) or tables.entry(step.type)
        template = entry.resource if entry else ""
        known = step.text("arn") if step.change is not Change.CREATE else None
        if known and _ARN.match(known) and not template.endswith("*"):
            return known
        if not entry or not template:
            return None

        def value(path: str) -> str | None:
            text = step.text(path)
            return entry.spelt.get(path, {}).get(text or "", text)

        arn = self._filled(template, step, value)
        return arn.replace("//", "/") if entry.spelt else arn

    def guessed(self, step: Step, kind: catalog.ResourceType) -> str:
        """From the catalogue's format, with the resource's name if the type is plainly its own."""
        arn = kind.arns[0].replace("${Partition}", self.partition(step))
        arn = arn.replace("${Region}", self.region(step)).replace("${Account}", self.account)
        slots = _SLOT.findall(arn)
        if (
            is_own(step, kind)
            and len(slots) == 1
            and slots[0].endswith("Name")
            and step.text("name")
        ):
            return _SLOT.sub(lambda _: str(step.text("name")), arn)
        return _SLOT.sub("*", arn)

    def named(self, step: Step, path: str, kind: str) -> Target:
        """What an attribute names. One that refers to a resource of that type is taken to be it."""
        sources, text = self._plan.sources(step, path, kind), step.text(path)
        source = sources[0] if len(sources) == 1 else None
        if text and _ARN.match(text):
            return Target(text, source)
        if arns := sorted({arn for each in sources if (arn := self.own(each))}):
            shared = takewhile(
                lambda pair: pair[0] == pair[1], zip(arns[0], arns[-1], strict=False)
            )
            start = "".join(letter for letter, _ in shared)
            return Target(arns[0] if len(arns) == 1 else start.rstrip("*") + "*", source)
        # A queue is named by its URL.
        text = text.rpartition("/")[2] if text and "://" in text else text
        entry = tables.entry(kind)
        template = entry.resource if entry else "*"
        last = re.findall(r"\{(\w+)\}", template)[-1:]
        return Target(self._filled(template, step, lambda at: text if [at] == last else None))

    def related(self, step: Step) -> Iterator[Target]:
        entry = tables.entry(step.key)
        if entry and entry.also:
            yield Target(self._filled(entry.also, step, step.text))
        for path, kind in entry.on.items() if entry else ():
            if step.get(path):
                yield self.named(step, path, kind)

    def _filled(self, template: str, step: Step, value: Callable[[str], str | None]) -> str:
        fixed = {"account": self.account, "region": self.region(step)}
        return filled(
            f"arn:{self.partition(step)}:{template}", lambda name: fixed.get(name) or value(name)
        )


def is_own(step: Step, kind: catalog.ResourceType) -> bool:
    """Whether Terraform's type is named for this one of IAM's."""
    return step.type.replace("_", "").endswith(re.sub(r"\W", "", kind.name.lower()))


@cache
def shape(arns: tuple[str, ...]) -> re.Pattern[str]:
    """Matches the ARNs, and the patterns that `Arns` makes, that have one of these formats."""
    formats = (_SLOT.sub("\1", arn.replace("${BucketName}", "\2")) for arn in arns)
    either = "|".join(map(re.escape, formats))
    return re.compile(either.replace("\1", ".*").replace("\2", "[^/]*") or "(?!)", re.DOTALL)
