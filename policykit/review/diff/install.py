"""Changes that no one role's policies show: what the roles add up to, and what the stack holds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from policykit.app.model import App
from policykit.app.table import Table
from policykit.checks.phases import Phase
from policykit.checks.proofs import Proofs
from policykit.core.document import Located, plain
from policykit.core.errors import PolicykitError
from policykit.core.toml_reader import read_toml
from policykit.core.wording import listed
from policykit.review.diff.model import CapabilityChange, ConfigChange, RoleDiff, capability_changes

_ADDRESSES = (
    ("runner.toml", "init_script_url"),
    ("stack.toml", "runner_nested_template_url"),
    ("stack.toml", "vpc_nested_template_url"),
)
"""What Nuon's own stack runs on the runner, or deploys with the customer's rights."""


def runner_changes(old: Proofs, new: Proofs, roles: Sequence[RoleDiff]) -> Iterator[ConfigChange]:
    """The runner's capabilities that grew, other than those already told of a role."""
    if not old.roles:
        return
    told = {change.name for role in roles for change in role.capabilities if change.grew}
    grown: dict[str, tuple[CapabilityChange, list[Phase]]] = {}
    for phase in Phase:
        was, now = old.runner[phase].capabilities, new.runner[phase].capabilities
        for change in capability_changes(was, now):
            if change.grew and change.name not in told:
                grown.setdefault(str(change), (change, []))[1].append(phase)
    for change, phases in grown.values():
        message = f"for the runner in {listed(phases)}, {change}"
        yield ConfigChange("runner", "runner", message, grew=True, in_doubt=change.in_doubt)


def stack_changes(old: App, new: App) -> Iterator[ConfigChange]:
    synced = {secret.name: set(secret.synced_to) for secret in old.secrets}
    for secret in new.secrets:
        if secret.name not in synced:
            yield ConfigChange("secret", secret.name, f"new secret `{secret.name}`", secret.span)
        if places := [to for to in secret.synced_to if to not in synced.get(secret.name, ())]:
            copies = listed(f"{to.namespace}/{to.name}" for to in places)
            message = f"secret `{secret.name}` is now copied into the cluster, as {copies}"
            yield ConfigChange("secret", secret.name, message, secret.span)
    known = {stack.value: _nested(stack) for stack in old.nested_stacks}
    for stack in (s for s in new.nested_stacks if known.get(s.value) != _nested(s)):
        how = "changed" if stack.value in known else "new"
        message = f"{how} nested stack `{stack.value}`, which is not examined and can grant access"
        yield ConfigChange("stack", stack.value, message, stack.span, grew=True, in_doubt=True)
    for file, key in _ADDRESSES if old.roles else ():
        before, after = _setting(old, file, key), _setting(new, file, key)
        if after and (before and before.value) != after.value:
            message = f"`{key}` names other code, which is not examined"
            yield ConfigChange("stack", key, message, after.span)


def _setting(app: App, file: str, key: str) -> Located[str] | None:
    with suppress(PolicykitError):  # The loader reports a file that does not parse.
        for source in (source for source in app.sources if source.name == file):
            return Table(read_toml(source), "file", []).string(key)
    return None


def _nested(name: Located[str]) -> list[object]:
    """All that the config says of the nested stacks of this name."""
    file = Table(read_toml(name.span.source), "file", [])
    tables = file.tables("custom_nested_stacks", "nested stack")
    return [plain(t.node) for t in tables if (t.text("name") or "unnamed") == name.value]
