"""Verifies a review pack, and signs an approval that `check`, `admit` and `serve` enforce.

example:
  policykit approve review/ --key customer.key --vendor-key vendor.pub --expires 2030-01-31
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from policykit.api.approving import Approved, approve
from policykit.checks.rules.selection import Engine, Rules
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.published import Data, finding_data
from policykit.core.wording import counted
from policykit.output.diagnostics import findings_lines
from policykit.review.pack.render import verification_data, verification_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pack", metavar="PACK", type=Path, help="the review pack's directory")
    parser.add_argument("--key", metavar="FILE", type=Path, required=True, help="your private key")
    help = "the vendor's public key; without it the pack's signer is not checked"
    parser.add_argument(
        "--vendor-key", metavar="FILE", action="append", default=[], type=Path, help=help
    )
    parser.add_argument("--out", metavar="FILE", type=Path, help="default: PACK.approval.json")
    parser.add_argument("--approver", metavar="NAME", default="", help="default: your key's id")
    help = "a condition in words, shown wherever the approval is used, and not enforced"
    parser.add_argument("--condition", metavar="TEXT", action="append", default=[], help=help)
    help = "the last day on which it holds (default: in a year)"
    parser.add_argument("--expires", metavar="YYYY-MM-DD", type=options.day, help=help)
    help = "the day of the approval (default: today)"
    parser.add_argument("--date", metavar="YYYY-MM-DD", type=options.day, help=help)
    options.add_own_rules(parser)
    options.add_promises(parser)
    options.add_verification(parser)
    options.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    approved = approve(
        arguments.pack,
        arguments.key,
        out=arguments.out,
        vendor_keys=arguments.vendor_key,
        approver=arguments.approver,
        conditions=arguments.condition,
        expires=arguments.expires,
        rules=options.locked(Rules(paths=arguments.rules, packages=arguments.package), arguments),
        engine=Engine(arguments.engine),
        promises=arguments.promises,
        allow_unconfirmed=arguments.allow_unconfirmed,
        today=arguments.date,
    )
    if arguments.format == "json":
        show_json(_data(approved))
    else:
        show_lines(_lines(approved))
    return 0 if approved.file else 1


def _data(approved: Approved) -> Data:
    approval = approved.approval
    return {
        "file": approved.file and str(approved.file),
        "approval": approval
        and {
            "approver": approval.approver,
            "date": str(approval.date),
            "expires": str(approval.expires),
            "conditions": list(approval.conditions),
            "digest": approval.app.digest,
            "rules": sorted(approval.additions.rules),
            "promises": sorted(approval.additions.promises),
            "packages": list(approval.additions.packages),
        },
        "findings": [finding_data(finding) for finding in approved.unmet],
        "verification": verification_data(approved.verification),
    }


def _lines(approved: Approved) -> Iterator[str]:
    paint = style()
    yield from verification_lines(approved.verification, paint)
    if (approval := approved.approval) is None:
        yield "nothing was approved"
        return
    yield ""
    yield from findings_lines(approved.unmet, paint, verbose=False)
    if approved.unmet:
        yield paint("this version does not yet meet your rules and promises", "yellow")
    rules = counted(len(approval.additions.rules), "rule file")
    promises = counted(len(approval.additions.promises), "promise file")
    yield paint(f"approved by {approval.approver} until {approval.expires}")
    yield from (paint(f"on condition (shown, not enforced): {c}") for c in approval.conditions)
    yield paint(f"wrote {approved.file}, with {rules} and {promises}")
