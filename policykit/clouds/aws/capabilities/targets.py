"""Sets of resources, with what is known of the requests that name them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from policykit.app.model import App
from policykit.clouds.aws import layout
from policykit.clouds.aws.identity import Actor, Pairs
from policykit.core.template import ACCOUNT_ID, INSTALL_ID, Text, join, parts

_RESOURCE_TAG = re.compile(r"[\w-]+:(?!request|principal|req-)[\w-]*tag/(.+)")
_EC2_ID = "?" * 17


class Test(NamedTuple):
    """A condition that a request must meet."""

    operator: str
    key: Text
    values: tuple[Text, ...]


class Target(Struct, frozen=True):
    resources: tuple[Text, ...] = ("*",)
    except_resources: tuple[Text, ...] = ()
    fixed: Pairs = ()
    where: tuple[Test, ...] = ()
    tags: Pairs = ()
    tag_prefixes: tuple[str, ...] = ()
    """The `X` of each `X:ResourceTag/…` under which requests carry `tags`."""
    not_tagged: Text | None = None
    """An install id that is in none of the resources' tags."""
    loose: frozenset[str] = frozenset()
    """Tags, in lower case, that may have been changed, whatever the fields above say."""

    def given(self, key: str, value: Text | None) -> "Target":
        return replace(self, fixed=(*self.fixed, (key, value)))

    def meeting(self, operator: str, key: Text, *values: Text) -> "Target":
        return replace(self, where=(*self.where, Test(operator, key, values)))

    def without(self, *resources: Text) -> "Target":
        return replace(self, except_resources=(*self.except_resources, *resources))

    def only(self, *resources: Text) -> "Target":
        """The same terms, for these of its resources."""
        return replace(self, resources=resources)

    def facts(self, actor: Actor) -> dict[str, Text | None]:
        """The context keys that the actor's policies read and that have one value here."""
        tags = (
            (f"{prefix}:ResourceTag/{name}", value)
            for name, value in self.tags
            if name.lower() not in self.loose
            for prefix in self.tag_prefixes
        )
        return {key: value for key, value in (*tags, *self.fixed) if key.lower() in actor.keys}

    def tests(self, actor: Actor) -> tuple[Test, ...]:
        """What else holds here of the keys that the actor's policies read."""
        tests = [test for test in self.where if str(test.key).lower() in actor.keys]
        if self.tags or self.not_tagged:
            # Only a call that creates a resource has this key, and these resources exist.
            creating = (key for name, key in actor.keys.items() if name.endswith(":createaction"))
            tests += [Test("Null", key, ("true",)) for key in creating]
        if self.not_tagged:
            marked = join("*", self.not_tagged, "*")
            for key, name in resource_tags(actor).items():
                if name.lower() in self.loose:
                    continue
                in_name = str(self.not_tagged) in name
                operator, value = ("Null", "true") if in_name else ("StringNotLike", marked)
                tests.append(Test(operator, key, (value,)))
        return tuple(tests)

    def guarding_tags(self, actor: Actor) -> list[str]:
        """The tags that are known here and that the actor's policies read."""
        read = {name.lower(): name for name in resource_tags(actor).values()}
        if self.not_tagged:
            return list(read.values())
        return [name for name, _ in self.tags if name.lower() in read]


def tag_name(key: str) -> str | None:
    """The tag that a context key holds, if it holds one of the resource's."""
    found = _RESOURCE_TAG.fullmatch(key.lower())
    return found and key[found.start(1) :]


def resource_tags(actor: Actor) -> dict[Text, str]:
    """The keys by which the actor's policies read a resource's tags, and the tag of each."""
    return {key: name for key in actor.keys.values() if (name := tag_name(str(key)))}


def outside(app: App) -> Target:
    """What is not this install's: its id is neither in the ARN nor in a tag."""
    install_id = app.install.text(INSTALL_ID)
    return Target(except_resources=(join("*", install_id, "*"),), not_tagged=install_id)


def secrets_under_prefix(app: App) -> Target:
    tags = dict.fromkeys(layout.INSTALL_TAG_KEYS, app.install.text(INSTALL_ID))
    return _owned(app, layout.secret_arn_pattern(app), (*tags.items(),), "secretsmanager")


def customer_secrets(app: App) -> Iterator[Target]:
    """One target for each secret, since each has its own `Name` tag."""
    if not app.secrets:
        yield secrets_under_prefix(app)
    for secret in app.secrets:
        tags = layout.tags(app, layout.secret_name(app, secret))
        yield _owned(
            app, layout.secret_arn_pattern(app, secret), (*tags.items(),), "secretsmanager"
        )


def runner_machine(app: App, kind: str, service: str) -> Target | None:
    """The runner's resource of a `Way.on` kind, if it has one, as a service's requests see it."""
    resource = {"instance": "instance/i-", "launch-template": "launch-template/lt-"}.get(
        kind.removeprefix("arn:aws:ec2:*:*:").removesuffix("/*")
    )
    if resource is None:
        return None
    tags = (*layout.tags(app, layout.runner_name(app)).items(),)
    arn = layout.arn(app, "ec2", resource, _EC2_ID)
    machine = _owned(app, arn, tags, "ssm" if service == "ssm" else "ec2")
    has_profile = service == "ec2" and resource.startswith("instance")
    profile = layout.runner_profile_arn(app)
    return machine.given("ec2:InstanceProfile", profile) if has_profile else machine


def iam(app: App, *resources: Text) -> Target:
    """IAM resources of this account. A colon in a path is left out: it fools patterns, and would
    make every scoped grant look as if it reached further."""
    own = (("aws:ResourceAccount", app.install.text(ACCOUNT_ID)),)
    return Target(resources, ("arn:aws:iam::*:*:*",), own)


def iam_name(arn: Text, kind: str) -> Text | None:
    """What follows `role/` or `policy/` in an ARN, if it is of that kind."""
    pieces = parts(arn)
    for index, piece in enumerate(pieces):
        if isinstance(piece, str) and f":{kind}/" in piece:
            return join(piece.partition(f":{kind}/")[2], *pieces[index + 1 :])
    return None


def renamed(arns: Iterable[Text | None], kind: str, prefix: Text) -> list[Text]:
    """The names of the ARNs of one kind, each under another prefix."""
    return [join(prefix, name) for arn in arns if arn and (name := iam_name(arn, kind))]


def role(app: App, actor: Actor) -> Target:
    """The role, or the roles, that an actor stands for."""
    target = iam(app, actor.arn or layout.arn(app, "iam", "role/?*"))
    return replace(target, tags=actor.tags, tag_prefixes=("aws", "iam"))


def _owned(app: App, arn: Text, tags: Pairs, service: str) -> Target:
    own = (("aws:ResourceAccount", app.install.text(ACCOUNT_ID)),)
    return Target((arn,), fixed=own, tags=tags, tag_prefixes=("aws", service))
