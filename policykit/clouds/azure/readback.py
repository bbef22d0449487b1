"""Reads the roles back from a Bicep stack."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import AzurePolicy, AzureScope, Role
from policykit.clouds.azure import bicep, layout
from policykit.clouds.readback import StackRole
from policykit.core.document import Located
from policykit.core.source import Source
from policykit.core.template import INSTALL_ID, Text, join, variables

FILE = "azure/main.bicep"
_BLOCK = re.compile(
    r"^(?:module|resource) (\w+) '(?:Microsoft\.Authorization/)?([^'@]+)[^\n]*?"
    r"(?:if \((\w+)\) )?\{$(.*?)^\}",
    re.MULTILINE | re.DOTALL,
)
_GRANT = re.compile(r"^ +roleDefinitionId: (.*)\n(?: +principal.*\n)*(?: +condition: (.*))?", re.M)
_BUILT_IN = re.compile(r"subscriptionResourceId\('[\w./]+', '([\w-]+)'\)")
_LIST = re.compile(r"^ +(\w*[aA]ctions): \[(.*?)\]$", re.MULTILINE | re.DOTALL)
_TOKEN = re.compile(r"\$\{(.*?)\}|\\u\{(\w+)\}|\\(.)|(.)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def name(role: Role) -> Text:
    return layout.identity_name(role)


def roles(app: App, stack: Source) -> Iterator[StackRole]:
    text = re.sub(r"(?m)^ *#disable-next-line .*\n", "", stack.text)
    blocks = _BLOCK.findall(text)
    definitions = {f"{key}.id": body for key, kind, _, body in blocks if kind == "roleDefinitions"}
    reader = _Reader(app, stack, definitions)
    wide: dict[str, list[str]] = {key: [] for key, kind, _, _ in blocks if kind == "identity.bicep"}
    for body in (body for _, kind, _, body in blocks if kind == "roleAssignments"):
        (holder,) = re.findall(r"principalId: \w+ \? (\w+)\.outputs\.principalId", body)
        wide[holder].append(body)
    for key, _, toggle, body in (block for block in blocks if block[0] in wide):
        (identity,) = re.findall(r"(?m)^    name: (.*)", body)
        (default,) = re.findall(rf"(?m)^param {toggle} bool = (\w+)", text)
        policies = (
            *reader.policies(body, AzureScope.RESOURCE_GROUP),
            *reader.policies("".join(wide[key]), AzureScope.SUBSCRIPTION),
        )
        yield StackRole(reader.text(identity).value, default == "true", policies)


class _Reader:
    def __init__(self, app: App, stack: Source, definitions: dict[str, str]) -> None:
        self._span, self._definitions = stack.span(), definitions
        policies = [a.policy for role in app.roles for a in layout.assignments(role)]
        texts = (
            t.value for p in policies for t in filter(None, (p.condition, *layout.patterns(p)))
        )
        self._variables = {bicep.expression(v): v for v in (INSTALL_ID, *variables(texts))}

    def policies(self, body: str, scope: AzureScope) -> Iterator[AzurePolicy]:
        for definition, written in _GRANT.findall(body):
            condition = self.text(written) if written not in ("", "''") else None
            scoped = Located(scope, self._span)
            yield replace(self._definition(definition), scope=scoped, condition=condition)

    def text(self, written: str) -> Located[Text]:
        if written in self._variables:
            return Located(join(self._variables[written]), self._span)
        (inner,) = re.findall(r"\A'((?:[^'\\]|\\.)*)'\Z", written)
        pieces = (
            self._variables[variable]
            if variable
            else chr(int(code, 16))
            if code
            else _ESCAPES.get(escaped, escaped or plain)
            for variable, code, escaped, plain in _TOKEN.findall(inner)
        )
        return Located(join(*pieces), self._span)

    def _definition(self, reference: str) -> AzurePolicy:
        if built_in := _BUILT_IN.match(reference):
            return AzurePolicy(span=self._span, built_in_roles=(Located(built_in[1], self._span),))
        lists = {
            key: tuple(self.text(line.strip()) for line in lines.split("\n") if line.strip())
            for key, lines in _LIST.findall(self._definitions[reference])
        }
        return AzurePolicy(
            span=self._span,
            actions=lists["actions"],
            not_actions=lists["notActions"],
            data_actions=lists["dataActions"],
            not_data_actions=lists["notDataActions"],
        )
