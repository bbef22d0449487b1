"""Reads a project through the IAM and Resource Manager APIs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

from msgspec import convert

from policykit.clouds.gcp.live.project import (
    AllowPolicy,
    Binding,
    Condition,
    CustomRole,
    Key,
    ServiceAccount,
)
from policykit.clouds.live import TIMEOUT, Connection, UnreadError, paged
from policykit.core.errors import error
from policykit.core.extras import needing

with needing("gcp", "reading a GCP project"):
    import grpc
    from google.api_core import exceptions, retry
    from google.auth import load_credentials_from_file
    from google.auth.exceptions import GoogleAuthError
    from google.cloud.iam_admin_v1 import IAMClient
    from google.cloud.resourcemanager_v3 import ProjectsClient
    from google.oauth2.credentials import Credentials

_T = TypeVar("_T")
_WITH_CONDITIONS = {"requested_policy_version": 3}


class Api:
    def __init__(self, connection: Connection) -> None:
        if connection.account_id is None:
            raise error("name the project to read", help="pass `--account-id`")
        self._project = f"projects/{connection.account_id}"
        self._connection = connection
        passing = retry.if_exception_type(exceptions.TooManyRequests, exceptions.ServiceUnavailable)
        self._options = {"retry": retry.Retry(passing, 0.5, timeout=TIMEOUT), "timeout": TIMEOUT}

    @cached_property
    def accounts(self) -> Sequence[ServiceAccount]:
        call, request = "iam.serviceAccounts.list", {"name": self._project, "page_size": 100}
        with _calling(call):
            pages = self._iam.list_service_accounts(request, **self._options).pages
            found = paged(call, (page.accounts for page in pages))
            return [_record(account, ServiceAccount) for account in found]

    @cached_property
    def policy(self) -> AllowPolicy:
        request = {"resource": self._project, "options": _WITH_CONDITIONS}
        with _calling("resourcemanager.projects.getIamPolicy"), self._client(ProjectsClient) as crm:
            return _policy(crm.get_iam_policy(request, **self._options))

    def account_policy(self, email: str) -> AllowPolicy:
        request = {"resource": self._account(email), "options": _WITH_CONDITIONS}
        with _calling("iam.serviceAccounts.getIamPolicy"):
            return _policy(self._iam.get_iam_policy(request, **self._options))

    def keys(self, email: str) -> Sequence[Key]:
        request = {"name": self._account(email)}
        with _calling("iam.serviceAccountKeys.list"):
            reply = self._iam.list_service_account_keys(request, **self._options)
            return [_record(key, Key) for key in reply.keys]

    def role(self, name: str) -> CustomRole:
        with _calling("iam.roles.get"):
            return _record(self._iam.get_role({"name": name}, **self._options), CustomRole)

    def _account(self, email: str) -> str:
        return f"{self._project}/serviceAccounts/{email}"

    @cached_property
    def _iam(self) -> Any:
        return self._client(IAMClient)

    def _client(self, kind: Any) -> Any:
        connection = self._connection
        host = urlsplit(connection.endpoint).netloc if connection.endpoint else None
        if connection.in_clear:
            transport = kind.get_transport_class("grpc")(channel=grpc.insecure_channel(host))
            return kind(transport=transport)
        credentials = _credentials(connection.credentials)
        return kind(credentials=credentials, client_options={"api_endpoint": host})


def _credentials(variables: Mapping[str, str] | None) -> object:
    if variables is None:
        return None
    if token := variables.get("GOOGLE_OAUTH_ACCESS_TOKEN"):
        return Credentials(token)  # type: ignore[no-untyped-call]
    if file := variables.get("GOOGLE_APPLICATION_CREDENTIALS"):
        return load_credentials_from_file(file)[0]  # type: ignore[no-untyped-call]
    help = "set `GOOGLE_OAUTH_ACCESS_TOKEN` or `GOOGLE_APPLICATION_CREDENTIALS`"
    raise error("the install's credentials have nothing for GCP", help=help)


def _record(message: Any, kind: type[_T]) -> _T:
    names = {"use_integers_for_enums": False, "preserving_proto_field_name": False}
    return convert(type(message).to_dict(message, **names), kind)


def _policy(message: Any) -> AllowPolicy:
    bindings = (
        Binding(
            each.role,
            tuple(each.members),
            Condition(each.condition.expression) if each.condition.expression else None,
        )
        for each in message.bindings
    )
    return AllowPolicy(message.etag.hex(), tuple(bindings))


@contextmanager
def _calling(permission: str) -> Iterator[None]:
    try:
        yield
    except (exceptions.GoogleAPIError, GoogleAuthError, grpc.RpcError, ValueError) as cause:
        raise UnreadError.of(permission, cause) from None
