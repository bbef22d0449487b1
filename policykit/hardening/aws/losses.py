"""What a boundary takes from a role, and which of the app's own jobs evidently needed it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from policykit.app.model import Component, Operation, Step
from policykit.clouds.aws import catalog, layout
from policykit.clouds.aws.capabilities.account import CREATE_ROLE
from policykit.clouds.aws.capabilities.targets import Target
from policykit.clouds.aws.identity import Actor
from policykit.clouds.aws.stack.names import workload_boundary_output
from policykit.clouds.portable.aws_boundary import SECRET_READS
from policykit.core.template import INSTALL_ID, Text, fill
from policykit.core.wording import listed
from policykit.hardening.aws import services, workloads
from policykit.hardening.aws.boundary import STACK_CHANGES, Boundary, identity_changes, takeovers
from policykit.hardening.proposal import Needed, Note, Proposal

_IAM_WORDS = re.compile(r"(?<![a-z])(?:iam|irsa|roles?|pod[-_]identity)(?![a-z])")
_CLOUD_COMPONENTS = ("terraform_module", "opentofu_module", "pulumi")


class Losses(Struct, frozen=True):
    boundary: Boundary
    after: Actor
    setback: str
    """Why a roomier boundary was given up, if one was."""
    needed: Sequence[Needed]

    def proposal(self) -> Proposal:
        role = self.boundary.role.id
        notes = (*(Note(message, role) for message in self._duties()), *self._needs())
        return Proposal(
            lost=tuple(Note(message, role) for message in self._lost()),
            notes=(*notes, *self._blocked()),
        )

    def _blocked(self) -> Iterator[Note]:
        """What the plans and logs need, the role had, and the boundary takes away."""
        search, before, role = self.boundary.search, self.boundary.actor, self.boundary.role.id
        cut = {*_cut(), *SECRET_READS}
        blocked: dict[str, dict[str, None]] = {}
        for need in (need for need in self.needed if need.role == role):
            actions, target = (need.action,), Target((need.resource,), fixed=need.context)
            suspect = need.action in cut or not search.named(self.after, actions)
            denied = suspect and not search.ask(self.after, actions, target)
            if denied and search.ask(before, actions, target):
                blocked.setdefault(need.cause, {})[need.action] = None
        for cause, names in blocked.items():
            yield Note(f"the new boundary denies {listed(names, 12)}, needed for {cause}", role)

    def _had(self, actions: Sequence[str]) -> tuple[str, ...]:
        return self.boundary.search.named(self.boundary.actor, tuple(actions))

    def _lost(self) -> Iterator[str]:
        boundary = self.boundary
        theirs = f"`{_shown(boundary.workloads)}*`" if boundary.workloads else ""
        if boundary.hides_secrets and self._had(SECRET_READS):
            every = boundary.terse or not boundary.app.secrets
            names = f"`ID/*` or `{'ID-*' if every else 'ID-NAME'}`"
            yield f"reading, sharing, rotating and replicating secrets named {names}"
        uses = ("iam:PassRole", "sts:AssumeRole")
        edits = self._had([name for name in identity_changes() if name not in uses])
        if any("ServiceLinked" not in name for name in edits):
            yield "changing IAM" + (
                f", except for roles and policies under {theirs}" * bool(theirs)
            )
        if used := self._had(uses):
            yield f"{listed(used)} on any role" + (f" outside {theirs}" * bool(theirs))
        yield from self._takeovers(theirs)
        if self._had(STACK_CHANGES):
            yield "changing or deleting CloudFormation stacks, the install's among them"
        if self._had(["ec2:TerminateInstances", "autoscaling:StartInstanceRefresh"]):
            yield "stopping, replacing, copying or re-tagging the runner's machine"
        if services.named_by(boundary.actor) is None:
            yield f"all but {len(boundary.services)} services; `--service NAME` keeps another"

    def _takeovers(self, theirs: str) -> Iterator[str]:
        table, had = services.table(), self._had(takeovers())
        for service in sorted(self.boundary.services - {"iam", "sts", "cloudformation"}):
            if names := [name for name in had if services.service_of(name) == service]:
                what = table["takeovers"].get(service, "changing what runs under a role")
                unless = f" not named {theirs}" if theirs and service in table["named"] else ""
                yield f"{what}{unless} ({listed(names, 2)})"

    def _duties(self) -> Iterator[str]:
        boundary, role = self.boundary, self.boundary.role
        if not boundary.workloads:
            if boundary.search.ask(boundary.actor, CREATE_ROLE, Target()):
                why = self.setback or "it has no prefix that is apart from the stack's roles"
                yield f"it can no longer create roles for workloads: {why}"
            return
        name = _shown(boundary.workloads)
        yield (
            f"Terraform must give its roles, policies and instance profiles the `path` `/{name}/` "
            f"or a name that starts `{name}`, and its roles the `permissions_boundary` "
            f"`{_shown(layout.boundary_name(role))}`, whose ARN is the stack output "
            f"`{workload_boundary_output(boundary.app, role)}`"
        )
        if not workloads.is_unlimited(boundary.actor):
            yield "those roles can use only what `WorkloadsGetNoMore` in the boundary spares"

    def _needs(self) -> Iterator[Note]:
        seen = set()
        for operation in self.boundary.app.operations:
            job = f"{operation.owner} `{operation.name}`" if operation.name else operation.owner
            if operation.role == self.boundary.role.id and job not in seen:
                seen.add(job)
                if needs := list(dict.fromkeys(self._needed(operation))):
                    job = job if operation.name else f"the {job} job"
                    yield Note(f"{job} {' and '.join(needs)}", operation.role, operation.span)

    def _needed(self, operation: Operation) -> Iterator[str]:
        app = self.boundary.app
        if operation.owner == "sandbox":
            yield "runs under it, and will fail where it creates roles or lets them into a cluster"
        if operation.owner == "secrets" and self.boundary.hides_secrets:
            yield "runs under it, and reads customer secrets"
        for component in app.components:
            if (operation.owner, operation.name) == ("component", component.name):
                yield from self._component_needs(component)
        steps = [s for a in app.actions if a.name == operation.name for s in a.steps]
        if operation.owner == "runbook":
            steps = [s for r in app.runbooks for s in r.steps if s.name == operation.name]
        if operation.owner in ("action", "runbook"):
            yield from self._script_needs(steps)

    def _component_needs(self, component: Component) -> Iterator[str]:
        if component.type not in _CLOUD_COMPONENTS:
            return
        words = f"{component.name} {component.repo.directory if component.repo else ''}".lower()
        if _IAM_WORDS.search(words) and self._had(CREATE_ROLE):
            yield "seems to create roles"
        if secrets := self._secrets_in(component.span.source.text):
            yield f"is given the ARN of {listed(secrets)}, which it can no longer read"

    def _script_needs(self, steps: Sequence[Step]) -> Iterator[str]:
        text = "\n".join(
            t for step in steps for t in (services.script(step), *step.env_vars.values())
        )
        known = (catalog.action(name) for _, name in services.calls(text))
        called = self._had([action.name for action in known if action])
        left = self.boundary.search.named(self.after, called)
        cut = _cut()
        if lost := [name for name in called if name not in left or name in cut]:
            yield f"calls {listed(lost)}"
        if secrets := self._secrets_in(text):
            yield f"is given the ARN of {listed(secrets)}, which it can no longer read"

    def _secrets_in(self, text: str) -> list[str]:
        if not (self.boundary.hides_secrets and self._had(SECRET_READS[:1])):
            return []
        names = (secret.name for secret in self.boundary.app.secrets)
        return [n for n in names if f"outputs.{n}_arn" in text or f"secrets.{n}.arn" in text]


def _cut() -> set[str]:
    return {*identity_changes(), *takeovers(), *STACK_CHANGES}


def _shown(text: Text) -> str:
    return fill(text, lambda variable: "ID" if variable == INSTALL_ID else f"<{variable}>")
