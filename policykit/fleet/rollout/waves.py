"""Amounts of installs, such as `5` or `10%`, and the waves that they make."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from policykit.core.errors import error

DEFAULT_WAVES = ("1", "10%", "50%")


def amount(text: int | str, total: int) -> Fraction:
    """How many of `total` installs that is."""
    match = re.fullmatch(r"(\d{1,9})|(\d{1,3}(?:\.\d{1,6})?) ?%", str(text).strip(), re.ASCII)
    if not match or (match[2] and Fraction(match[2]) > 100):
        help = "write a count such as 5, or a percentage such as 10%"
        raise error(f"{str(text)[:40]!r} is not an amount of installs", help=help)
    return Fraction(match[1]) if match[1] else Fraction(match[2]) * total / 100


def wave_sizes(waves: Sequence[int | str], total: int) -> list[int]:
    """Each amount is one wave, rounded up. A last wave takes the rest."""
    sizes, left = [], total
    for wave in waves:
        if not amount(wave, 1):
            raise error("a wave cannot be empty")
        sizes.append(min(math.ceil(amount(wave, total)), left))
        left -= sizes[-1]
    return [size for size in (*sizes, left) if size]
