"""Reads an install's identities from Resource Manager, or from a saved export."""

from pathlib import Path

from policykit.clouds.azure.live.account import AzureAccount, compiled_runner
from policykit.clouds.azure.live.subscription import Export
from policykit.clouds.live import Account, Connection

__all__ = ["compiled_runner", "connect", "saved"]


def connect(connection: Connection) -> Account:
    from policykit.clouds.azure.live.api import Api

    return AzureAccount(Api(connection))


def saved(export: Path) -> Account:
    return AzureAccount(Export(export))
