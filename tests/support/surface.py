"""What programs can rely on, and the reference of the commands, both read from the code.

`python -m tests.support.surface` writes both.
"""

import argparse
import inspect
import json
from enum import Enum

import policykit
from policykit.cli.parser import build_parser
from policykit.server.routes import routes
from tests.support.outside import ROOT

PINNED = ROOT / "tests/project/surface.txt"
REFERENCE = ROOT / "docs/commands.md"


def commands(parser=None, name="policykit"):
    for action in (parser or build_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, command in action.choices.items():
                yield f"{name} {word}", command
                yield from commands(command, f"{name} {word}")


def _arguments(command):
    hidden = argparse._HelpAction | argparse._SubParsersAction
    return [action for action in command._actions if not isinstance(action, hidden)]


def _names():
    for name in policykit.__all__:
        value = getattr(policykit, name)
        yield f"name {name}"
        if inspect.isfunction(value):
            for place, one in enumerate(inspect.signature(value).parameters.values()):
                at = "keyword" if one.kind is one.KEYWORD_ONLY else place
                need = "required" if one.default is one.empty else "optional"
                yield f"name {name}({one.name}) {at} {need}"
        elif isinstance(value, type) and issubclass(value, Enum):
            yield from (f"name {name}.{member.name} {member.value}" for member in value)
        elif isinstance(value, type):
            own = [key for key, found in vars(value).items() if isinstance(found, property)]
            fields = (*getattr(value, "__struct_fields__", ()), *own)
            yield from (f"name {name}.{key}" for key in fields if not key.startswith("_"))


def _flags():
    for name, command in commands():
        yield name
        for action in _arguments(command):
            for flag in action.option_strings or [action.dest]:
                yield f"{name} {flag}"
                yield from (f"{name} {flag} {choice}" for choice in action.choices or ())


def _keys(schema, path):
    if isinstance(schema, list):
        yield from (key for one in schema for key in _keys(one, path))
    elif isinstance(schema, dict):
        for word, inner in schema.items():
            if word in ("properties", "$defs"):
                for key, value in inner.items():
                    yield f"{path}.{key}"
                    yield from _keys(value, f"{path}.{key}")
            else:
                yield from _keys(inner, path)


def surface():
    lines = {*_names(), *_flags(), *(f"route {r.method} {r.path}" for r in routes(True))}
    for file in (ROOT / "policykit/output/schemas").glob("*.json"):
        lines.update(_keys(json.loads(file.read_text()), f"json {file.stem}"))
    return lines


def _row(action):
    choices = action.choices and ", ".join(f"`{choice}`" for choice in action.choices)
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    spelling = " ".join(filter(None, [", ".join(action.option_strings), value]))
    return spelling, "; ".join(filter(None, [choices, (action.help or "").replace("%%", "%")]))


def reference():
    parts = ["# Commands", "`make docs` writes this page from the code. `--help` shows the same."]
    for name, command in commands():
        parts += [f"## `{name}`", " ".join(command.description.split())]
        parts += [f"```text\n{command.epilog.strip()}\n```"] if command.epilog else []
        if rows := [
            f"| `{spelling}` | {help} |" for spelling, help in map(_row, _arguments(command))
        ]:
            parts.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows]))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    # Nothing is ever taken off the list.
    released = PINNED.read_text().splitlines() if PINNED.exists() else ()
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*released, *surface()})))
    REFERENCE.write_text(reference())
