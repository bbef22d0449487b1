"""Reads a subscription through Resource Manager."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from msgspec import convert

from policykit.clouds.azure.live.subscription import Assignment, Definition, Federation, Identity
from policykit.clouds.live import TIMEOUT, Connection, UnreadError, paged
from policykit.core.errors import error
from policykit.core.extras import needing

with needing("azure", "reading an Azure subscription"):
    from azure import identity as sign_in
    from azure.core.exceptions import AzureError
    from azure.core.pipeline import policies
    from azure.core.rest import HttpRequest
    from azure.mgmt.authorization import AuthorizationManagementClient
    from azure.mgmt.core import ARMPipelineClient

_T = TypeVar("_T")
_PUBLIC = "https://management.azure.com"
_IDENTITIES = "Microsoft.ManagedIdentity/userAssignedIdentities"
_WITH_CONDITIONS = "2022-05-01-preview"
"""The stable version leaves out the conditions that a role definition carries."""


class Api:
    def __init__(self, connection: Connection) -> None:
        if connection.account_id is None:
            raise error("name the subscription to read", help="pass `--account-id`")
        self._id, self._url = connection.account_id, connection.endpoint or _PUBLIC
        self._signing: Any = policies.SansIOHTTPPolicy()
        if not connection.in_clear:
            credential = _credential(connection.credentials)
            self._signing = policies.BearerTokenCredentialPolicy(
                credential, f"{self._url}/.default"
            )
        self._retry = policies.RetryPolicy(retry_status=7, retry_on_status_codes=[429])
        self._identities: dict[str | None, list[Identity]] = {}

    def id(self) -> str:
        return self._id

    def identities(self, group: str | None) -> Sequence[Identity]:
        # A subscription's list silently leaves out what the caller may not read. A group's fails.
        scope = f"/subscriptions/{self._id}" + (f"/resourceGroups/{group}" if group else "")
        if group not in self._identities:
            path = f"{scope}/providers/{_IDENTITIES}"
            self._identities[group] = self._list(f"{_IDENTITIES}/read", path, Identity)
        return self._identities[group]

    def federations(self, identity: Identity) -> Sequence[Federation]:
        call = f"{_IDENTITIES}/federatedIdentityCredentials/read"
        return self._list(call, f"{identity.id}/federatedIdentityCredentials", Federation)

    @cached_property
    def assignments(self) -> Sequence[Assignment]:
        call = "Microsoft.Authorization/roleAssignments/read"
        with _calling(call), self._authorization("2022-04-01") as client:
            found = paged(call, client.role_assignments.list_for_subscription().by_page())
            return [_record(each.serialize(keep_readonly=True), Assignment) for each in found]

    def definition(self, id: str) -> Definition:
        call = "Microsoft.Authorization/roleDefinitions/read"
        with _calling(call), self._authorization(_WITH_CONDITIONS) as client:
            found = client.role_definitions.get_by_id(id.lstrip("/"))
            return _record(found.serialize(keep_readonly=True), Definition)

    def _authorization(self, version: str) -> Any:
        unused: Any = object()
        return AuthorizationManagementClient(
            unused,
            self._id,
            api_version=version,
            base_url=self._url,
            authentication_policy=self._signing,
            retry_policy=self._retry,
            read_timeout=TIMEOUT,
        )

    def _list(self, call: str, path: str, kind: type[_T]) -> list[_T]:
        """The authorization SDK has no call for identities."""
        with _calling(call):
            pages = self._pages(f"{self._url}{path}?api-version=2023-01-31")
            return [_record(item, kind) for item in paged(call, pages)]

    def _pages(self, url: str | None) -> Iterator[list[Any]]:
        steps = [self._retry, self._signing]
        with ARMPipelineClient[Any, Any](self._url, policies=steps, read_timeout=TIMEOUT) as client:
            while url:
                reply = client.send_request(HttpRequest("GET", url))
                if reply.status_code == 404 and "ResourceGroupNotFound" in reply.text():
                    return
                reply.raise_for_status()
                page = reply.json()
                yield page["value"]
                url = page.get("nextLink")


def _credential(variables: Mapping[str, str] | None) -> Any:
    if variables is None:
        return sign_in.DefaultAzureCredential()
    tenant, client, secret = (
        variables.get(f"AZURE_{name}") or variables.get(f"ARM_{name}")
        for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")
    )
    if not (tenant and client and secret):
        help = "set `AZURE_TENANT_ID`, `AZURE_CLIENT_ID` and `AZURE_CLIENT_SECRET`"
        raise error("the install's credentials have nothing for Azure", help=help)
    return sign_in.ClientSecretCredential(tenant, client, secret)


def _record(resource: Any, kind: type[_T]) -> _T:
    return convert(resource | resource["properties"], kind)


@contextmanager
def _calling(permission: str) -> Iterator[None]:
    try:
        yield
    except AzureError as cause:
        raise UnreadError.of(permission, cause) from None
    except (ValueError, TypeError, KeyError, AttributeError):
        raise UnreadError.of(permission, "the reply is not Resource Manager's") from None
