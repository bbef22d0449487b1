"""Shows the page of a built-in rule, or lists the rules.

example:
  policykit explain secret-read
"""

import argparse

import policykit
from policykit.cli import options
from policykit.cli.console import show_json, show_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "as a finding names it (default: list them all)"
    parser.add_argument("rule", metavar="ID", nargs="?", help=help)
    options.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    pages = [policykit.explain(arguments.rule)] if arguments.rule else policykit.rule_pages()
    if arguments.format == "json":
        rules = [{"id": p.rule, "summary": p.summary, "markdown": p.markdown} for p in pages]
        show_json({"rules": rules})
    elif arguments.rule:
        show_lines(pages[0].markdown.splitlines())
    else:
        width = max(len(page.rule) for page in pages)
        show_lines(f"{page.rule:<{width}}  {page.summary}" for page in pages)
    return 0
