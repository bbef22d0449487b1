"""Putting the hook in front of a Kubernetes API server."""

from os import PathLike
from pathlib import Path

from policykit.admission.webhook import Webhook, manifests
from policykit.core.errors import error
from policykit.core.files import read_source
from policykit.core.published import Data


def webhook_manifests(hook: Webhook, ca_file: str | PathLike[str]) -> list[Data]:
    """In the order in which to apply them. `ca_file` signed the hook's certificate."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        found = x509.load_pem_x509_certificates(read_source(Path(ca_file)).text.encode())
    except ValueError:
        raise error(f"{ca_file} holds no PEM certificate") from None
    # Only the certificates are passed on, since the file may hold a private key too.
    return manifests(hook, "".join(one.public_bytes(Encoding.PEM).decode() for one in found))
