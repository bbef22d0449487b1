"""Options that several commands share."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import policykit
from policykit.checks.rules.selection import Engine
from policykit.core.errors import error
from policykit.review.pack.names import pack_at

if TYPE_CHECKING:
    from policykit.review.approval.model import Approval


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    choices = ["text", "json", *more]
    parser.add_argument("--format", choices=choices, default="text", help="default: text")


def add_verbose(parser: argparse.ArgumentParser) -> None:
    help = "show notes in full, and waived findings"
    parser.add_argument("-v", "--verbose", action="store_true", help=help)


def add_install(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the install (a value left out stands for every value)")
    group.add_argument("--cloud", choices=["aws", "azure", "gcp"], help="default: the app's own")
    group.add_argument("--install-id", metavar="ID", help="the install's id")
    group.add_argument("--account-id", metavar="ID", help="account, subscription or project")
    group.add_argument("--region", help="where it is installed")
    group.add_argument(
        "--input",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        type=_pair,
        help="the value of one of the app's inputs",
    )
    help = "a service control policy, or a directory of those at another level of the organization"
    group.add_argument("--scp", metavar="FILE", action="append", default=[], type=Path, help=help)


def install(arguments: argparse.Namespace) -> policykit.Install:
    return policykit.Install(
        arguments.install_id, arguments.account_id, arguments.region, dict(arguments.input)
    )


def load(arguments: argparse.Namespace, path: Path) -> policykit.App:
    """An app's directory, or a review pack, which stands for the app that it holds."""
    if pack := pack_at(path):
        from policykit.api.verifying import load_pack

        return load_pack(
            pack, install=install(arguments), cloud=arguments.cloud, scps=arguments.scp
        )
    return policykit.load(
        path, install=install(arguments), cloud=arguments.cloud, scps=arguments.scp
    )


def add_engine(parser: argparse._ActionsContainer, choices: Sequence[str] = tuple(Engine)) -> None:
    help = "what runs the rules (default: embedded, then the real program for what that lacks)"
    parser.add_argument("--engine", choices=list(map(str, choices)), default="auto", help=help)
    parser.add_argument("--opa-url", metavar="URL", help="use this running OPA server")


def add_rules(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("rules")
    add_own_rules(group)
    add_engine(group)
    help = "the day against which waivers and approvals expire (default: today)"
    group.add_argument("--date", metavar="YYYY-MM-DD", type=day, help=help)


def add_own_rules(group: argparse._ActionsContainer) -> None:
    help = "a Rego or Kyverno file, or a directory of them; no vendor waiver applies"
    group.add_argument("--rules", metavar="PATH", action="append", default=[], type=Path, help=help)
    help = "a shipped package, such as security-advanced, or one in the lock file"
    group.add_argument("--package", metavar="NAME", action="append", default=[], help=help)
    add_trust(group)


def add_trust(group: argparse._ActionsContainer) -> None:
    help = (
        "a public key whose packages may load, or a directory of them (default: $POLICYKIT_TRUST)"
    )
    group.add_argument("--trust", metavar="FILE", action="append", default=[], help=help)
    help = "the packages' lock file (default: policykit.lock)"
    group.add_argument("--lock", metavar="FILE", type=Path, help=help)


def rules(arguments: argparse.Namespace) -> policykit.Rules:
    return locked(named_rules(arguments), arguments)


def named_rules(arguments: argparse.Namespace) -> policykit.Rules:
    return policykit.Rules(
        paths=arguments.rules,
        packages=arguments.package,
        engine=Engine(arguments.engine),
        opa_url=arguments.opa_url,
    )


def locked(named: policykit.Rules, arguments: argparse.Namespace) -> policykit.Rules:
    if not (named.packages or arguments.lock):
        return named
    from policykit.packages.locking import with_locked

    return with_locked(named, arguments.lock, arguments.trust)


def add_promises(parser: argparse.ArgumentParser) -> None:
    help = "the customer's promises, in the form of policykit.toml; no vendor waiver applies"
    parser.add_argument(
        "--promises", metavar="FILE", action="append", default=[], type=Path, help=help
    )


def add_toggles(group: argparse._ActionsContainer, being: str = "switched") -> None:
    for flag, state in (("--enable", "on"), ("--disable", "off")):
        help = f"a role that is {being} {state}"
        group.add_argument(flag, metavar="ROLE", action="append", default=[], help=help)


def toggles(arguments: argparse.Namespace) -> dict[str, bool]:
    return dict.fromkeys(arguments.enable, True) | dict.fromkeys(arguments.disable, False)


def add_approval(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the customer's approval")
    help = "refuse what goes beyond this approval, and run the rules and promises in it"
    group.add_argument("--approval", metavar="FILE", type=Path, help=help)
    help = "the approver's public key; repeat it to trust several"
    group.add_argument(
        "--approval-key", metavar="FILE", action="append", default=[], type=Path, help=help
    )


def approval(arguments: argparse.Namespace) -> Approval | None:
    if arguments.approval is None:
        if arguments.approval_key:
            raise error("`--approval-key` checks an approval", help="add `--approval FILE`")
        return None
    from policykit.api.approving import load_approval

    return load_approval(arguments.approval, *arguments.approval_key)


def add_verification(parser: argparse.ArgumentParser) -> None:
    help = "what runs the pack's rules (default: embedded, which starts no program)"
    parser.add_argument("--engine", choices=["embedded", "auto"], default="embedded", help=help)
    help = "only warn of files that this installation cannot recompute"
    parser.add_argument("--allow-unconfirmed", action="store_true", help=help)


def add_stack(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where to write")
    help = "leave out the network and the runner's machine"
    parser.add_argument("--roles-only", action="store_true", help=help)
    help = "where the stack will be published, for the console link"
    parser.add_argument("--template-url", metavar="URL", help=help)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    return name, value


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2030-01-31") from None
