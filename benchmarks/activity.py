"""Hardening by a million log records, each about an object of another name."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import POLICYKIT, side_by_side
from tests.support.activity import ID, audit, operation, trail
from tests.support.apps import write_app

RECORDS = 1_000_000
_NAME = "NUMBERED"
_BUCKET = f"{ID}-exports"
_ROLES = {
    "aws": 'managed_policy_name = "AdministratorAccess"',
    "gcp": 'gcp_predefined_role = "roles/owner"',
    "azure": 'azure_built_in_roles = ["Contributor"]',
}
_RECORDS = {
    "aws": trail(
        "s3:PutObject",
        {"bucketName": _BUCKET, "Host": f"{_BUCKET}.s3.amazonaws.com", "key": _NAME},
        arns=[f"arn:aws:s3:::{_BUCKET}/{_NAME}", f"arn:aws:s3:::{_BUCKET}"],
    ),
    "gcp": audit("storage.objects.create", f"projects/_/buckets/{_BUCKET}/objects/{_NAME}"),
    "azure": json.loads(
        json.dumps(operation("Microsoft.Compute/snapshots/write")).replace("/main", f"/{_NAME}")
    ),
}


def activity(scratch: Path) -> Iterator[str]:
    """Each log is one gzipped JSON array, on one line."""
    for cloud, record in _RECORDS.items():
        app = write_app(scratch / cloud, cloud=cloud, maintenance=f"[[policies]]\n{_ROLES[cloud]}")
        text, path = json.dumps(record), scratch / f"{cloud}.json.gz"
        with gzip.open(path, "wt", compresslevel=1) as log:
            log.writelines("[,"[n > 0] + text.replace(_NAME, f"{n:x}") for n in range(RECORDS))
            log.write("]")
        (timing,) = side_by_side([POLICYKIT, "harden", app, "--activity", path], runs=1)
        yield f"harden by {RECORDS:,} {cloud} records of {len(text):,} bytes: {timing}"
