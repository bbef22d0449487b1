"""Reads an install's service accounts from Google's APIs, or from a saved export."""

from pathlib import Path

from policykit.clouds.gcp.live.account import GcpAccount, compiled_runner
from policykit.clouds.gcp.live.project import Export
from policykit.clouds.live import Account, Connection

__all__ = ["compiled_runner", "connect", "saved"]


def connect(connection: Connection) -> Account:
    from policykit.clouds.gcp.live.api import Api

    return GcpAccount(Api(connection))


def saved(export: Path) -> Account:
    return GcpAccount(Export(export))
