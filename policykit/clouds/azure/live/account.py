"""Turns a subscription's records into roles that the prover can compare with the stack's."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import AzurePolicy, AzureScope, Role
from policykit.clouds.azure import layout
from policykit.clouds.azure.catalog import catalog
from policykit.clouds.azure.live.subscription import Assignment, Identity, Subscription, guid
from policykit.clouds.azure.resources import Place, Site
from policykit.clouds.live import (
    Aspect,
    Departure,
    LiveRole,
    State,
    UnreadError,
    bare_role,
    installs_in,
    live_span,
)
from policykit.core.document import Located
from policykit.core.template import Text
from policykit.core.wording import listed


def compiled_runner(app: App) -> Role:
    return bare_role(app, "runner", Site(app.install).name(layout.RUNNER))


class AzureAccount:
    def __init__(self, subscription: Subscription) -> None:
        self._subscription = subscription

    def id(self) -> str | None:
        return self._subscription.id()

    def installs(self, app: App) -> Collection[str]:
        names = [identity.name for identity in self._subscription.identities(None)]
        return installs_in([layout.RUNNER, *map(layout.identity_name, app.roles)], names)

    def role(self, app: App, role: Role, runner: str | None) -> LiveRole:
        return self._named(app, role, layout.identity_name(role))

    def runner(self, app: App) -> LiveRole:
        return self._named(app, compiled_runner(app), layout.RUNNER)

    def strays(self, app: App, runner: str | None) -> Iterator[tuple[str, LiveRole]]:
        """Only the runner's machine says which identities it has, and that is not read."""
        yield from ()

    def _named(self, app: App, role: Role, name: Text) -> LiveRole:
        site = Site(app.install)
        within = f"{site.group(Place.INSTALL)}/".lower()
        for identity in self._subscription.identities(site.name(layout.RESOURCE_GROUP)):
            named = identity.name.lower() == site.name(name).lower()
            if named and identity.id.lower().startswith(within):
                try:
                    live = self._read(site, role, identity)
                except UnreadError as cause:
                    live = LiveRole(State.ON, unread=str(cause))
                return self._with_trust(live, identity)
        return LiveRole(State.ABSENT)

    def _with_trust(self, live: LiveRole, identity: Identity) -> LiveRole:
        try:
            others = [
                f"{f.subject or '*'} of {f.issuer}"
                for f in self._subscription.federations(identity)
            ]
        except UnreadError as cause:
            return replace(live, doubts=(f"its trust is not known: {cause}",))
        trust = Departure(Aspect.TRUST, f"trusts {listed(others)}, which the stack does not")
        return replace(live, departures=(*live.departures, trust)) if others else live

    def _read(self, site: Site, role: Role, identity: Identity) -> LiveRole:
        policies: list[AzurePolicy] = []
        extras, elsewhere, departures = [], [], []
        subscription, group = site.subscription.lower(), site.group(Place.INSTALL).lower()
        own = identity.principal_id.lower()
        for held in (a for a in self._subscription.assignments if a.principal_id.lower() == own):
            at = held.scope.lower().rstrip("/")
            inside = f"{at}/".startswith(f"{group}/")
            scope = AzureScope.RESOURCE_GROUP if inside else AzureScope.SUBSCRIPTION
            title, granted = self._granted(identity, held, scope)
            described = f"`{title}` on `{held.scope}`"
            if at in (subscription, group):
                policies += granted
                if not (title.startswith(identity.name) or _is_given(role, held, scope)):
                    extras.append(title)
            elif at.startswith(f"{subscription}/"):
                elsewhere.append((described, granted))
            else:
                policies += () if at.startswith("/subscriptions/") else granted
                beyond = f"holds {described}, which reaches beyond the subscription"
                departures.append(Departure(Aspect.BINDING, beyond))
        return LiveRole(
            State.ON, tuple(policies), None, tuple(extras), tuple(elsewhere), tuple(departures)
        )

    def _granted(
        self, identity: Identity, held: Assignment, scope: AzureScope
    ) -> tuple[str, tuple[AzurePolicy, ...]]:
        """The role's title, and what the assignment would grant at this scope."""
        span = live_span(f"assignment of {identity.name}", held.role_definition_id)

        def texts(names: tuple[str, ...] | None) -> tuple[Located[Text], ...]:
            return tuple(Located(name, span) for name in names or ())

        def policy(*conditions: str | None) -> AzurePolicy:
            given = [condition for condition in conditions if condition]
            text = " AND ".join(f"({each})" for each in given) if given[1:] else "".join(given)
            condition = Located(text, live_span("condition", text)) if text else None
            return AzurePolicy(span=span, scope=Located(scope, span), condition=condition)

        # Microsoft's revisions of a built-in role are no drift, so the catalogue's stands for it.
        if known := catalog().role(guid(held.role_definition_id)):
            return known.name, (replace(policy(held.condition), built_in_roles=texts((known.id,))),)
        definition = self._subscription.definition(held.role_definition_id)
        return definition.role_name, tuple(
            replace(
                policy(held.condition, block.condition),
                actions=texts(block.actions),
                not_actions=texts(block.not_actions),
                data_actions=texts(block.data_actions),
                not_data_actions=texts(block.not_data_actions),
            )
            for block in definition.permissions
        )


def _is_given(role: Role, held: Assignment, scope: AzureScope) -> bool:
    names = (a.built_in.value for a in layout.assignments(role) if a.built_in and a.scope is scope)
    known = (catalog().role(str(name)) for name in names)
    return any(each and each.id == guid(held.role_definition_id) for each in known)
