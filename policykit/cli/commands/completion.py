"""Prints a script that completes policykit's commands and options.

example:
  eval "$(policykit completion bash)"
"""

import argparse

import shtab

from policykit.cli.console import show_lines
from policykit.cli.parser import build_parser


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "the shell that will read the script"
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help=help)


def run(arguments: argparse.Namespace) -> int:
    show_lines([shtab.complete(build_parser(), arguments.shell)])
    return 0
