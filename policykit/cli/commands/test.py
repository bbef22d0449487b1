"""Runs `*_test.rego` files and `kyverno-test.yaml` suites. Exits 1 unless all of them pass.

example:
  policykit test app/policies/
"""

import argparse
from collections import Counter

import policykit
from policykit.checks.rules.selection import Engine
from policykit.checks.rules.suites import Grade
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.published import location_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "rules with their tests, or a directory of them"
    parser.add_argument("paths", metavar="PATH", nargs="+", help=help)
    options.add_format(parser)
    help = "what runs the tests (default: embedded, then the real program for what that lacks)"
    parser.add_argument("--engine", choices=list(map(str, Engine)), default="auto", help=help)
    parser.add_argument("-v", "--verbose", action="store_true", help="list passing tests too")


def run(arguments: argparse.Namespace) -> int:
    tests = policykit.run_tests(*arguments.paths, engine=arguments.engine)
    counts = Counter(test.grade for test in tests)
    if arguments.format == "json":
        listed = [
            {
                "name": test.name,
                "result": str(test.grade),
                "location": location_data(test.location),
                "reason": test.reason,
            }
            for test in tests
        ]
        show_json({"tests": listed, "summary": {str(grade): counts[grade] for grade in Grade}})
    else:
        shown = (test for test in tests if arguments.verbose or test.grade is not Grade.PASSED)
        show_lines(map(_line, shown))
        show_lines([", ".join(f"{counts[grade]} {grade}" for grade in Grade)])
    return 1 if counts[Grade.FAILED] or counts[Grade.UNSUPPORTED] else 0


def _line(test: policykit.RuleTest) -> str:
    look = {Grade.PASSED: "green", Grade.FAILED: "red"}.get(test.grade, "yellow")
    words = [test.name, f"({test.location})" if test.location else "", test.reason]
    return f"{style()(test.grade, look)}: {style()(' '.join(filter(None, words)))}"
