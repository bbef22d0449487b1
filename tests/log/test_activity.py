from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from msgspec.structs import replace

from policykit.api.log_exports import export_log
from policykit.log import Decided, Finished
from policykit.log.activity import Activity, activity
from tests.support.logs import allowed, alter, finding, job, one_of_each, opened


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.db"


def names(runs):
    return [run.job.id for run in runs.items]


def test_a_result_belongs_to_the_decision_that_let_the_job_run(tmp_path):
    denied = Decided(job=job("a", type="action"), decision="deny", findings=[finding("curl")])
    lifted = Decided(job=denied.job, decision="allow", overrides=["o1"])
    with opened(tmp_path / "a.db", [denied, lifted, Finished(job=denied.job, exit_status=0)]):
        seen = activity(tmp_path / "a.db")
    assert seen.by_decision == {"allow": 1, "deny": 1}
    assert [(run.decision, bool(run.result)) for run in seen.actions.items] == [
        ("deny", False),
        ("allow", True),
    ]


def test_a_period_is_summed_up(location, tmp_path):
    with opened(location, [*one_of_each(), allowed("dry", dry_run=True)]) as log:
        summed = activity(location)
        assert (summed.verification.intact, summed.verification.head) == (True, log.head().hash)
    assert (summed.jobs, summed.dry_runs, summed.by_decision) == (4, 1, {"allow": 3, "deny": 1})
    assert summed.by_type == {"helm_chart": 3, "action": 1}
    assert (names(summed.denials), names(summed.let_through)) == (["open"], ["trial"])
    assert summed.denials.items[0].reasons.items[0].message == "broke public"
    [run] = summed.actions.items
    assert summed.break_glass.items == [run]
    assert (run.action.source, run.result.output_digest) == ("echo café", "sha256:dd")
    assert [(use.override.person, use.jobs) for use in summed.overrides.items] == [("on-call", 1)]
    text = msgspec.json.encode(summed)
    assert msgspec.json.encode(msgspec.json.decode(text, type=Activity)) == text
    (tmp_path / "log.jsonl").write_text("".join(export_log(location)), "utf-8")
    assert activity(tmp_path / "log.jsonl") == summed


def test_one_install_sees_nothing_of_another(path):
    with opened(path, one_of_each()):
        summed = activity(path, install="globex")
    assert summed.jobs == 1
    assert b"acme" not in msgspec.json.encode(summed)


def test_what_reaches_into_the_period_is_included(path):
    *before, result = one_of_each()[:6]
    with opened(path, before) as log:
        [middle] = log.append([result])
        time = middle.record.time
        assert activity(path, until=time).actions.items[0].result.exit_status == -9
        later = activity(path, since=time)
        assert (later.jobs, later.overrides.total) == (0, 1)
        log.append([replace(before[3], change="revoked")])
    assert activity(path).overrides.items[0].revoked
    assert activity(path, since=datetime.now(UTC) + timedelta(seconds=1)).overrides.total == 0


def test_lists_are_bounded(path):
    with opened(path, [Decided(job=job(f"j{n}"), decision="deny") for n in range(5)]):
        denials = activity(path, most=2).denials
    assert (names(denials), denials.left_out, denials.total) == (["j0", "j1"], 3, 5)


def test_a_broken_chain_is_said_to_be(path):
    with opened(path, one_of_each()) as log:
        alter(log, "UPDATE log_records SET line = 'x' WHERE seq = 2")
    assert activity(path).verification.fault.seq == 2
