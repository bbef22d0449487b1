"""Importing, checking and reporting on a fleet of 20 app versions."""

import csv
import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase, digits
from uuid import UUID

from benchmarks.timing import POLICYKIT, side_by_side
from policykit.api.fleets import fleet_import, open_fleet
from policykit.fleet import inventory, releases, stacks
from policykit.fleet.model import Assignment, Layer
from policykit.packages.bundle import seal
from policykit.packages.directory import read_package
from tests.support.packages import KEY

SIZES = (1_000, 10_000)
VERSIONS = 20
_APPS = Path(__file__).parents[1] / "fixtures" / "apps"
_NAMES = ("ticketing", "ledger", "wiki", "ledger-gcp", "ledger-azure")
_REGIONS = {"gcp": ("us-central1", "europe-west4"), "azure": ("westeurope", "eastus")}
_INPUTS = '\n[[input]]\nname = "site"\n\n[[input]]\nname = "bucket"\n'
_BUCKET = """
[[policies]]
name = "maps"
contents = '''{"Version": "2012-10-17", "Statement": [{"Effect": "Allow",
  "Action": "s3:GetObject", "Resource": "arn:aws:s3:::{{ .nuon.inputs.inputs.bucket }}/*"}]}'''
"""
_ENVIRONMENTS = ("production", "staging", "dev")


def fleet(scratch: Path) -> Iterator[str]:
    """Each install has its own id, account and inputs, and some apps' roles read one of those."""
    for size in SIZES:
        db = write_fleet(scratch / str(size), size)
        check = [POLICYKIT, "fleet", "check", "--db", db, "--format", "json"]
        yield f"fleet check of {size:,} installs: {side_by_side(check, runs=1)[0]}"


def write_fleet(directory: Path, size: int) -> Path:
    """The database of a fleet that has `security-advanced` as its baseline."""
    apps = [_version(directory, number) for number in range(VERSIONS)]
    rows = [_row(number, apps[number % VERSIONS]) for number in range(size)]
    with (listing := directory / "installs.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    fleet_import(listing, db=(db := directory / "fleet.db"))
    with open_fleet(db) as held:
        releases.trust(held, KEY.public_key())
        release = releases.add(held, seal(read_package("security-advanced"), KEY))
        every = [install.id for install in inventory.installs(held)]
        stacks.assign(held, every, release.name, Assignment(release, Layer.BASELINE))
    return db


def _version(directory: Path, number: int) -> Path:
    name = _NAMES[number % len(_NAMES)]
    app = shutil.copytree(_APPS / name, directory / f"v{number}" / name)
    additions = {"metadata.toml": f"\n# Release {number}\n", "inputs.toml": _INPUTS}
    if name == "ticketing":
        additions["permissions/maintenance.toml"] = _BUCKET
    for path, text in additions.items():
        with (app / path).open("a") as file:
            file.write(text)
    return app


def _row(number: int, app: Path) -> dict[str, str]:
    """Ids are of the four kinds that inventories have, in equal parts."""
    chance, cloud = random.Random(number), app.name.rpartition("-")[2]
    company = "".join(chance.choices(ascii_lowercase, k=chance.randint(6, 14)))
    environment = chance.choice(_ENVIRONMENTS)
    ids = (
        f"{company}-{environment}",
        f"site-{number:05}",
        str(UUID(int=chance.getrandbits(128))),
        "inl" + "".join(chance.choices(ascii_lowercase + digits, k=23)),
    )
    accounts = {"gcp": f"{company}-{number:06}", "azure": str(UUID(int=chance.getrandbits(128)))}
    return {
        "id": chance.choice(ids),
        "tenant": f"tenant-{chance.randrange(400)}",
        "environment": environment,
        "owner": f"owner-{chance.randrange(3)}",
        "app": str(app),
        "app_version": app.parent.name,
        "account": accounts.get(cloud, f"{300_000_000_000 + number * 7919}"),
        "region": chance.choice(_REGIONS.get(cloud, ("us-east-1", "eu-west-1", "ap-south-1"))),
        "input.site": f"{company}.example.com",
        "input.bucket": f"{company}-maps",
    }
