"""Reads the roles back from a CloudFormation stack."""

import json
import re
from collections.abc import Iterator
from typing import Any

from policykit.app.model import App
from policykit.app.roles import AwsManagedPolicy, AwsPolicy, Policy, Role
from policykit.clouds.aws.catalog import MANAGED_ARN_PREFIX
from policykit.clouds.aws.stack.parameters import values_of
from policykit.clouds.aws.stack.roles import trust
from policykit.clouds.aws.stack.runner import runner_principal
from policykit.clouds.readback import StackRole
from policykit.core.document import Located, Node, locate
from policykit.core.source import Source
from policykit.core.template import Text, Variable, fill, join, parts
from policykit.core.yaml_reader import read_yaml

FILE = "aws/stack.yaml"
_MARK = "\N{SNOWMAN}"
"""No policy can hold it, so it can stand round a parameter's name while JSON is parsed."""


def name(role: Role) -> Text:
    return role.name.value


def roles(app: App, stack: Source) -> Iterator[StackRole]:
    template = _Template(app, stack)
    for key, resource in template.resources.items():
        if resource["Type"] == "AWS::IAM::Role" and key != "RunnerRole":
            yield template.role(key)


class _Template:
    def __init__(self, app: App, stack: Source) -> None:
        (document,) = read_yaml(stack)
        self._whole: Any = document.value
        self._span = stack.span()
        self._parameters = values_of(app).parameters
        self._variables = {name: variable for variable, name in self._parameters.items()}
        self.resources: dict[str, Any] = self._whole["Resources"]

    def role(self, key: str) -> StackRole:
        role = self.resources[key]["Properties"]
        runner = runner_principal(roles_only="RunnerRole" not in self.resources)
        if role["AssumeRolePolicyDocument"] != trust({"AWS": runner}):
            raise ValueError("the role trusts someone other than the runner")
        others = (resource.get("Properties", {}) for resource in self.resources.values())
        attached = [
            other
            for other in others
            if "PolicyDocument" in other and {"Ref": key} in other.get("Roles", ())
        ]
        policies = (
            *(self._policy(policy) for policy in (*role.get("Policies", ()), *attached)),
            *map(self._managed, role.get("ManagedPolicyArns", ())),
        )
        limit = role.get("PermissionsBoundary")
        boundary = limit and Located(self._document(self._referred(limit)), self._span)
        return StackRole(self._value(role["RoleName"]), self._starts_on(key), policies, boundary)

    def _starts_on(self, key: str) -> bool:
        toggle, on = self._whole["Conditions"][self.resources[key]["Condition"]]["Fn::Equals"]
        return bool(self._whole["Parameters"][toggle["Ref"]]["Default"] == on)

    def _referred(self, reference: Any) -> Any:
        return self.resources[reference["Ref"]]["Properties"]

    def _managed(self, arn: Any) -> Policy:
        if isinstance(arn, dict) and arn.get("Ref") in self.resources:
            return self._policy(self._referred(arn))
        first, *rest = parts(self._value(arn))
        if not (isinstance(first, str) and first.startswith(MANAGED_ARN_PREFIX)):
            raise ValueError("the policy is neither the stack's nor AWS's")
        managed = Located(join(first.removeprefix(MANAGED_ARN_PREFIX), *rest), self._span)
        return AwsManagedPolicy(span=self._span, managed_name=managed)

    def _policy(self, properties: Any) -> Policy:
        return AwsPolicy(span=self._span, document=self._document(properties))

    def _document(self, properties: Any) -> Node:
        value = self._value(properties["PolicyDocument"])
        if not isinstance(value, dict):
            value = self._unmarked(json.loads(fill(value, self._marked)))
        return locate(value, self._span)

    def _value(self, value: Any) -> Any:
        match value:
            case list():
                return [self._value(item) for item in value]
            case {"Ref": parameter}:
                return join(self._variables[parameter])
            case {"Fn::Sub": str(text)}:
                return self._joined(re.split(r"\$\{(.*?)\}", text))
            case {"Fn::Join": ["", pieces]}:
                return join(*self._value(pieces))
            case dict() if any(key.startswith("Fn::") for key in value):
                raise ValueError("no such function is written in a role")
            case dict():
                return {key: self._value(item) for key, item in value.items()}
        return value

    def _marked(self, variable: Variable) -> str:
        return f"{_MARK}{self._parameters[variable]}{_MARK}"

    def _unmarked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._unmarked(key): self._unmarked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._unmarked(item) for item in value]
        return self._joined(value.split(_MARK))

    def _joined(self, pieces: list[str]) -> Text:
        """Every other piece names a parameter."""
        return join(*(self._variables[p] if odd % 2 else p for odd, p in enumerate(pieces)))
