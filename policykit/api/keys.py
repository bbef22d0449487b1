"""Making signing keys."""

import os
from pathlib import Path

from msgspec import Struct

from policykit.api.loading import StrPath
from policykit.core import signing
from policykit.core.errors import error
from policykit.core.files import write_files


class KeyPair(Struct, frozen=True):
    private: Path
    public: Path
    id: str
    """The SHA-256 digest of the public key, by which signatures name it."""


def keygen(path: StrPath = "policykit.key") -> KeyPair:
    """Writes an ECDSA P-256 key to `path`, and its public half beside it as `.pub`.

    Raises `PolicykitError`, and writes nothing, if either exists already.
    """
    private = Path(path)
    if private.is_dir() or private.suffix == ".pub":
        raise error(f"{private} cannot be a private key", help="name a file, such as vendor.key")
    public = private.with_suffix(".pub")
    for taken in filter(os.path.lexists, (private, public)):
        raise error(f"{taken} exists already", help="name a new file")
    key = signing.new_key()
    files = {
        private.name: signing.private_pem(key),
        public.name: signing.public_pem(key.public_key()),
    }
    write_files(private.parent, files, secret=[private.name])
    return KeyPair(private, public, signing.key_id(key.public_key()))
