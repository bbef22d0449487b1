"""IAM's records of roles and policies, from its API or from an export of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from msgspec import Struct, convert
from msgspec.structs import replace

from policykit.clouds.aws import catalog
from policykit.clouds.aws.session import client
from policykit.clouds.live import Connection, UnreadError, paged, read_export
from policykit.core.errors import error
from policykit.core.extras import needing

Document: TypeAlias = dict[str, Any] | str
"""As text, it is JSON that may be URL-encoded."""
_COMMAND = "aws iam get-account-authorization-details"
_SIGNING_REGION = "us-east-1"


class _Record(Struct, frozen=True, rename="pascal"):
    pass


class Inline(_Record, frozen=True):
    policy_name: str
    policy_document: Document


class Attached(_Record, frozen=True):
    policy_arn: str


class Boundary(_Record, frozen=True):
    permissions_boundary_arn: str


class Tag(_Record, frozen=True):
    key: str
    value: str


class RoleRecord(_Record, frozen=True):
    role_name: str
    arn: str
    assume_role_policy_document: Document | None = None
    role_policy_list: tuple[Inline, ...] | None = None
    attached_managed_policies: tuple[Attached, ...] | None = None
    permissions_boundary: Boundary | None = None
    tags: tuple[Tag, ...] = ()


class _Version(_Record, frozen=True):
    document: Document | None = None
    version_id: str = ""
    is_default_version: bool = False


class _Managed(_Record, frozen=True):
    arn: str
    default_version_id: str | None = None
    policy_version_list: tuple[_Version, ...] = ()


class _Details(_Record, frozen=True):
    role_detail_list: tuple[RoleRecord, ...] | None = None
    policies: tuple[_Managed, ...] | None = None
    is_truncated: bool = False
    marker: str | None = None
    next_token: str | None = None


class Iam(Protocol):
    @property
    def roles(self) -> Sequence[RoleRecord]:
        """With at least their trust policies."""

    def ensure_whole(self) -> None:
        """Raises `UnreadError` if the account may have roles that are not listed."""

    def detail(self, role: RoleRecord) -> RoleRecord: ...

    def document(self, arn: str) -> Document:
        """The version of a managed policy that is in force."""


class Export:
    def __init__(self, path: Path) -> None:
        self._details = read_export(path, _Details, _COMMAND)
        if self._details.role_detail_list is None and self._details.policies is None:
            raise error(f"{path} has no `RoleDetailList`", help=f"save the output of `{_COMMAND}`")
        self.roles = self._details.role_detail_list or ()

    def ensure_whole(self) -> None:
        if self._details.is_truncated or self._details.marker or self._details.next_token:
            raise UnreadError("the export is only one page of the account")
        if not self.roles:
            raise UnreadError("the export lists no role, as if `--filter` left them out")

    def detail(self, role: RoleRecord) -> RoleRecord:
        return role

    def document(self, arn: str) -> Document:
        for policy in (each for each in self._details.policies or () if each.arn == arn):
            for version in policy.policy_version_list:
                in_force = version.is_default_version
                if policy.default_version_id and version.version_id:
                    in_force = version.version_id == policy.default_version_id
                if in_force and version.document is not None:
                    return version.document
        if arn.startswith(catalog.MANAGED_ARN_PREFIX) and (known := catalog.managed_policy(arn)):
            return dict(known.document)
        raise UnreadError(f"the export lacks the policy `{arn}`")


class Api:
    """Asks for one role at a time, so that it needs no right to read the account's others."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._documents: dict[str, Document] = {}

    @cached_property
    def _iam(self) -> Any:
        """Made at the first call, since a profile that is missing fails as a call does."""
        connection = self._connection
        return client("iam", connection.credentials, _SIGNING_REGION, connection.endpoint)

    @cached_property
    def roles(self) -> Sequence[RoleRecord]:
        with _calling():
            return convert(self._all("list_roles", "Roles"), list[RoleRecord])

    def ensure_whole(self) -> None:
        """Every page was read, or `roles` has raised."""

    def detail(self, role: RoleRecord) -> RoleRecord:
        name = {"RoleName": role.role_name}
        with _calling():
            inline = [
                self._iam.get_role_policy(**name, PolicyName=policy)
                for policy in self._all("list_role_policies", "PolicyNames", **name)
            ]
            attached = self._all("list_attached_role_policies", "AttachedPolicies", **name)
            return replace(
                convert(self._iam.get_role(**name)["Role"], RoleRecord),
                role_policy_list=convert(inline, tuple[Inline, ...]),
                attached_managed_policies=convert(attached, tuple[Attached, ...]),
            )

    def document(self, arn: str) -> Document:
        if arn not in self._documents:
            with _calling():
                default = self._iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
                version = self._iam.get_policy_version(PolicyArn=arn, VersionId=default)
                self._documents[arn] = version["PolicyVersion"]["Document"]
        return self._documents[arn]

    def _all(self, call: str, key: str, **arguments: str) -> list[Any]:
        pages = self._iam.get_paginator(call).paginate(**arguments)
        return list(paged(call, (page[key] for page in pages)))


@contextmanager
def _calling() -> Iterator[None]:
    with needing("aws", "calling AWS"):
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.parsers import ResponseParserError

    try:
        yield
    except ClientError as cause:
        fault = cause.response.get("Error", {})
        summary = f"{fault.get('Code')}: {fault.get('Message')}"
        raise UnreadError.of(f"iam:{cause.operation_name}", summary) from None
    except BotoCoreError as cause:
        raise UnreadError.of("iam", cause) from None
    except (ResponseParserError, KeyError, ValueError):
        raise UnreadError.of("iam", "the reply is not IAM's") from None
