"""The infrastructure that a package deploys into an account, as its manifest declares it."""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct


class Tool(StrEnum):
    TERRAFORM = "terraform"
    OPENTOFU = "opentofu"
    CLOUDFORMATION = "cloudformation"
    PULUMI = "pulumi"
    BICEP = "bicep"
    COMMAND = "command"


class Commands(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A program, and its arguments for each step. No shell reads them."""

    program: str
    setup: tuple[str, ...] = ()
    plan: tuple[str, ...]
    """It prints a job, in a format that `admit` reads. So do `plan_destroy` and `drift`."""
    apply: tuple[str, ...]
    plan_destroy: tuple[str, ...]
    destroy: tuple[str, ...]
    drift: tuple[str, ...] = ()
    """By default `plan`."""
    environment: tuple[str, ...] = ()
    """Each is `NAME=VALUE`."""


class Infrastructure(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9-]{0,39}\Z")]
    cloud: Literal["aws", "azure", "gcp"]
    tool: Tool
    path: str
    """From the package's directory: a template for CloudFormation and Bicep, else a directory."""
    variables: tuple[Annotated[str, Meta(pattern=r"^[A-Za-z]\w*\Z")], ...] = ()
    """What it is told of the install: `install_id`, `account_id`, `region`, or an input's name."""
    sha256: tuple[Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")], ...] = ()
    """The digests that the program may have."""
    commands: Commands | None = None

    def __post_init__(self) -> None:
        if (self.tool is Tool.COMMAND) != (self.commands is not None):
            raise ValueError('`commands` and `tool = "command"` go together')
        if self.tool in (Tool.COMMAND, Tool.PULUMI, Tool.BICEP) and not self.sha256:
            raise ValueError(f"the tool `{self.tool}` needs `sha256`, the digest of its program")
