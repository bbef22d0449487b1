"""Makes an ECDSA P-256 key pair, to sign packs, approvals, packages or a log's checkpoints.

example:
  policykit keygen vendor.key     # also writes vendor.pub, the half to hand out
"""

import argparse
from pathlib import Path

import policykit
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "where to write the private key (default: policykit.key)"
    parser.add_argument("file", metavar="FILE", nargs="?", type=Path, help=help)
    parser.add_argument("--out", metavar="FILE", type=Path, help="the same as FILE")
    options.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    pair = policykit.keygen(arguments.out or arguments.file or "policykit.key")
    if arguments.format == "json":
        show_json({"private": str(pair.private), "public": str(pair.public), "id": pair.id})
    else:
        lines = [f"wrote {pair.private} (keep it secret)", f"wrote {pair.public}", f"id {pair.id}"]
        show_lines(map(style(), lines))
    return 0
