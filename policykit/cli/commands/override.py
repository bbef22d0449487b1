"""Lifts one rule for one install in an emergency. It expires, and every use is logged.

examples:
  policykit override create --install acme --rule stateful-delete --person "on-call lead" \\
      --reason "restore from backup" --expires 2h --log hook.db
  policykit override revoke 3f9c2a7be410 --log hook.db

It lifts violations only: a rule that is undecided, a timeout or an unreadable job still denies.
"""

import argparse
import re
from datetime import UTC, datetime, timedelta

from msgspec import to_builtins

from policykit.admission.hook.overrides import Override, OverrideRequest
from policykit.api.overrides import create_override, list_overrides, revoke_override
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import error
from policykit.core.wording import listed
from policykit.log import DEFAULT_LOG
from policykit.log.queries import moment

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["create", "list", "revoke"],
        default="list",
        help="default: list",
    )
    parser.add_argument("id", metavar="ID", nargs="?", help="the override to revoke")
    parser.add_argument("--all", action="store_true", help="also list those that have ended")
    help = f"the hook's log (default: {DEFAULT_LOG})"
    parser.add_argument("--log", metavar="URL-or-path", default=DEFAULT_LOG, help=help)
    options.add_format(parser)
    group = parser.add_argument_group("create needs all of these")
    help = "the one install that it holds for"
    group.add_argument("--install", "--install-id", metavar="ID", help=help)
    group.add_argument("--rule", metavar="ID", help="as a finding names it")
    group.add_argument("--person", metavar="NAME", help="who answers for it")
    group.add_argument("--reason", metavar="TEXT", help="why, for the log")
    help = "such as 30m, 2h or 1d, or a time (by default in UTC); 7 days at most"
    group.add_argument("--expires", metavar="WHEN", help=help)


def run(arguments: argparse.Namespace) -> int:
    overrides = _act(arguments)
    if arguments.format == "json":
        show_json({"overrides": to_builtins(overrides)})
    else:
        show_lines(map(style(), list(map(_line, overrides)) or ["no override is in force"]))
    return 0


def _act(arguments: argparse.Namespace) -> list[Override]:
    action, log = arguments.action, arguments.log
    said = {name: getattr(arguments, name) for name in OverrideRequest.__struct_fields__}
    if (action == "revoke") != bool(arguments.id):
        raise error(f"`override {action}` takes {'no id' if arguments.id else 'an id'}")
    if action == "create":
        if missing := [f"--{name}" for name, value in said.items() if not value]:
            raise error(f"an override needs {listed(missing, most=len(said))}")
        said["expires"] = _expiry(said["expires"])
        return [create_override(**said, log=log)]
    if given := [f"--{name}" for name, value in said.items() if value]:
        raise error(f"only `override create` takes {listed(given)}")
    if action == "revoke":
        return [revoke_override(arguments.id, log=log)]
    return list_overrides(ended=arguments.all, log=log)


def _expiry(text: str) -> datetime | timedelta:
    if span := re.fullmatch(r"(\d{1,6})([smhd])", text):
        return timedelta(**{_UNITS[span[2]]: int(span[1])})
    return moment(text, end=True)


def _line(one: Override) -> str:
    state = "revoked" if one.revoked else "until" if one.in_force(datetime.now(UTC)) else "expired"
    when = f"{state} {one.revoked or one.expires:%F %R} UTC"
    return f"{one.id}  {one.rule} for {one.install}, {when}, by {one.person}: {one.reason}"
