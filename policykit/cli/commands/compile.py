"""Writes the install stack: roles, boundaries, secrets, network and runner, with an INSTALL.md.

examples:
  policykit compile app/ --out build/
  policykit compile app/ --out build/ --cloud gcp --roles-only --validate
"""

import argparse
from pathlib import Path

import policykit
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.published import finding_data
from policykit.output.diagnostics import findings_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "an app's directory, or a review pack"
    parser.add_argument("app", metavar="APP", type=Path, help=help)
    options.add_stack(parser)
    help = "run cfn-lint, checkov, bicep and terraform, as installed"
    parser.add_argument("--validate", action="store_true", help=help)
    help = "the install stack (default), or the roles as Nuon's own files"
    parser.add_argument("--emit", choices=["stack", "nuon"], default="stack", help=help)
    help = "write this package's Kyverno policies for the cluster too"
    parser.add_argument("--package", metavar="NAME", action="append", default=[], help=help)
    options.add_trust(parser)
    options.add_format(parser)
    options.add_verbose(parser)
    options.add_install(parser)


def run(arguments: argparse.Namespace) -> int:
    rules = options.locked(policykit.Rules(packages=arguments.package), arguments)
    compiled = policykit.compile(
        options.load(arguments, arguments.app),
        arguments.out,
        roles_only=arguments.roles_only,
        template_url=arguments.template_url,
        packages=rules.packages,
        signed=rules.loaded,
        validate=arguments.validate,
        emit=arguments.emit,
    )
    absent = compiled.not_validated_by.items()
    if arguments.format == "json":
        validation = {
            "ran": list(compiled.validated_by),
            "not_run": [{"tool": tool, "install": command} for tool, command in absent],
        }
        show_json(
            {
                "files": [str(path) for path in compiled.files],
                "notes": list(compiled.notes),
                "findings": [finding_data(finding) for finding in compiled.findings],
                "validation": validation if arguments.validate else None,
            }
        )
    else:
        show_lines(findings_lines(compiled.findings, style(), arguments.verbose))
        lines = [
            *(f"note: {note}" for note in compiled.notes),
            *(f"wrote {path}" for path in compiled.files),
            *(f"ran {tool}" for tool in compiled.validated_by),
            *(f"did not run {tool}, which is not installed: {how}" for tool, how in absent),
        ]
        show_lines(map(style(), lines if compiled.files else ["nothing was written"]))
    return 0 if compiled.passed else 1
