"""Clients of AWS that sign in as one install, whatever the process's own credentials are."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from policykit.core.errors import error
from policykit.core.extras import needing

_FILES = {"AWS_CONFIG_FILE": "config_file", "AWS_SHARED_CREDENTIALS_FILE": "credentials_file"}
_AMBIENT = ("env", "ec2-credentials-file", "boto-config", "container-role", "iam-role")
_ATTEMPTS = 8


def client(
    service: str,
    credentials: Mapping[str, str] | None,
    region: str | None = None,
    endpoint: str | None = None,
) -> Any:
    """`credentials` has AWS's own environment variables. None leaves the choice to boto3."""
    with needing("aws", "calling AWS"):
        import boto3
        from botocore.config import Config
        from botocore.session import Session

    config = Config(retries={"mode": "standard", "total_max_attempts": _ATTEMPTS})
    if credentials is None:
        session = boto3.Session(region_name=region)
        return session.client(service, endpoint_url=endpoint, config=config)  # type: ignore[call-overload]
    own = Session()
    own.register_component("data_loader", _models())
    for variable, setting in _FILES.items():
        if variable in credentials:
            own.set_config_variable(setting, credentials[variable])
    if "AWS_ACCESS_KEY_ID" in credentials and "AWS_SECRET_ACCESS_KEY" in credentials:
        key, secret = credentials["AWS_ACCESS_KEY_ID"], credentials["AWS_SECRET_ACCESS_KEY"]
        own.set_credentials(key, secret, credentials.get("AWS_SESSION_TOKEN"))
    elif "AWS_PROFILE" in credentials:
        own.set_config_variable("profile", credentials["AWS_PROFILE"])
        for source in _AMBIENT:
            own.get_component("credential_provider").remove(source)
    else:
        help = "set `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or `AWS_PROFILE`"
        raise error("the install's credentials have nothing for AWS", help=help)
    region = region or credentials.get("AWS_REGION") or credentials.get("AWS_DEFAULT_REGION")
    endpoint = endpoint or credentials.get("AWS_ENDPOINT_URL")
    return own.create_client(service, region, endpoint_url=endpoint, config=config)


@cache
def _models() -> Any:
    """The descriptions of AWS's APIs, which would otherwise be parsed again for each install."""
    from botocore.loaders import create_loader

    return create_loader()
