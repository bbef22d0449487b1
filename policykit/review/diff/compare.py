"""Compares two apps, or two IAM policy files."""

from pathlib import Path

from msgspec.structs import replace

from policykit.app.model import App
from policykit.checks.proofs import prove
from policykit.checks.settings import Settings, app_settings
from policykit.review.diff.guards import guardrail_changes, never_changes, settings_changes
from policykit.review.diff.install import runner_changes, stack_changes
from policykit.review.diff.model import Change, Diff, RoleDiff
from policykit.review.diff.names import name_changes
from policykit.review.diff.roles import role_diffs
from policykit.review.diff.work import work_changes


def compare_apps(old: App | None, new: App) -> Diff:
    """With no older version, everything is new."""
    old_settings = app_settings(old) if old else Settings()
    old = old or replace(
        new,
        roles=(),
        secrets=(),
        nested_stacks=(),
        actions=(),
        runbooks=(),
        operations=(),
        guardrails=(),
    )
    was, now = prove(old), prove(new)
    roles = tuple(role_diffs(was, now))
    renamed = {role.renamed_from: role.role for role in roles if role.renamed_from}
    changes = (
        *runner_changes(was, now, roles),
        *name_changes(was, now, renamed),
        *stack_changes(old, new),
        *work_changes(was, now, renamed),
        *guardrail_changes(old, new),
        *never_changes(old, new, renamed),
        *settings_changes(old_settings, app_settings(new)),
    )
    return Diff(roles, changes)


def compare_policy_files(old: Path | None, new: Path) -> Diff:
    from policykit.clouds.aws.files import read_policy_file
    from policykit.clouds.aws.prover import Policies

    before = Policies.read(new.stem, [read_policy_file(old)] if old else [])
    access = Policies.read(new.stem, [read_policy_file(new)]).compare(before)
    return Diff((RoleDiff(new.stem, Change.of(access) if old else Change.ADDED, access),))
