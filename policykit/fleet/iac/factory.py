"""Picks the adapter for a tool."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from policykit.core.toml_reader import read_table
from policykit.fleet.iac import previews
from policykit.fleet.iac.cloudformation import CloudFormation
from policykit.fleet.iac.declared import Declared
from policykit.fleet.iac.model import Adapter, Site
from policykit.fleet.iac.terraform import Terraform
from policykit.fleet.iac.workspace import workspace
from policykit.packages.infrastructure import Commands, Tool

_TERRAFORMS = {Tool.TERRAFORM: "terraform", Tool.OPENTOFU: "tofu"}


@contextmanager
def adapter_for(site: Site) -> Iterator[Adapter]:
    """At the end, only the state is left: no working copy, plan file or change set."""
    tool = site.infrastructure.tool
    if tool is Tool.CLOUDFORMATION:
        with closing(CloudFormation(site)) as adapter:
            yield adapter
    elif tool in _TERRAFORMS:
        with workspace(site, _TERRAFORMS[tool]) as place:
            yield Terraform(place)
    else:
        commands = site.infrastructure.commands or _preset(tool)
        with workspace(site, commands.program) as place:
            yield Declared(place, commands, previews.from_azure if tool is Tool.BICEP else None)


def _preset(tool: Tool) -> Commands:
    return msgspec.convert(read_table(Path(__file__).with_name("presets.toml"))[tool], Commands)
