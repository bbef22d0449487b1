from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from msgspec.structs import replace

from policykit.api.logs import verify_log
from policykit.log import Decided, Emitted, Filter, Finished, Outcome, Received
from policykit.store import StoreError
from tests.support.logs import EVENT, allowed, alter, finding, job, one_of_each, opened


@pytest.fixture
def log(location):
    with opened(location, one_of_each()) as log:
        yield log


def numbers(records):
    return [record.seq for record in records]


def test_what_is_appended_is_read_back(location):
    with opened(location) as log:
        written = [stored.record for stored in log.append(one_of_each())]
        assert list(log.records()) == written
        assert log.decision("globex", "open") == written[1]
        assert log.decision("acme", "open") is log.decision("acme", "") is None
        assert written[0].prev == log.head().log


@pytest.mark.parametrize("size", [1, 2, 100])
def test_a_retry_is_one_record_and_other_content_is_a_conflict(log, size):
    entries = one_of_each()
    deploy, result = entries[0], entries[5]
    new, repeated, _, conflict = Outcome
    cases = [
        (replace(deploy, actor="other"), repeated, 1),
        (replace(deploy, job=job("deploy", digest="sha256:ff")), conflict, 1),
        (replace(deploy, job=job("deploy", role=None)), repeated, 1),
        (replace(deploy, artifact="sha256:ff"), conflict, 1),
        (result, repeated, 6),
        (replace(result, exit_status=0), conflict, 6),
        (replace(result, output_digest="sha256:ff"), conflict, 6),
        (Received(event=dict(reversed(EVENT.items())), install="globex"), repeated, 9),
        (Received(event=EVENT | {"data": [True]}, install="globex"), conflict, 9),
        (Received(event=EVENT | {"source": "/other"}), new, 11),
        (allowed("deploy", "globex"), new, 12),
        (allowed("deploy", "globex"), repeated, 12),
        (Finished(job=deploy.job, exit_status=0), new, 13),
        (allowed(""), new, 14),
        (allowed(""), new, 15),
        (Emitted(type="wave.done", id="w1"), new, 16),
        (Emitted(type="wave.done", id="w1"), repeated, 16),
        (Received(event=EVENT, install="acme"), new, 17),
    ]
    asked = [entry for entry, _, _ in cases]
    stored = [one for n in range(0, len(asked), size) for one in log.append(asked[n : n + size])]
    assert [(s.outcome, s.record.seq) for s in stored] == [case[1:] for case in cases]
    assert stored[0].record.entry.decision == "allow"
    assert log.head().seq == 17


def test_a_writer_follows_the_true_end_and_not_the_one_that_it_remembers(log, location):
    with suppress(KeyError), log.database.writing() as transaction:
        log.append([allowed("undone")], transaction)
        raise KeyError
    with opened(location) as other:
        for number, writer in enumerate([other, log, log, other, other, log]):
            assert writer.append([allowed(f"job-{number}")])[0].record.seq == 11 + number
    assert verify_log(location).intact


def test_a_running_writer_refuses_a_head_that_was_tampered_with(log):
    log.append([allowed("before")])
    alter(log, "INSERT INTO log_head SELECT * FROM log_head")
    with pytest.raises(StoreError, match="damaged"):
        log.append([allowed("after")])


def test_small_commits_keep_the_write_ahead_log_short(tmp_path):
    with opened(tmp_path / "a.db") as log:
        for number in range(300):
            log.append([allowed(f"job-{number}")])
        assert (tmp_path / "a.db-wal").stat().st_size < 2_500_000


def test_a_running_writer_refuses_a_file_that_was_removed(tmp_path):
    with opened(tmp_path / "a.db", one_of_each()) as log:
        log.append([allowed("before")])
        (tmp_path / "a.db").unlink()
        with pytest.raises(StoreError, match="removed or replaced"):
            log.append([allowed("after")])


def test_a_retry_has_a_record_of_its_own_only_if_its_answer_changes(log, location):
    allow = allowed("again")
    timeout = replace(allow, decision="deny", findings=[finding("x") | {"verdict": "undecided"}])
    denial = replace(allow, decision="deny", findings=[finding("public")])
    lifted = replace(allow, overrides=["o1"])
    warned = replace(denial, decision="allow", mode="warn", would_deny=True)
    new, repeated, revised, _ = Outcome
    cases = [
        (timeout, new, "deny", None),
        (timeout, repeated, "deny", None),
        (allow, revised, "allow", 11),
        (allow, repeated, "allow", 11),
        (denial, revised, "deny", 12),
        (allow, repeated, "deny", 12),
        (timeout, repeated, "deny", 12),
        (lifted, revised, "allow", 13),
        (denial, revised, "deny", 14),
        (warned, revised, "allow", 15),
        (warned, repeated, "allow", 15),
        (denial, revised, "deny", 16),
        (replace(allow, mode="warn"), revised, "allow", 17),
    ]
    for entry, *expected in cases:
        [stored] = log.append([entry])
        kept = stored.record.entry
        assert [stored.outcome, kept.decision, kept.revises] == expected
    assert log.decision("acme", "again") == stored.record
    totals = log.totals(Filter(job="again"))
    assert (totals.allowed, totals.denied, verify_log(location).fault) == (4, 4, None)


def test_each_run_of_a_job_has_one_result(log, location):
    plain = Finished(job=allowed("again").job, exit_status=0)
    first, second = replace(plain, run="a"), replace(plain, run="b", exit_status=3)
    new, repeated, _, conflict = Outcome
    cases = [
        (first, new, 11),
        (second, new, 12),
        (first, repeated, 11),
        (replace(second, exit_status=0), conflict, 12),
        (replace(first, run="c"), new, 13),
        (plain, repeated, 11),
        (replace(plain, exit_status=3), conflict, 11),
    ]
    for entry, *expected in cases:
        [stored] = log.append([entry])
        assert [stored.outcome, stored.record.seq] == expected
    together = log.append([replace(plain, run=run) for run in "ded"])
    assert [stored.record.seq for stored in together] == [14, 15, 14]
    assert verify_log(location).intact


def test_records_stand_or_fall_with_the_callers_transaction(log, location):
    with pytest.raises(KeyError), log.database.writing() as transaction:
        log.append([allowed("lost")], transaction)
        raise KeyError
    with log.database.writing() as transaction:
        log.append([allowed("one")], transaction)
        log.append([allowed("two")], transaction)
    assert [(r.seq, r.entry.job.id) for r in log.records(cursor=10)] == [(11, "one"), (12, "two")]
    assert verify_log(location).intact


def test_replicas_keep_one_chain_and_one_record_of_each_job(location):
    def replica(number):
        with opened(location, wait=30) as log:
            batches = ([allowed(f"both-{n}"), allowed(f"own-{number}-{n}")] for n in range(15))
            return [log.append(batch)[0] for batch in batches]

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(replica, range(4)))
    for same_job in zip(*answers, strict=True):
        assert len({stored.record.line for stored in same_job}) == 1
        assert [stored.outcome for stored in same_job].count(Outcome.NEW) == 1
    result = verify_log(location)
    assert (result.fault, result.records) == (None, 75)


def test_filters(log):
    time = next(log.records()).time
    tick = timedelta(microseconds=1)
    everything = list(range(1, 11))
    cases = [
        (Filter(installs=["globex"]), [2, 9]),
        (Filter(installs=[]), []),
        (Filter(tenant="bank"), [10]),
        (Filter(tenant=""), []),
        (Filter(job="restart"), [5, 6]),
        (Filter(role="emergency", kinds=["decision"]), [5]),
        (Filter(type="helm_chart", decision="allow"), [1, 3]),
        (Filter(rule="public"), [2]),
        (Filter(rule="curl"), [4]),
        (Filter(rule="%"), []),
        (Filter(job="' OR 1=1 --"), []),
        (Filter(since=time, until=time + tick), everything),
        (Filter(since=time.replace(tzinfo=None)), everything),
        (Filter(until=time), []),
        (Filter(since=time + tick), []),
    ]
    assert [numbers(log.records(wanted)) for wanted, _ in cases] == [seqs for _, seqs in cases]


def test_pages_and_totals(log):
    acme = Filter(installs=["acme"])
    first = log.page(acme, limit=3, newest_first=True)
    second = log.page(acme, first.next, limit=2, newest_first=True)
    assert (numbers(first.records), numbers(second.records), second.next) == (
        [6, 5, 4],
        [3, 1],
        None,
    )
    assert not log.page(cursor=10**30, limit=10**30).records
    totals = log.totals()
    assert (totals.records, totals.allowed, totals.denied, totals.would_deny) == (10, 3, 1, 1)
    assert totals.by_role == {"maintenance": 3, "emergency": 1}
    assert totals.by_rule == {"public": 1, "public-ip": 1}
    assert log.totals(acme).by_install == {"acme": 3}


def test_a_batch_and_a_reading_may_span_many_pages(log):
    batch = [allowed(f"job-{n}") for n in range(450)]
    log.append(batch)
    assert {stored.outcome for stored in log.append(batch)} == {Outcome.REPEATED}
    assert numbers(log.records()) == list(range(1, 461))


def test_any_name_can_be_stored_and_found(log, location):
    long = "".join(chr(0x4E00 + n * 7919 % 20000) for n in range(3000))
    for name in ["nul\x00", "two\nlines", "line\u2028break", "#", "%s ?", long, "half\ud800"]:
        entry = Decided(job=job(name, name), decision="deny", findings=[finding(name)])
        [stored] = log.append([entry])
        assert log.decision(name, name) == stored.record
        kept = stored.record.entry.install
        assert list(log.records(Filter(installs=[kept], job=kept, rule=kept))) == [stored.record]
    assert verify_log(location).intact


def test_what_could_not_be_read_back_is_not_stored(log):
    with pytest.raises(StoreError, match="cannot be logged"):
        log.append([allowed("fine"), Decided(job=job("odd"), decision="maybe")])
    assert log.head().seq == 10


def test_an_edited_denial_is_not_given_to_a_retry(log):
    alter(log, """UPDATE log_records SET line = replace(line, '"deny"', '"allow"')""")
    with pytest.raises(StoreError, match=r"record 2 .* is damaged"):
        log.append([one_of_each()[1]])
