"""Follows the references in a plan's configuration, through modules' variables and outputs."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

_KEY = r'\[(?:"(?:[^"\\]|\\.)*"|\d+)\]'
_INSTANCE_KEY = re.compile(_KEY)
_STEP = re.compile(rf"[\w-]+(?:{_KEY})?")
_NO_RESOURCE = ("count", "path", "terraform")


def without_keys(address: str) -> str:
    return _INSTANCE_KEY.sub("", address) if "[" in address else address


def module_of(address: str) -> tuple[str, ...]:
    """The module instances that hold a resource, outermost first: `("network[0]", "subnets")`."""
    steps, found = _STEP.findall(address), []
    while len(steps) > 2 and steps[0] == "module":
        found.append(steps[1])
        steps = steps[2:]
    return tuple(found)


class Configuration:
    def __init__(self, plan: Mapping[str, Any]) -> None:
        self._root = (plan.get("configuration") or {}).get("root_module") or {}
        self._variables = plan.get("variables") or {}

    def expressions(self, address: str) -> dict[str, Any] | None:
        """What the resource's block sets, or None if the plan does not show it."""
        resource = self._resources.get(without_keys(address))
        return None if resource is None else resource.get("expressions") or {}

    def provider(self, address: str) -> str | None:
        """The key, in `provider_config`, of the configuration that the resource uses."""
        return (self._resources.get(without_keys(address)) or {}).get("provider_config_key")

    def is_null(self, address: str, expression: Any) -> bool:
        """Whether it is `null`, or a variable that is. That leaves an attribute unset."""
        module = None
        while isinstance(expression, dict):
            match expression:
                case {"constant_value": value}:
                    return value is None
                case {"references": [str(name)]} if re.fullmatch(r"var\.[\w-]+", name):
                    name = name.removeprefix("var.")
                case _:
                    return False
            module = module_of(address) if module is None else module
            if not module:
                return (self._variables.get(name) or {}).get("value", True) is None
            call = self._call(module)
            if name not in (call.get("expressions") or {}):
                declared = self._module(module).get("variables") or {}
                return name in declared and declared[name].get("default") is None
            expression, module = call["expressions"][name], module[:-1]
        return False

    def sources(self, address: str, attribute: str) -> list[str] | None:
        """The resources that an attribute is made from, or None if the plan does not show them.

        An address has an instance key only where the configuration writes one out.
        """
        resource = self._resources.get(without_keys(address)) or {}
        expression = (resource.get("expressions") or {}).get(attribute)
        found = list(dict.fromkeys(self._follow(expression, module_of(address), resource, set())))
        named = [name for name in found if name]
        if not named or len(named) < len(found):
            return None
        # Terraform lists `a.b` beside `a.b[0]`.
        return [name for name in named if not any(n.startswith(f"{name}[") for n in named)]

    def references(self, address: str, attribute: str) -> tuple[str, ...]:
        """As written. Two attributes with the same, in one module, are likely to be equal."""
        return tuple(_references((self.expressions(address) or {}).get(attribute)))

    def _follow(
        self, expression: Any, module: tuple[str, ...], block: Any, seen: set[object]
    ) -> Iterator[str | None]:
        """None stands for a local value, which a plan does not define."""
        references = list(_references(expression))
        for reference in references:
            if (visit := (reference, module, id(block))) in seen:
                continue
            seen.add(visit)
            match _STEP.findall(reference):
                case ["each", "value", *_]:
                    yield from self._follow(block.get("for_each_expression"), module, {}, seen)
                case ["var", name, *_] if module:
                    call = self._call(module)
                    given = (call.get("expressions") or {}).get(without_keys(name))
                    yield from self._follow(given, module[:-1], call, seen)
                case ["module", name, output, *_]:
                    outputs = self._module((*module, name)).get("outputs") or {}
                    given = (outputs.get(without_keys(output)) or {}).get("expression")
                    yield from self._follow(given, (*module, name), {}, seen) if given else [None]
                case ["module", _]:
                    if not any(
                        other.startswith(reference) for other in {*references} - {reference}
                    ):
                        yield None
                case ["local", *_]:
                    yield None
                case ["data", kind, name, *_]:
                    yield _address(module, "data", kind, name)
                case [kind, name, *_] if kind not in ("var", "each", *_NO_RESOURCE):
                    yield _address(module, kind, name)

    def _call(self, module: tuple[str, ...]) -> dict[str, Any]:
        calls = self._module(module[:-1]).get("module_calls") or {}
        return calls.get(without_keys(module[-1])) or {}

    def _module(self, module: tuple[str, ...]) -> dict[str, Any]:
        return (self._call(module).get("module") or {}) if module else self._root

    @cached_property
    def _resources(self) -> dict[str, dict[str, Any]]:
        return dict(_blocks(self._root, ""))


def _blocks(module: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for resource in module.get("resources") or ():
        yield prefix + resource["address"], resource
    for name, call in (module.get("module_calls") or {}).items():
        yield from _blocks(call.get("module") or {}, f"{prefix}module.{name}.")


def _references(expression: Any) -> Iterator[str]:
    """Those of one attribute, or of all the attributes of nested blocks."""
    if isinstance(expression, dict) and isinstance(expression.get("references"), list):
        yield from expression["references"]
    elif isinstance(expression, list):
        for block in expression:
            for inner in block.values():
                yield from _references(inner)


def _address(module: tuple[str, ...], *steps: str) -> str:
    return ".".join([*(f"module.{name}" for name in module), *steps])
