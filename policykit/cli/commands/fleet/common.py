"""Options that the fleet's subcommands share."""

import argparse
from collections.abc import Sequence

from policykit.cli import options
from policykit.core.errors import did_you_mean, error
from policykit.fleet.model import Principal, Selection
from policykit.log import DEFAULT_LOG

_FIELDS = ("id", "tenant", "environment", "cloud", "owner", "app_version")


def add_fleet(parser: argparse.ArgumentParser) -> None:
    """`--db`, `--format`, and who is acting."""
    help = f"the fleet's database, which is also the log (default: {DEFAULT_LOG})"
    parser.add_argument("--db", metavar="URL-or-path", default=DEFAULT_LOG, help=help)
    options.add_format(parser)
    group = parser.add_argument_group("who is acting (default: the security team)")
    group.add_argument("--tenant", metavar="NAME", help="this tenant, who sees no other")
    group.add_argument("--owner", metavar="NAME", help="this owner of installs in that tenant")


def principal(arguments: argparse.Namespace) -> Principal:
    return Principal(tenant=arguments.tenant, owner=arguments.owner)


def add_selection(parser: argparse.ArgumentParser) -> None:
    help = f"select by {', '.join(_FIELDS)} or label.NAME; repeat a key for any of its values"
    parser.add_argument("--where", metavar="KEY=VALUE", action="append", default=[], help=help)


def selection(arguments: argparse.Namespace) -> Selection:
    values: dict[str, frozenset[str]] = {}
    labels: dict[str, str] = {}
    for written in arguments.where:
        key, equals, value = written.partition("=")
        if not equals:
            raise error(f"`--where {written}` has no value", help="write it as KEY=VALUE")
        if key.startswith("label."):
            if labels.setdefault(key.removeprefix("label."), value) != value:
                raise error(f"`{key}` can be selected by only one value")
        elif (field := key.replace("-", "_")) in _FIELDS:
            values[f"{field}s"] = values.get(f"{field}s", frozenset()) | {value}
        else:
            help = did_you_mean(key, _FIELDS) or f"use {', '.join(_FIELDS)} or label.NAME"
            raise error(f"installs cannot be selected by `{key}`", help=help)
    return Selection(**values, labels=labels)


def add_directories(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for packages with infrastructure")
    group.add_argument("--credentials", metavar="DIR", help="has an INSTALL.toml for each install")
    help = "where state is kept (default: FILE.states, beside a SQLite database)"
    group.add_argument("--states", metavar="DIR", help=help)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
