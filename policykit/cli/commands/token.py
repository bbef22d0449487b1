"""Creates, lists and revokes the hook's bearer tokens. A running hook obeys at once.

examples:
  policykit token create runner-acme --scope submit --install acme --log hook.db
  policykit token revoke runner-acme --log hook.db

Once one exists, the hook asks for a token on loopback too, even after the last is revoked.
"""

import argparse
import sys

from msgspec import to_builtins

from policykit.admission.hook.tokens import Scope, Token
from policykit.api.tokens import create_token, list_tokens, revoke_token
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import error
from policykit.core.published import Data
from policykit.log import DEFAULT_LOG


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["create", "list", "revoke"],
        default="list",
        help="default: list",
    )
    parser.add_argument("name", metavar="NAME", nargs="?", help="who holds it, as the log will say")
    help = "what it may do; admin includes the others (default: submit)"
    parser.add_argument("--scope", choices=list(map(str, Scope)), action="append", help=help)
    help = "an install that it may touch (default: all)"
    parser.add_argument("--install", "--install-id", metavar="ID", action="append", help=help)
    parser.add_argument("--tenant", help="confine it to the installs that this tenant has")
    parser.add_argument("--owner", help="and to those of this owner")
    help = f"the hook's log (default: {DEFAULT_LOG})"
    parser.add_argument("--log", metavar="URL-or-path", default=DEFAULT_LOG, help=help)
    options.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    action, name, log = arguments.action, arguments.name, arguments.log
    if (action == "list") != (name is None):
        raise error(f"`token {action}` takes {'no name' if name else 'a name'}")
    if action == "create":
        return _create(arguments)
    if arguments.scope or arguments.install or arguments.tenant or arguments.owner:
        raise error("`--scope`, `--install`, `--tenant` and `--owner` are for `token create`")
    tokens = list_tokens(log=log) if action == "list" else [revoke_token(name, log=log)]
    if arguments.format == "json":
        show_json({"tokens": list(map(_data, tokens))})
    else:
        show_lines(map(style(), list(map(_line, tokens)) or ["no token has been created"]))
    return 0


def _create(arguments: argparse.Namespace) -> int:
    scopes = arguments.scope or [Scope.SUBMIT]
    secret = create_token(
        arguments.name,
        scopes,
        arguments.install,
        tenant=arguments.tenant,
        owner=arguments.owner,
        log=arguments.log,
    )
    if arguments.format == "json":
        show_json({"name": arguments.name, "token": secret})
    else:
        print(secret)
        print("keep this token now: only its digest is stored", file=sys.stderr)
    return 0


def _data(token: Token) -> Data:
    data: Data = to_builtins(token)
    return {**data.pop("holder"), **data}


def _line(token: Token) -> str:
    holder = token.holder
    whose = "/".join(filter(None, (holder.tenant, holder.owner)))
    installs = ", ".join(
        holder.installs or [f"the installs of {whose}" if whose else "every install"]
    )
    revoked = f", revoked {token.revoked:%F}" if token.revoked else ""
    scopes = ", ".join(holder.scopes)
    return f"{holder.name}: {scopes} for {installs} (created {token.created:%F}{revoked})"
