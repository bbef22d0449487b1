"""A package's bill of materials, in CycloneDX 1.6."""

import json
import uuid

from policykit._version import __version__
from policykit.core.published import Data
from policykit.core.signing import sha256
from policykit.packages.infrastructure import Infrastructure
from policykit.packages.model import Package


def sbom(package: Package) -> bytes:
    """It has no timestamp, and its serial number follows from the rest, so that builds repeat."""
    manifest, reference = package.manifest, str(package.rules)
    files = [
        {"type": "file", "name": path, "hashes": [_hash(sha256(content))]}
        for path, content in sorted(package.files.items())
    ]
    programs = list(map(_program, manifest.infrastructure))
    body = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {
                "components": [{"type": "application", "name": "policykit", "version": __version__}]
            },
            "component": {
                "type": "library",
                "bom-ref": reference,
                "name": manifest.name,
                "version": manifest.version,
                "description": manifest.description,
                "purl": f"pkg:generic/{reference}",
                "licenses": [{"license": {"name": manifest.license}}] if manifest.license else [],
            },
        },
        "components": [*files, *programs],
        "dependencies": [{"ref": reference, "dependsOn": [one["bom-ref"] for one in programs]}],
    }
    serial = uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(body)).urn
    return (json.dumps({**body, "serialNumber": serial}, indent=2) + "\n").encode()


def _program(piece: Infrastructure) -> Data:
    return {
        "type": "application",
        "bom-ref": f"infrastructure/{piece.cloud}/{piece.name}",
        "name": piece.commands.program if piece.commands else str(piece.tool),
        "description": f"Deploys {piece.path}, and is not in the archive",
        "hashes": list(map(_hash, piece.sha256)),
    }


def _hash(digest: str) -> Data:
    return {"alg": "SHA-256", "content": digest}
