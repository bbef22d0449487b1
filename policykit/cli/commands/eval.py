"""Evaluates a `data.…` path over Rego and data files. Exits 1 if it is undefined.

example:
  policykit eval data.nuon.deny -d policies/tags.rego -i input.json
"""

import argparse
import sys
from pathlib import Path
from typing import Any

from msgspec.structs import replace

import policykit
from policykit.checks.rules.documents import read_value
from policykit.cli import options
from policykit.cli.console import show_json, show_lines
from policykit.core.errors import error
from policykit.core.files import read_source, read_stream
from policykit.engines.rego import dumps
from policykit.jobs.decoding import MAX_JOB_BYTES
from policykit.output.json_text import SCHEMA_VERSION


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", nargs="?", help="a path such as data.nuon.deny")
    help = "Rego, JSON or YAML files, or directories of them"
    parser.add_argument(
        "-d", "--data", metavar="FILE", nargs="+", action="extend", default=[], help=help
    )
    parser.add_argument("-i", "--input", metavar="FILE", help="JSON or YAML; `-` is standard input")
    options.add_format(parser)
    options.add_engine(parser, ["auto", "embedded", "opa"])


def run(arguments: argparse.Namespace) -> int:
    query, paths = arguments.query, arguments.data
    if query is None:  # It may follow the files, as it does for `opa eval`.
        if len(paths) < 2:
            raise error("name a query", help="such as `data.nuon.deny`")
        *paths, query = paths
    value = policykit.evaluate(
        query, paths, _input(arguments.input), engine=arguments.engine, opa_url=arguments.opa_url
    )
    if value is policykit.UNDEFINED:
        show_json({}) if arguments.format == "json" else show_lines(["undefined"])
        return 1
    # Rego's own printer keeps every digit of a number.
    as_json = {"schema_version": SCHEMA_VERSION, "value": value}
    show_lines([dumps(as_json if arguments.format == "json" else value)])
    return 0


def _input(name: str | None) -> Any:
    if name is None:
        return policykit.UNDEFINED
    source = (
        read_stream(sys.stdin.buffer, "<stdin>", MAX_JOB_BYTES)
        if name == "-"
        else read_source(Path(name), limit=MAX_JOB_BYTES)
    )
    return read_value(replace(source, quotable=False))
