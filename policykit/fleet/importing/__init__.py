"""Reads a list of installs from CSV, YAML or the `installs/` directory of an app."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from policykit.core.errors import error
from policykit.core.files import MEGABYTE, read_source
from policykit.fleet.importing.app_directory import app_rows
from policykit.fleet.importing.csv_file import csv_rows
from policykit.fleet.importing.rows import Listing, listing
from policykit.fleet.importing.yaml_file import yaml_rows

MAX_BYTES = 16 * MEGABYTE


def read_listing(path: Path, defaults: Mapping[str, str]) -> Listing:
    """`defaults` fills in the fields that an install leaves empty."""
    if path.is_dir():
        return listing(list(app_rows(path, defaults)), path, defaults)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise error(f"{path} is a workbook", help="save the sheet as CSV")
    # Any line may hold the value of a sensitive input.
    source = replace(read_source(path, limit=MAX_BYTES), quotable=False)
    read = yaml_rows if path.suffix.lower() in (".yaml", ".yml", ".json") else csv_rows
    return listing(list(read(source)), path, defaults)
