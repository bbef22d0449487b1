"""Prints the JSON Schema of `policykit.toml`, or of what `--format json` prints.

example:
  policykit schema settings > policykit.schema.json
"""

import argparse
from importlib.resources import files

from policykit.cli.console import show_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["settings", "output"], help="what the schema describes")


def run(arguments: argparse.Namespace) -> int:
    schema = files("policykit.output") / "schemas" / f"{arguments.name}.json"
    show_lines(schema.read_text("utf-8").splitlines())
    return 0
