import sqlite3
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import pytest

from policykit.core import signing
from policykit.core.errors import PolicykitError
from policykit.fleet import defaults, enrolment, inventory, releases, stacks
from policykit.fleet.model import (
    Assignment,
    ConflictError,
    ForbiddenError,
    Layer,
    NotFoundError,
    Principal,
    Selection,
)
from policykit.fleet.tables import Fleet
from policykit.log.events import cloud_event
from policykit.store import Database
from tests.support import packages
from tests.support.fleet import added, app, assign, events, held, install, opened
from tests.support.postgres import location  # noqa: F401

ANA = Principal(tenant="acme", owner="ana")
GLOBEX = Principal(tenant="globex")
STORED = Path(__file__).parents[2] / "fixtures" / "stored"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return app(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def fleet(location, shop):  # noqa: F811
    installs = [
        install("a1", shop, labels={"tier": "gold"}, app_version="2"),
        install("a2", shop, owner="bo", environment="staging"),
        install("g1", shop, tenant="globex"),
    ]
    with opened(location, installs) as fleet:
        yield fleet


def ids(fleet, **wanted):
    sets = {key: v if key == "labels" else frozenset(v) for key, v in wanted.items()}
    return [one.id for one in inventory.installs(fleet, Selection(**sets))]


def refusal(kind, call, *arguments):
    with pytest.raises(kind) as caught:
        call(*arguments)
    return str(caught.value)


def test_a_selection_meets_every_condition(fleet):
    assert ids(fleet) == ids(fleet, clouds=["aws"]) == ["a1", "a2", "g1"]
    assert ids(fleet, tenants=["acme"], environments=["production"]) == ["a1"]
    assert ids(fleet, owners=["bo", "cy"]) == ["a2"]
    assert ids(fleet, labels={"tier": "gold"}) == ids(fleet, app_versions=["2"]) == ["a1"]
    assert ids(fleet, ids=[]) == ids(fleet, labels={"tier": "lead"}) == []


def test_what_is_someone_elses_looks_as_if_it_did_not_exist(fleet):
    ana, globex = fleet.acting_as(ANA), fleet.acting_as(GLOBEX)
    assert ids(ana) == list(stacks.stacks(ana)) == ["a1"]
    assert ids(ana, tenants=["globex"]) == []
    for id in ("a2", "g1", "absent", "\0"):
        assert refusal(NotFoundError, inventory.install, ana, id) == f"there is no install `{id}`"
    theirs = added(globex, name="merger")
    assert releases.releases(ana) == []
    assert "did you mean" not in refusal(
        NotFoundError, releases.find, ana, "merger@1.0.1", "globex"
    )
    refusal(NotFoundError, releases.load, ana, theirs)
    refusal(NotFoundError, assign, ana, ["a1"], theirs)
    refusal(ForbiddenError, assign, fleet, ["a1"], theirs)
    own = added(ana, {}, name="merger")
    assert releases.find(ana, "merger@1.0.0") == own != theirs
    refusal(NotFoundError, assign, ana, ["a1", "a2"], own)
    assert held(fleet, "a1") == []
    assert "globex" not in repr(events(fleet, tenant="acme"))


def test_only_the_security_team_changes_the_inventory_keys_and_defaults(fleet, shop):
    ana = fleet.acting_as(ANA)
    tried = {
        refusal(ForbiddenError, enrolment.save, ana, [install(id, shop)])
        for id in ("a1", "g1", "new")
    }
    assert len(tried) == 1
    refusal(ForbiddenError, enrolment.remove, ana, ["a1"])
    refusal(ForbiddenError, releases.trust, ana, packages.TRUSTED[0], "acme")
    refusal(ForbiddenError, defaults.set_default, ana, Selection(), "base", None)
    refusal(ForbiddenError, ana.acting_as, Principal())
    refusal(ConflictError, enrolment.save, fleet, [install("g1", shop)])


@pytest.mark.parametrize("names", [{"tenant": ""}, {"owner": "ana"}, {"tenant": "a", "owner": ""}])
def test_a_principal_with_a_missing_name_is_not_the_security_team(names):
    with pytest.raises(PolicykitError):
        Principal(**names)


def test_an_owner_adds_to_the_baseline_and_cannot_change_it(fleet):
    ana = fleet.acting_as(ANA)
    old, new = added(fleet, name="base"), added(fleet, name="base", version="2.0.0")
    assign(fleet, ["a1"], new)
    assign(ana, ["a1"], extra := added(ana, name="aaa"))
    refusal(ForbiddenError, stacks.assign, ana, ["a1"], "base", None)
    refusal(ForbiddenError, assign, ana, ["a1"], old)
    refusal(ForbiddenError, assign, ana, ["a1"], new)
    refusal(ForbiddenError, assign, ana, ["a1"], extra, Layer.BASELINE)
    for name in ("base", "security-basic"):
        refusal(ForbiddenError, added, ana, {}, name, "3.0.0")
    assert held(fleet, "a1") == ["base@2.0.0", "aaa@1.0.0 (own)"]
    before = assign(fleet, ["a1"], added(fleet, {}, name="aaa", version="5.0.0"))
    assert before == {"a1": Assignment(extra, Layer.OWNER)}
    assert held(fleet, "a1") == ["aaa@5.0.0", "base@2.0.0"]


def test_a_version_is_never_overwritten_and_is_verified_at_each_load(fleet):
    release = added(fleet)
    assert added(fleet) == release
    refusal(ConflictError, added, fleet, {})
    stranger = signing.new_key()
    foreign = packages.archive(name="other", key=stranger)
    assert "fleet trust" in refusal(PolicykitError, releases.add, fleet, foreign)
    releases.trust(fleet, stranger.public_key(), "acme")
    for principal in (Principal(), GLOBEX):
        refusal(PolicykitError, releases.add, fleet.acting_as(principal), foreign)
    own = releases.add(fleet.acting_as(ANA), foreign)
    assert releases.load(fleet, own).name == "other"
    releases.distrust(fleet, signing.key_id(stranger.public_key()), "acme")
    assert "no trusted key" in refusal(PolicykitError, releases.load, fleet, own)
    with fleet.writing() as transaction:
        swapped = b64encode(packages.archive({})).decode()
        transaction.execute("UPDATE fleet_releases SET archive = ?", [swapped])
    assert "has the digest" in refusal(PolicykitError, releases.load, fleet, release)


def test_an_install_that_joins_a_selection_gets_its_baseline(fleet, shop):
    old, new = added(fleet, name="base"), added(fleet, name="base", version="2.0.0")
    assert enrolment.save(fleet, [install("n0", shop)]).without_baseline == ("n0",)
    defaults.set_default(fleet, Selection(), "base", old)
    defaults.set_default(fleet, Selection(environments=frozenset(["staging"])), "base", new)
    joining = [install("n1", shop), install("n2", shop, environment="staging")]
    assert enrolment.save(fleet, joining).without_baseline == ()
    enrolment.save(fleet, [install("n2", shop)])
    assert (held(fleet, "n1"), held(fleet, "n2")) == (["base@1.0.0"], ["base@2.0.0"])
    enrolment.remove(fleet, ["n2"])
    enrolment.save(fleet, [install("n2", shop)])
    assert held(fleet, "n2") == ["base@1.0.0"]


def test_each_change_is_one_event_that_stands_or_falls_with_it(fleet):
    release, start = added(fleet), fleet.revision()

    def abandoned():
        with fleet.writing() as transaction:
            stacks.assign(fleet, ["a1"], "acme", Assignment(release, Layer.OWNER), transaction)
            raise KeyError

    refusal(KeyError, abandoned)
    assert (held(fleet, "a1"), fleet.revision()) == ([], start)
    for _ in range(2):
        assign(fleet.acting_as(ANA), ["a1"], release)
    assert fleet.revision() == start + 1
    stacks.assign(fleet, ["a1", "a2"], "acme", None)
    enrolment.remove(fleet, ["a1"])
    assert [(event.type, event.actor) for event in events(fleet, installs=["a1"])] == [
        ("install.added", "security team"),
        ("package.assigned", "ana"),
        ("package.unassigned", "security team"),
        ("install.removed", "security team"),
    ]
    last = cloud_event(list(fleet.log.records())[-1], "log")
    assert (last["type"], last["policykittenant"]) == ("dev.policykit.install.removed", "acme")


def test_the_first_version_of_the_tables_still_reads(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as raw:
        raw.executescript((STORED / "fleet-v1.sql").read_text())
    with Database(tmp_path / "old.db") as database:
        fleet = Fleet(database)
        assert inventory.install(fleet, "acme-production").labels == {"tier": "gold"}
        assert held(fleet, "acme-production") == ["base@1.0.0"]
        assert releases.load(fleet, defaults.defaults(fleet)[0].release).name == "base"
