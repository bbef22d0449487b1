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
_ARN = re.compile(r"arn:[\w-]+:[\w-]+:(?P<region>[\w-]*):")


class Target(Struct, frozen=True):
    arn: str
    """A pattern."""
    step: Step | None = None
    """The resource, if it is in the plan."""


class Arns:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        callers = {s.text("account_id") for s in plan.steps if s.type == "aws_caller_identity"}
        self.account = (callers.pop() if len(callers) == 1 else None) or ACCOUNT

    def region(self, step: Step) -> str:
        """`*` under a provider with an alias, which is there to be somewhere else."""
        shown = _ARN.match(step.text("arn") or "") if step.before else None
        known = step.text("region") or (shown and shown["region"])
        if region := known or self._plan.setting(step, "aws", "region"):
            return region
        return "*" if self._plan.provider(step).get("alias") else PLACE

    def owner(self, target: Target) -> str | None:
        """The account that holds it. A bucket's ARN has none, but the plan's own are its own."""
        if found := re.match(rf"arn:[^:]*:[^:]*:[^:]*:(\d{{12}}|{ACCOUNT}):", target.arn):
            return found[1]
        return self.account if target.step and target.step.change is not Change.READ else None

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
        """From the catalogue's format, with the names that its attributes plainly give."""
        arn = kind.arns[0].replace("${Partition}", self.partition(step))
        arn = arn.replace("${Region}", self.region(step)).replace("${Account}", self.account)
        slots = _SLOT.findall(arn)
        own = slots[-1] if slots and is_own(step, kind) else ""

        def value(found: re.Match[str]) -> str:
            slot = found[1]
            if slots == [own] and own.endswith("Name") and (name := step.text("name")):
                return name
            if tables.entry(step.key) or not (slot.endswith("Name") or slot == own):
                return "*"
            # A log group is checked with and without `:log-stream:…` after it.
            return (self._slot(step, slot) or "*") + ("*" if slot == "LogGroupName" else "")

        return re.sub(r"\*+", "*", _SLOT.sub(value, arn))

    def _slot(self, step: Step, slot: str) -> str | None:
        """`BucketName` is the attribute `bucket_name` or `bucket`, or that of what it refers to."""
        attribute = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", slot).lower()
        for path in (attribute, attribute.removesuffix("_name")):
            match self._plan.referred(step, path):
                case [source] if source.type.endswith(attribute.removesuffix("_name")):
                    text = source.text(path) or source.text("name")
                case _:
                    text = step.text(path)
            if text and ":" not in text:
                return text
        return None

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
        arn = self._filled(template, step, lambda at: text if [at] == last else None)
        return Target(arn, source)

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
