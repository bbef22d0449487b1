"""Fills the names of an app's synced secrets into a shipped Kyverno policy."""

import re
from typing import Any

import yaml

from policykit.app.model import App
from policykit.core.source import Source
from policykit.core.yaml_reader import read_yaml

VARIABLE = "customerSecrets"
_NAME = re.compile(r"[a-z0-9.-]+")


def with_secret_names(policy: Source, app: App | None) -> Source:
    """The names replace the value of the policy's `customerSecrets` variable, if it has one."""
    if VARIABLE not in policy.text:
        return policy
    documents = [document.value for document in read_yaml(policy)]
    targets = [target for secret in app.secrets for target in secret.synced_to] if app else []
    pairs = sorted({(_pattern(target.namespace), _pattern(target.name)) for target in targets})
    variable = {"value": [{"namespace": namespace, "name": name} for namespace, name in pairs]}
    filled = _filled(documents, variable)
    return Source(policy.name, yaml.dump_all(filled, Dumper=_Dumper, sort_keys=False))


def _filled(value: Any, variable: object) -> Any:
    if isinstance(value, list):
        return [_filled(item, variable) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("name") == VARIABLE and "variable" in value:
        return {**value, "variable": variable}
    return {key: _filled(item, variable) for key, item in value.items()}


def _pattern(name: str) -> str:
    """A template, or any text that Kubernetes would refuse, may turn out to be any name."""
    return name if _NAME.fullmatch(name) else "*"


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        # PyYAML leaves `y` and `1e3` bare, which Kubernetes reads as a boolean and a number.
        if isinstance(data, str) and re.fullmatch(r"[yn]|[\d.-].*", data):
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        return super().represent_data(data)
