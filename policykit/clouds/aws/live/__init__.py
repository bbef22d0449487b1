"""Reads an install's roles from IAM, or from a saved export."""

from pathlib import Path

from policykit.clouds.aws.live.account import AwsAccount, compiled_runner
from policykit.clouds.aws.live.iam import Api, Export
from policykit.clouds.live import Account, Connection

__all__ = ["compiled_runner", "connect", "saved"]


def connect(connection: Connection) -> Account:
    return AwsAccount(Api(connection))


def saved(export: Path) -> Account:
    return AwsAccount(Export(export))
