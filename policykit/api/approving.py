"""The customer's approval of a review pack."""

from pathlib import Path

from policykit.api.loading import StrPath
from policykit.review.approval.model import Approval, read_approval


def load_approval(path: StrPath, *keys: StrPath) -> Approval:
    """Reads an approval. Raises `PolicykitError` unless one of these public keys signed it."""
    return read_approval(Path(path), [Path(key) for key in keys])
