"""A plan as steps: each one thing that Terraform does to one resource."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from policykit.evidence.needs import Change, Tags
from policykit.jobs.terraform.references import Configuration, without_keys
from policykit.jobs.terraform.unknowns import settled_values

UNKNOWN = object()
"""Stands for a value that the configuration sets, and that is not known until apply."""


class Step(Struct, frozen=True, eq=False):
    address: str
    type: str
    change: Change
    values: Mapping[str, Any]
    """The resource's next state, or its last if it has no next."""
    before: Mapping[str, Any]
    sensitive: Mapping[str, Any]
    configured: bool = True
    """If not, the plan hides whether an `UNKNOWN` attribute is set at all."""

    @property
    def key(self) -> str:
        return f"data.{self.type}" if self.change is Change.READ else self.type

    @property
    def changed(self) -> list[str]:
        """The attributes that an update changes. Providers mix up null and empty."""
        return [k for k, v in self.values.items() if (v or None) != (self.before.get(k) or None)]

    def get(self, path: str) -> Any:
        """By a dotted path, which goes through the first of any nested blocks, or by number."""
        value: Any = self.values
        for name in path.split("."):
            if isinstance(value, list) and name.isdigit():
                value = value[int(name)]
                continue
            value = value[0] if isinstance(value, list) and value else value
            if not isinstance(value, Mapping):
                return value if value is UNKNOWN else None
            value = value.get(name)
        return value

    def text(self, path: str) -> str | None:
        """None if it is unset, unknown or sensitive: a need may be shown, or put in a policy."""
        value = self.get(path)
        hidden = self.sensitive.get(path.partition(".")[0]) is True
        return value if value and isinstance(value, str) and not hidden else None

    def tags(self, state: Mapping[str, Any]) -> Tags | None:
        """Those of `values` or `before`, with the provider's default tags. None if unknown."""
        own, every = state.get("tags"), state.get("tags_all")
        if not all(isinstance(tags, Mapping | None) for tags in (own, every)):
            return None
        hidden = self.sensitive.get("tags") or {}
        if not isinstance(hidden, Mapping):
            return None
        return {
            key: value if isinstance(value, str) and not hidden.get(key) else None
            for key, value in {**(every or {}), **(own or {})}.items()
        }


class Plan:
    def __init__(self, payload: Mapping[str, Any]) -> None:
        self._payload = payload
        self._configuration = Configuration(payload)
        self.providers = (payload.get("configuration") or {}).get("provider_config") or {}
        afters = settled_values(payload, lambda address, path: UNKNOWN)
        changes = payload.get("resource_changes") or ()
        self.steps = [step for item in changes for step in self._steps(item, afters)]
        listed = {step.address for step in self.steps}
        prior = ((payload.get("prior_state") or {}).get("values") or {}).get("root_module") or {}
        self.steps += (step for step in _data_sources(prior) if step.address not in listed)

    def provider(self, step: Step) -> Mapping[str, Any]:
        """The configuration that it uses. Empty if the plan does not tell."""
        return _mapping(self.providers.get(self._configuration.provider(step.address)))

    def setting(self, step: Step, provider: str, name: str) -> str | None:
        """That of its own configuration, or else one on which all of a provider's plainly agree."""
        every = (each for each in self.providers.values() if each.get("name") == provider)
        own = [used] if (used := self.provider(step)) else every
        found = {self._constant((each.get("expressions") or {}).get(name), each) for each in own}
        return found.pop() if len(found) == 1 else None

    def sources(self, step: Step, path: str, kind: str) -> list[Step]:
        """The resources of a type that an attribute may name. Empty if the plan does not tell."""
        if text := step.text(path):
            return self._named.get((kind, text), [])[-1:]
        return [source for source in self.referred(step, path) if source.type == kind]

    def referred(self, step: Step, path: str) -> list[Step]:
        """The resources that an unknown attribute is made from."""
        found: list[Step] = []
        if step.get(path) is not UNKNOWN:
            return found
        for address in self._configuration.sources(step.address, path.partition(".")[0]) or ():
            block = self._blocks.get(without_keys(address), [])
            found += [s for s in block if s.address == address] or block
        return found

    def _constant(self, expression: Any, provider: Mapping[str, Any]) -> str | None:
        match expression:
            case {"constant_value": str(value)}:
                return value
            case {"references": [str(name)]} if "module_address" not in provider:
                variable = (self._payload.get("variables") or {}).get(name.removeprefix("var."))
                given = (variable or {}).get("value")
                return given if isinstance(given, str) else None
        return None

    @cached_property
    def _blocks(self) -> dict[str, list[Step]]:
        found = defaultdict(list)
        for step in {s.address: s for s in self.steps if s.change is not Change.DELETE}.values():
            found[without_keys(step.address)].append(step)
        return found

    @cached_property
    def _named(self) -> dict[tuple[str, str | None], list[Step]]:
        found = defaultdict(list)
        # The last is taken, and a resource says more than a data source that reads it.
        for step in sorted(self.steps, key=lambda step: step.change is not Change.READ):
            for name in ("id", "arn", "name", "bucket"):
                found[step.type, step.text(name)].append(step)
        return found

    def _steps(self, item: Mapping[str, Any], afters: Mapping[str, Any]) -> Iterator[Step]:
        address, change = item["address"], item["change"]
        before, after = _mapping(change.get("before")), afters.get(address, change.get("after"))
        configured = self._configuration.expressions(address) is not None

        def step(what: Change, values: Any, side: str) -> Step:
            sensitive = _mapping(change.get(f"{side}_sensitive"))
            prior = {} if what is Change.CREATE else before
            return Step(address, item["type"], what, _mapping(values), prior, sensitive, configured)

        if item.get("mode") == "data" or "read" in change["actions"]:
            if "delete" not in change["actions"]:
                yield step(Change.READ, after, "after")
            return
        if change.get("importing"):
            yield step(Change.IMPORT, before, "before")
        elif "no-op" in change["actions"]:
            yield step(Change.REFRESH, before or after, "before")
        if "delete" in change["actions"]:
            yield step(Change.DELETE, before, "before")
        for what in (Change.CREATE, Change.UPDATE):
            if what in change["actions"]:
                yield step(what, after, "after")


def _mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _data_sources(module: Mapping[str, Any]) -> Iterator[Step]:
    """Those that were read while planning are only in the prior state."""
    for item in module.get("resources") or ():
        if item.get("mode") == "data":
            values, sensitive = _mapping(item.get("values")), _mapping(item.get("sensitive_values"))
            yield Step(item["address"], item["type"], Change.READ, values, values, sensitive)
    for child in module.get("child_modules") or ():
        yield from _data_sources(child)
