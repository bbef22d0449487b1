import pytest
from msgspec.structs import replace

from policykit.core import signing
from policykit.core.errors import PolicykitError
from policykit.fleet import enrolment, releases, stacks
from policykit.fleet.model import ConflictError, ForbiddenError, NotFoundError, Principal, Selection
from policykit.fleet.rollout import control, steps
from policykit.fleet.rollout.model import RolloutRequest
from policykit.fleet.rollout.moves import Directories
from policykit.fleet.rollout.preview import preview
from policykit.fleet.rollout.waves import wave_sizes
from policykit.store import StoreError
from tests.support import packages
from tests.support.fleet import added, app, assign, events, held, install, opened, secret_access
from tests.support.postgres import location  # noqa: F401
from tests.support.rollouts import NO_READING, drive, reasons, start, statuses, subjects

ANA = Principal(tenant="acme", owner="ana")
BOB = Principal(tenant="acme", owner="bob")
OTHER = Principal(tenant="other")


@pytest.fixture
def installs(tmp_path):
    """Only `b` breaks the promise of version 2."""
    plain = app(tmp_path / "plain")
    reader = app(tmp_path / "reader", secret_access("*:*:secret:{{.nuon.install.id}}/db-*"))
    return [
        install("a", plain),
        install("b", reader),
        install("c", plain, owner="bob"),
        install("d", plain, tenant="other"),
    ]


@pytest.fixture
def fleet(tmp_path, installs):
    with opened(tmp_path / "fleet.db", installs) as fleet:
        yield stocked(fleet)


def stocked(fleet):
    added(fleet)
    added(fleet, NO_READING, version="2.0.0")
    added(fleet, version="3.0.0")
    return fleet


def only(*ids):
    return Selection(ids=frozenset(ids))


def versions(fleet):
    return "".join((held(fleet, id) or ["acme@-"])[0][5] for id in "abcd")


@pytest.mark.parametrize(
    ("waves", "total", "sizes"),
    [
        ([1, "10%", "50%"], 100, [1, 10, 50, 39]),
        (["0.1%"], 5, [1, 4]),
        (["7%"], 100, [7, 93]),
        ([3, "100%", 2], 4, [3, 1]),
        ([], 4, [4]),
    ],
)
def test_waves(waves, total, sizes):
    assert wave_sizes(waves, total) == sizes


@pytest.mark.parametrize("wave", [0, "0%", -1, "101%", "", "ten", "1.5", "nan%", "9" * 5000])
def test_a_bad_wave_is_refused(wave):
    with pytest.raises(PolicykitError, match=r"not an amount|cannot be empty"):
        wave_sizes([wave], 10)


def test_it_halts_resumes_and_goes_back_logging_each_change_once(location, installs):  # noqa: F811
    with opened(location, installs) as fleet:
        assign(stocked(fleet), ["a", "b"], releases.find(fleet, "acme@1.0.0"))
        before = len(events(fleet))
        id = start(fleet, "acme@2.0.0", waves=(1, 1))
        assert drive(fleet, id).reason == "1 install failed by wave 2, and the limit is 0"
        assert versions(fleet) == "21--"
        assert "promise" in reasons(fleet, id)["b"]
        control.resume(fleet, id, max_failures=1)
        assert drive(fleet, id).state == "finished"
        assert versions(fleet) == "2122"
        control.roll_back(fleet, id)
        assert drive(fleet, id).state == "rolled-back"
        assert versions(fleet) == "11--"
        assert [f"{e.type} {e.install or ''}".strip() for e in events(fleet)[before:]] == [
            *("rollout.started", "package.assigned a", "rollout.install.failed b"),
            *("rollout.halted", "rollout.resumed", "rollout.install.failed b"),
            *("package.assigned c", "package.assigned d", "default.changed", "rollout.finished"),
            *("default.changed", "rollout.rolling-back", "package.unassigned c"),
            *("package.unassigned d", "package.assigned a", "rollout.rolled-back"),
        ]


@pytest.mark.parametrize(("limit", "state"), [("50%", "finished"), ("49%", "halted")])
def test_a_percentage_is_of_the_waves_so_far(fleet, limit, state):
    options = {"waves": (2,), "max_failures": limit}
    forecast = preview(fleet, RolloutRequest(package="acme@2.0.0", **options), Directories())
    assert forecast.halts_in_wave == (1 if state == "halted" else None)
    assert drive(fleet, start(fleet, "acme@2.0.0", **options)).state == state


def test_a_dry_run_changes_nothing_and_shows_only_what_is_new(fleet):
    def failing(package):
        found = preview(fleet, RolloutRequest(package=package), Directories()).failing
        return [one.target.id for one in found]

    before = events(fleet)
    assert (failing("acme@2.0.0"), failing("acme@1.0.0")) == (["b"], [])
    assert (events(fleet), control.rollouts(fleet)) == (before, [])
    assert drive(fleet, start(fleet, "acme@2.0.0", accept_findings=True)).state == "finished"
    added(fleet, NO_READING, version="2.1.0")
    assert failing("acme@2.1.0") == []


def test_an_install_that_cannot_be_checked_fails(fleet, tmp_path):
    (tmp_path / "reader").rename(tmp_path / "gone")
    drive(fleet, id := start(fleet, "acme@1.0.0", max_failures=1))
    assert versions(fleet) == "1-11"
    assert "nothing is proved" in reasons(fleet, id)["b"]


def test_an_install_that_changes_after_the_first_check_is_checked_again(fleet, installs):
    id = start(fleet, "acme@2.0.0", selection=only("a", "c"), waves=(1,))
    worker = steps.Steps(fleet, Directories())
    worker.run_batch(id, 1)
    enrolment.save(fleet, [replace(installs[2], app=installs[1].app)])
    worker.run_batch(id, 2)
    assert statuses(fleet, id) == {"a": "moved", "c": "failed"}


def test_a_key_that_loses_its_trust_stops_a_rollout(fleet):
    id = start(fleet, "acme@1.0.0", accept_findings=True)
    releases.distrust(fleet, signing.key_id(packages.TRUSTED[0]))
    assert drive(fleet, id).state == "halted"
    assert "no trusted key" in reasons(fleet, id)["a"]


def test_a_batch_is_recorded_whole_or_not_at_all(fleet, monkeypatch):
    id, before = start(fleet, "acme@2.0.0", waves=()), events(fleet)

    def outage(*_):
        raise StoreError.of("gone")

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(steps, "_halt_past_threshold", outage)
        drive(fleet, id)
    assert (versions(fleet), events(fleet)) == ("----", before)
    assert control.halt(fleet, id).state == "halting"
    assert drive(fleet, id).state == "halted"
    assert versions(fleet) == "2-22"


def test_two_rollouts_of_a_package_never_share_an_install(fleet):
    first = start(fleet, "acme@1.0.0", selection=only("a", "b"))
    start(fleet, "acme@3.0.0", selection=only("c"))
    start(fleet, str(added(fleet, name="another")))
    with pytest.raises(ConflictError, match=f"`{first}` is still moving `acme` on `b`"):
        start(fleet, "acme@3.0.0", selection=only("b", "d"))
    with pytest.raises(ConflictError, match=r"^another rollout"):
        start(fleet.acting_as(ANA), "acme@3.0.0")
    control.halt(fleet, first)
    start(fleet, "acme@3.0.0", selection=only("b"))
    for act in (control.resume, control.roll_back):
        with pytest.raises(ConflictError):
            act(fleet, first)


def test_an_older_rollout_leaves_alone_what_a_later_one_moved(fleet, installs):
    drive(fleet, older := start(fleet, "acme@2.0.0", waves=(1, 1)))
    drive(fleet, start(fleet, "acme@3.0.0"))
    for act in (control.resume, control.roll_back):
        act(fleet, older)
        drive(fleet, older)
        enrolment.save(fleet, [replace(installs[0], id=act.__name__)])
        assert (versions(fleet), held(fleet, act.__name__)) == ("3333", ["acme@3.0.0"])
    assert set(statuses(fleet, older).values()) == {"skipped"}


def test_an_install_that_joins_later_gets_the_finished_baseline(fleet, installs):
    def newcomer(id):
        enrolment.save(fleet, [replace(installs[0], id=id)])
        return held(fleet, id)

    drive(fleet, start(fleet, "acme@1.0.0"))
    later = start(fleet, "acme@3.0.0")
    assert newcomer("e") == ["acme@1.0.0"]
    drive(fleet, later)
    assert newcomer("f") == ["acme@3.0.0"]
    control.roll_back(fleet, later)
    drive(fleet, later)
    assert newcomer("g") == ["acme@1.0.0"]
    drive(fleet, start(fleet, "acme", remove=True))
    assert (newcomer("h"), versions(fleet)) == ([], "----")


def test_an_install_that_joins_during_the_first_rollout_is_not_left_bare(fleet, installs):
    id = start(fleet, "acme@1.0.0")
    enrolment.save(fleet, [replace(installs[0], id="e")])
    drive(fleet, id)
    assert held(fleet, "e") == ["acme@1.0.0"]


def test_an_owner_moves_only_their_own_installs_and_never_the_baseline(fleet, installs):
    ana = fleet.acting_as(ANA)
    with pytest.raises(NotFoundError):
        start(ana, "acme@1.0.0", selection=only("c"))
    id = start(ana, "acme@1.0.0")
    enrolment.save(fleet, [replace(installs[1], owner="bob")])
    drive(fleet, id)
    assert [held(fleet, id) for id in "abcd"] == [["acme@1.0.0 (own)"], [], [], []]
    drive(fleet, start(fleet, "acme@1.0.0"))
    for package, remove in (("acme@3.0.0", False), ("acme", True)):
        with pytest.raises(ForbiddenError):
            start(ana, package, remove=remove)
    control.roll_back(ana, id)
    drive(fleet, id)
    assert stacks.stacks(fleet)["a"][0].layer == "baseline"


def test_nobody_sees_the_rollout_of_another(fleet):
    own = start(fleet.acting_as(ANA), "acme@1.0.0")
    baseline = start(fleet, str(added(fleet, name="another")))
    seeing = {ANA: [own], Principal(tenant="acme"): [own], BOB: [], OTHER: []}
    for principal, seen in seeing.items():
        other = fleet.acting_as(principal)
        assert [one.id for one in control.rollouts(other)] == seen
        for id in {own, baseline, "\0"} - set(seen):
            for act in (control.status, control.halt, control.resume, control.roll_back):
                with pytest.raises(NotFoundError, match="there is no rollout"):
                    act(other, id)
    assert subjects(fleet, "rollout.started") == [own, baseline]
    assert [e.tenant for e in events(fleet) if e.type == "rollout.started"] == ["acme", None]
