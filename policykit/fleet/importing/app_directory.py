"""Reads the installs that an app declares in `installs/`."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from policykit.app.inputs import read_inputs, read_installs
from policykit.app.reader import Reader
from policykit.app.tree import Tree
from policykit.core.errors import PolicykitError, Problem, did_you_mean
from policykit.fleet.importing.rows import Row


def app_rows(directory: Path, defaults: Mapping[str, str]) -> Iterator[Row]:
    """They have only a name, so each is its own tenant and owner unless `defaults` has those."""
    directory = directory.absolute()
    app = directory.parent if directory.name == "installs" else directory
    reader = Reader(Tree(app))
    inputs = read_inputs(reader)
    earlier = len(reader.mentions)
    installs = read_installs(reader, inputs)
    declared = [one.name for one in inputs]
    undeclared = [
        Problem(f"the app has no input `{one.name}`", one.span, did_you_mean(one.name, declared))
        for one in reader.mentions[earlier:]
        if one.name not in declared
    ]
    if problems := [*reader.errors, *reader.unparsed, *reader.faults, *undeclared]:
        raise PolicykitError(*problems)
    for one in installs:
        lacking = {"tenant": one.name, "owner": one.name, "environment": "default"}
        cells = {key: value for key, value in lacking.items() if key not in defaults}
        cells |= {"id": one.name, "app": str(app), "region": one.region}
        yield Row(cells | {f"input.{name}": value for name, value in one.inputs.items()}, one.span)
