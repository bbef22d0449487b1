"""How to reach a running hook."""

import ipaddress
from os import PathLike

from msgspec import Struct

TOKEN_VARIABLE = "POLICYKIT_TOKEN"


class Remote(Struct, frozen=True):
    """A running `policykit serve`."""

    url: str
    token: str | None = None
    ca_file: str | PathLike[str] | None = None
    """PEM certificates to trust, in place of the system's."""
    timeout: float = 60
    """In seconds, for one job with all its retries."""

    def __repr__(self) -> str:
        """Leaves out the token."""
        return f"Remote({self.url!r})"


def is_loopback(host: str) -> bool:
    """No name is looked up, since what it stands for can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
