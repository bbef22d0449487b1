"""Importing, checking and reporting on a fleet of 20 app versions."""

import csv
import random
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from string import ascii_lowercase, digits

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
_INPUTS = '\n[[input]]\nname = "site"\n\n[[input]]\nname = "size"\n'
_SIZED = """
[[policies]]
name = "sized"
contents = '''{"Version": "2012-10-17", "Statement": [{"Effect": "Allow",
  "Action": "s3:GetObject", "Resource": "arn:aws:s3:::maps-{{ .nuon.inputs.inputs.size }}/*"}]}'''
"""
_IDS: dict[str, Callable[[int], str]] = {
    "random ids": lambda n: (
        "inl" + "".join(random.Random(n).choices(ascii_lowercase + digits, k=23))
    ),
    "numbered ids": lambda n: f"site-{n:05}",
}


def fleet(scratch: Path) -> Iterator[str]:
    """Ids, accounts and one input are distinct. Some apps' roles read another, with two values."""
    for kind in _IDS:
        for size in SIZES:
            db = write_fleet(scratch / f"{kind} {size}", size, kind)
            check = [POLICYKIT, "fleet", "check", "--db", db, "--format", "json"]
            yield f"fleet check of {size:,} installs, {kind}: {side_by_side(check, runs=1)[0]}"


def write_fleet(directory: Path, size: int, ids: str = "random ids") -> Path:
    """The database of a fleet that has `security-advanced` as its baseline."""
    apps = [_version(directory, number) for number in range(VERSIONS)]
    rows = [_row(number, _IDS[ids](number), apps[number % VERSIONS]) for number in range(size)]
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
        additions["permissions/maintenance.toml"] = _SIZED
    for path, text in additions.items():
        with (app / path).open("a") as file:
            file.write(text)
    return app


def _row(number: int, id: str, app: Path) -> dict[str, str]:
    chance, cloud = random.Random(-number), app.name.rpartition("-")[2]
    accounts = {"gcp": f"shop-{number:06}", "azure": f"{number:08x}-1111-4222-8333-{number:012x}"}
    return {
        "id": id,
        "tenant": f"tenant-{chance.randrange(400)}",
        "environment": chance.choice(("production", "staging", "development")),
        "owner": f"owner-{chance.randrange(3)}",
        "app": str(app),
        "app_version": app.parent.name,
        "account": accounts.get(cloud, f"{300_000_000_000 + number * 7919}"),
        "region": chance.choice(_REGIONS.get(cloud, ("us-east-1", "eu-west-1", "ap-south-1"))),
        "input.site": f"site-{number}.example.com",
        "input.size": chance.choice(("small", "large")),
    }
