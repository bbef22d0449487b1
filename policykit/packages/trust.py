"""The keys that the user trusts. None comes from a package, a lock file or an app."""

import os
from collections.abc import Iterable
from pathlib import Path

from policykit.core.errors import error
from policykit.core.litter import without_litter
from policykit.core.signing import PublicKey, read_public_key

TRUST_VARIABLE = "POLICYKIT_TRUST"


def trusted_keys(named: Iterable[str | os.PathLike[str]] = ()) -> list[PublicKey]:
    """Those named, or else the variable's. A directory stands for its `*.pub` files."""
    # An empty entry would be the working directory, which may be the app under review.
    places = list(named) or os.environ.get(TRUST_VARIABLE, "").split(os.pathsep)
    paths = map(Path, filter(None, places))
    files = [f for p in paths for f in (without_litter(p.glob("*.pub")) if p.is_dir() else [p])]
    if not files:
        help = f"give its author's public key with `--trust FILE`, or in {TRUST_VARIABLE}"
        raise error("a package loads only if a key that you trust has signed it", help=help)
    return list(map(read_public_key, files))
