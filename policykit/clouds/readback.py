"""Roles as read back from a stack. Each cloud has a module `readback`, which is a `StackReader`."""

from collections.abc import Iterator
from typing import Protocol

from msgspec import Struct

from policykit.app.model import App
from policykit.app.roles import Policy, Role
from policykit.core.document import Located, Node
from policykit.core.source import Source
from policykit.core.template import Text


class StackRole(Struct, frozen=True):
    name: Text
    enabled: bool
    policies: tuple[Policy, ...]
    boundary: Located[Node] | None = None


class StackReader(Protocol):
    """It reads what `compile` writes, and so tests the compiler. It is no parser of the language:
    only the stack's bytes, compiled anew, show that a file does nothing else."""

    @property
    def FILE(self) -> str: ...  # noqa: N802

    def name(self, role: Role) -> Text:
        """What the stack calls the role."""

    def roles(self, app: App, stack: Source) -> Iterator[StackRole]:
        """All but the runner's. `app` is asked only which variable a parameter stands for.

        Text of another form may raise any lookup, type or value error.
        """
