"""Reads the roles back from a Terraform module."""

import re
from collections.abc import Iterator, Mapping

from policykit.app.model import App
from policykit.app.roles import GcpPolicy, Role
from policykit.clouds.gcp import hcl, layout
from policykit.clouds.readback import StackRole
from policykit.core.document import Located
from policykit.core.source import Source
from policykit.core.template import Text, Variable, join, variables

FILE = "gcp/main.tf"
_BLOCK = re.compile(r'^(?:resource "(\w+)"|variable) "(\w+)" \{$(.*?)^\}', re.MULTILINE | re.DOTALL)
_SETTING = re.compile(r"^ +(\w+) += (\[$.*?^  \]|[^\n]*)", re.MULTILINE | re.DOTALL)
_ACCOUNT = re.compile(r'"serviceAccount:\$\{google_service_account\.(\w+)\.email\}"')
_CUSTOM = re.compile(
    r'"projects/\$\{var\.project_id\}/roles/\$\{google_project_iam_custom_role\.(\w+)\.role_id\}"'
)
_RUNNER = '"serviceAccount:${local.runner_email}"'


def name(role: Role) -> Text:
    return layout.account_suffix(role)


def roles(app: App, stack: Source) -> Iterator[StackRole]:
    module = _Module(app, stack)
    bound: dict[str, list[GcpPolicy]] = {key: [] for key in module.of("google_service_account")}
    for member in module.of("google_project_iam_member").values():
        if account := _ACCOUNT.fullmatch(member["member"]):
            bound[account[1]].append(module.policy(member))
        elif member["member"] != _RUNNER or member["role"].strip('"') not in layout.RUNNER_ROLES:
            raise ValueError("a binding is not for one of the roles")
    for key, account_settings in module.of("google_service_account").items():
        suffix = account_settings["account_id"].strip('"').removeprefix("${local.account_prefix}-")
        if suffix != layout.RUNNER:
            toggle = module.of("")[account_settings["disabled"].removeprefix("!var.")]
            yield StackRole(suffix, toggle["default"] == "true", tuple(bound[key]))


class _Module:
    def __init__(self, app: App, stack: Source) -> None:
        self._span = stack.span()
        self._blocks: dict[str, dict[str, Mapping[str, str]]] = {}
        for kind, key, body in _BLOCK.findall(stack.text):
            self._blocks.setdefault(kind, {})[key] = dict(_SETTING.findall(body))
        texts = (
            text.value
            for role in app.roles
            for policy in layout.policies(role)
            for text in filter(
                None, (policy.predefined_role, policy.condition, *policy.permissions)
            )
        )
        self._variables: dict[str, Variable] = {hcl.variable_name(v): v for v in variables(texts)}

    def of(self, kind: str) -> Mapping[str, Mapping[str, str]]:
        """The settings of each resource of this type, or with none of each variable."""
        return self._blocks.get(kind, {})

    def policy(self, member: Mapping[str, str]) -> GcpPolicy:
        condition = self._text(member["expression"]) if "expression" in member else None
        if not (custom := _CUSTOM.fullmatch(member["role"])):
            role = self._text(member["role"])
            return GcpPolicy(span=self._span, predefined_role=role, condition=condition)
        lines = self.of("google_project_iam_custom_role")[custom[1]]["permissions"].split("\n")
        permissions = tuple(self._text(line.strip().removesuffix(",")) for line in lines[1:-1])
        return GcpPolicy(span=self._span, permissions=permissions, condition=condition)

    def _text(self, quoted: str) -> Located[Text]:
        (inner,) = re.findall(r'\A"((?:[^"\\]|\\.)*)"\Z', quoted)
        pieces = enumerate(re.split(r"\$\{var\.(\w+)\}", inner))
        # HCL's escapes are a subset of Python's.
        read = (
            self._variables[p] if odd % 2 else p.encode().decode("unicode_escape")
            for odd, p in pieces
        )
        return Located(join(*read), self._span)
