"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from policykit.core.errors import error


@contextmanager
def needing(extra: str, work: str) -> Iterator[None]:
    """Surrounds the imports of an extra, so that its absence is an error with the remedy."""
    try:
        yield
    except ModuleNotFoundError:
        help = f'run `pip install ".[{extra}]"` in the policykit checkout'
        raise error(f"{work} needs the `{extra}` extra", help=help) from None
