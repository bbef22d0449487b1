"""The list of commands. Each is a module of `cli.commands` with `add_arguments` and `run`."""

import argparse
from collections.abc import Container
from importlib import import_module

_GROUPS = {
    "For the vendor": {
        "init": "start an app whose permissions compile to every cloud",
        "check": "prove what an app's roles can do, and run the rules",
        "diff": "show the access that each role gained and lost",
        "harden": "tighten an app's roles, and prove the result",
        "compile": "write the install stack",
    },
    "For the customer's reviewer": {
        "report": "check, compile, and write the report",
        "verify": "check a review pack, and recompute its answers",
        "can": "ask whether a role or policy allows an action",
        "approve": "sign a review pack as approved",
    },
    "For the operator": {
        "admit": "decide on runner jobs",
        "serve": "run the admission hook",
        "webhook": "print the hook's Kubernetes manifests",
        "token": "create, list and revoke the hook's tokens",
        "override": "lift one rule for one install, for a while",
        "log": "show, verify and export the hook's log",
    },
    "For the security team": {
        "package": "build, sign, push and pull rule packages",
        "fleet": "check many installs, and roll packages out to them",
        "drift": "compare an install's live roles with the compiled ones",
    },
    "For rule authors": {
        "test": "run Rego tests and Kyverno test suites",
        "eval": "evaluate a Rego query",
        "explain": "show a built-in rule's page, or list the rules",
    },
    "Upkeep": {
        "keygen": "make a key pair for signing",
        "catalog": "show or refresh the clouds' catalogues",
        "schema": "print a JSON Schema of the settings or of a command's output",
        "completion": "print the shell's completion script",
    },
}
COMMANDS = {name: summary for group in _GROUPS.values() for name, summary in group.items()}
_EXIT_CODES = "Exit status: 0 clean or yes; 1 findings, no, wider or denied; 2 could not run."
_NEXT = "`policykit COMMAND --help` shows its options, with examples."


def build_parser(only: Container[str] = COMMANDS) -> argparse.ArgumentParser:
    """The parser, with the arguments of `only` these commands."""
    listing = (
        "\n".join([f"{title}:", *(f"  {name:<12}{summary}" for name, summary in group.items())])
        for title, group in _GROUPS.items()
    )
    parser = argparse.ArgumentParser(
        prog="policykit",
        description="Proves what a BYOC app's cloud roles can and cannot do.",
        epilog="\n\n".join([*listing, _EXIT_CODES, _NEXT]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True, help="one of those below")
    for name in [name for name in COMMANDS if name in only] or COMMANDS:
        command = commands.add_parser(name, formatter_class=argparse.RawDescriptionHelpFormatter)
        if name in only:
            module = import_module(f"policykit.cli.commands.{name}")
            command.description, _, command.epilog = (module.__doc__ or "").partition("\n\n")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            parser.set_defaults(chosen=command)
    return parser
