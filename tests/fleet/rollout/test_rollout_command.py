import pytest

from policykit.fleet.rollout import control
from tests.support.cli import run
from tests.support.fleet import added, app, install, opened, secret_access
from tests.support.rollouts import NO_READING, drive


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain, reader = app(tmp_path / "plain"), app(tmp_path / "reader", secret_access("*:*:secret:*"))
    with opened("fleet.db", [install("a", plain), install("b", reader)]) as fleet:
        added(fleet, NO_READING)
        yield fleet


def rollout(words):
    return run("fleet", "rollout", *words.split(), "--db", "fleet.db")


def test_a_dry_run_names_what_would_fail(fleet):
    result = rollout("acme@1.0.0 --dry-run")
    assert result.status == 1
    assert result.out.startswith("would fail: promise: ")
    assert result.out.splitlines()[1:] == [
        "  on `b`",
        "dry run to acme@1.0.0, in waves of 1, 1: 1 of 2 installs would fail, "
        "and it would halt in wave 2",
    ]
    accepted = rollout("acme@1.0.0 --dry-run --accept-findings --format json")
    assert accepted.status == 0
    assert [len(one["new_findings"]) for one in accepted.json["installs"]] == [0, 1]
    assert rollout("list").out == "there are no rollouts\n"


def test_a_detached_rollout_is_followed_and_steered_by_its_id(fleet):
    id = rollout("acme@1.0.0 --detach --format json").json["id"]
    assert f"{id} to acme@1.0.0 is halted: 2 pending" in rollout(f"halt {id}").out
    assert rollout(f"resume {id} --detach --max-failures 1").status == 0
    drive(fleet, id)
    status = rollout(f"status {id} --format json")
    assert (status.status, status.json["state"]) == (1, "finished")
    assert [one["status"] for one in status.json["installs"]] == ["moved", "failed"]
    assert "1 moved, 1 failed" in rollout("list").out
    assert rollout(f"status {id} --tenant other").status == 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("acme", "names no version"),
        ("acme@1.0.1", "did you mean `acme@1.0.0`"),
        ("rolback x", "did you mean `rollback`"),
        ("resume", "needs a rollout's id"),
        ("status rol-1", "there is no rollout `rol-1`"),
        ("rollback x --dry-run", "`--dry-run` does not go with `rollback`"),
        ("rollback x --where id=a", "`--where` does not go with `rollback`"),
        ("acme@1.0.0 a", "one word too many"),
        ("acme@1.0.0 --where cloud=gcp", "no install is selected"),
        ("acme@1.0.0 --waves 1,,2", "not an amount"),
        ("acme@1.0.0 --max-failures few", "not an amount"),
        ("remove acme", "no selected install has `acme`"),
        ("remove acme@1.0.0", "without a version"),
    ],
)
def test_a_mistake_starts_nothing(fleet, words, said):
    result = rollout(words)
    assert (result.status, control.rollouts(fleet)) == (2, [])
    assert said in result.err
