from concurrent.futures import ThreadPoolExecutor

import pytest

from policykit.core import signing
from policykit.fleet import releases
from policykit.fleet.rollout import control
from policykit.fleet.rollout.model import RolloutRequest
from policykit.fleet.rollout.moves import Deployer
from policykit.fleet.rollout.preview import preview
from policykit.fleet.rollout.steps import Steps
from tests.support.fleet import added, app, assign, events, held, install, opened
from tests.support.packages import TRUSTED
from tests.support.rollouts import (
    SECRET,
    Cloud,
    drive,
    forbidding,
    reasons,
    start,
    statuses,
    subjects,
)
from tests.support.waiting import eventually


@pytest.fixture
def cloud(tmp_path):
    return Cloud(tmp_path / "cloud", "ab")


@pytest.fixture
def fleet(tmp_path, cloud):
    directory = app(tmp_path / "app")
    with opened(tmp_path / "fleet.db", [install(id, directory) for id in "ab"]) as fleet:
        cloud.release(fleet, "1.0.0", "trail", "bucket")
        cloud.release(fleet, "2.0.0", "trail", "alarm")
        yield fleet


def test_a_version_adds_and_drops_pieces_and_a_rollback_undoes_both(fleet, cloud):
    drive(fleet, start(fleet, "acme@1.0.0"), cloud)
    drive(fleet, id := start(fleet, "acme@2.0.0"), cloud)
    assert cloud.holds("a") == cloud.holds("b") == {"trail": "2.0.0", "alarm": "2.0.0"}
    control.roll_back(fleet, id)
    assert drive(fleet, id, cloud).state == "rolled-back"
    assert cloud.holds("a") == cloud.holds("b") == {"trail": "1.0.0", "bucket": "1.0.0"}


def test_a_version_whose_key_was_revoked_can_be_left_but_not_run(fleet, cloud):
    drive(fleet, start(fleet, "acme@1.0.0"), cloud)
    releases.trust(fleet, (key := signing.new_key()).public_key())
    cloud.release(fleet, "3.0.0", "trail", key=key)
    cloud.release(fleet, "4.0.0", "trail", "bucket", key=key)
    releases.distrust(fleet, signing.key_id(TRUSTED[0]))
    dropping = preview(fleet, RolloutRequest(package="acme@3.0.0"), cloud.directories)
    assert "no trusted key signed `acme@1.0.0`" in dropping.failing[0].reasons[0]
    assert drive(fleet, start(fleet, "acme@4.0.0"), cloud).state == "finished"
    assert cloud.holds("a") == {"trail": "4.0.0", "bucket": "4.0.0"}


def test_a_plan_is_judged_under_that_installs_own_rules(fleet, cloud):
    assign(fleet, ["b"], added(fleet, forbidding("create"), name="strict"))
    forecast = preview(fleet, RolloutRequest(package="acme@1.0.0"), cloud.directories)
    assert [one.target.id for one in forecast.failing] == ["b"]
    assert [str(plan.task) for plan in forecast.installs[0].plans] == ["acme/trail", "acme/bucket"]
    assert cloud.holds("a") == {}
    drive(fleet, id := start(fleet, "acme@1.0.0"), cloud)
    assert reasons(fleet, id) == {"b": forecast.failing[0].reasons[0]}
    assert (len(cloud.holds("a")), cloud.holds("b")) == (2, {})


def test_a_rollback_destroys_only_through_the_gate(fleet, cloud):
    assign(fleet, ["b"], added(fleet, forbidding("delete"), name="strict"))
    drive(fleet, id := start(fleet, "acme@1.0.0"), cloud)
    control.roll_back(fleet, id)
    assert drive(fleet, id, cloud).reason == "1 install could not be rolled back"
    assert (cloud.holds("a"), len(cloud.holds("b"))) == ({}, 2)
    assert "acme@1.0.0" in held(fleet, "b")
    drive(fleet, start(fleet, "strict", remove=True))
    control.resume(fleet, id)
    assert drive(fleet, id, cloud).state == "rolled-back"
    assert (cloud.holds("b"), held(fleet, "b")) == ({}, [])


@pytest.mark.parametrize("forward", [True, False])
def test_what_a_failed_apply_left_behind_is_cleared_up(fleet, cloud, forward):
    cloud.switch("a", "fail").touch()
    assert drive(fleet, id := start(fleet, "acme@1.0.0"), cloud).state == "halted"
    assert (cloud.holds("a"), held(fleet, "a")) == ({"trail": "1.0.0"}, [])
    assert "is refused" in reasons(fleet, id)["a"]
    assert SECRET not in repr([control.status(fleet, id), events(fleet)])
    if forward:
        id = start(fleet, str(cloud.release(fleet, "3.0.0")))
    else:
        control.roll_back(fleet, id)
    assert not drive(fleet, id, cloud).needs_attention
    assert cloud.holds("a") == {}


def test_an_install_borrows_no_credentials(fleet, cloud):
    (cloud.directories.credentials / "b.toml").unlink()
    drive(fleet, id := start(fleet, "acme@1.0.0"), cloud)
    assert "there are no credentials for `b`" in reasons(fleet, id)["b"]


def test_an_install_that_has_the_version_gets_what_its_account_lacks(fleet, cloud):
    drive(fleet, start(fleet, "acme@1.0.0"), cloud)
    (cloud.root / "a/trail").unlink()
    drive(fleet, start(fleet, "acme@1.0.0"), cloud)
    assert (len(cloud.holds("a")), len(cloud.appliers("b"))) == (2, 2)
    assert subjects(fleet, "package.assigned") == ["a", "b"]


def test_a_worker_that_was_taken_for_dead_applies_and_records_nothing(fleet, cloud, monkeypatch):
    drive(fleet, id := start(fleet, "acme@1.0.0"), cloud)
    id, run = start(fleet, "acme@2.0.0"), Deployer.run

    def overtaken(*arguments):
        monkeypatch.setattr(Deployer, "run", run)
        drive(fleet, id, cloud)
        control.roll_back(fleet, id)
        drive(fleet, id, cloud)
        seen.extend(events(fleet))
        return run(*arguments)

    seen = []
    monkeypatch.setattr(Deployer, "run", overtaken)
    Steps(fleet, cloud.directories).run_batch(id, 1)
    assert (cloud.holds("a"), events(fleet)) == ({"trail": "1.0.0", "bucket": "1.0.0"}, seen)


def test_a_rollback_in_the_middle_of_an_apply(fleet, cloud):
    id = start(fleet, "acme@1.0.0")
    cloud.switch("a", "hold").touch()
    with ThreadPoolExecutor() as pool:
        driven = pool.submit(drive, fleet, id, cloud)
        try:
            eventually(lambda: cloud.appliers("a"))
            control.roll_back(fleet, id)
        finally:
            cloud.switch("a", "hold").unlink()
    assert driven.result().state == "rolled-back"
    assert statuses(fleet, id) == {"a": "restored", "b": "pending"}
    assert (cloud.holds("a"), subjects(fleet, "package.assigned")) == ({}, [])
