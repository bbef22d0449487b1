"""Progress bars, which go to standard error and only to a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(
    title: str, total: int, unit: str, *, show: bool = True
) -> Iterator[Callable[[int], object]]:
    """Yields a function that advances the bar. The bar is erased at the end."""
    if not (show and sys.stderr.isatty()):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=total, unit=unit, unit_scale=unit == "B", leave=False) as bar:
        yield bar.update
