import csv
import hashlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cloudevents.core.formats.json import JSONFormat

from policykit.log import DEFAULT_LOG, Decided, Received
from tests.support.cli import run, run_json
from tests.support.logs import EVENT, allowed, alter, finding, job, one_of_each, opened


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with opened(DEFAULT_LOG, one_of_each()) as log:
        yield log


def numbers(*words):
    return [record["seq"] for record in run_json("log", "show", *words).json["records"]]


def test_show_has_a_line_for_each_record(log):
    log.append([allowed("\x1b[2Jclear")])
    lines = run("log", "show").out.splitlines()
    assert lines[2].split()[3:] == ["deny", "globex", "open", "maintenance", "`public`"]
    assert lines[3].endswith("would deny; `public-ip`")
    assert "\x1b" not in lines[11]
    assert lines[12:] == ["11 records: 4 allowed (1 only by warn mode), 1 denied"]


def test_show_filters_and_pages(log):
    day = str(next(log.records()).time.date())
    assert numbers("--install", "globex", "--kind", "decision") == [2]
    assert numbers("--job", "restart", "--role", "emergency", "--decision", "allow") == [5]
    assert numbers("--rule", "public") == [2]
    assert numbers("--since", day, "--until", day, "--limit", 2) == [9, 10]
    assert numbers("--until", f"{day}T00:00Z") == []
    assert "add --before 9" in run("log", "--limit", 2).out
    assert numbers("--limit", 2, "--before", 9) == [7, 8]


def test_sign_verify_and_catch(log):
    run("keygen", "log.key")
    assert run_json("log", "checkpoint", "--key", "log.key", "--out", "kept.json").json["seq"] == 10
    trust = ["--key", "log.pub", "--checkpoint", "kept.json"]
    good = run("log", "verify", *trust)
    assert (good.status, good.out[:29]) == (0, "intact: 10 records, 10 signed")
    assert "note: No key was given" in run("log", "verify").out
    alter(log, "DELETE FROM log_records WHERE seq = 4")
    bad = run("log", "verify", *trust)
    assert (bad.status, bad.out) == (1, "failed: record 4 was removed\n")
    data = run_json("log", "verify").json
    assert (data["intact"], data["fault"]["kind"], data["fault"]["seq"]) == (False, "removed", 4)


def test_the_export_has_each_job_and_can_be_checked_without_policykit():
    lines = run("log", "export").out.splitlines()
    records = list(map(json.loads, lines))
    assert [r["job"] and r["job"]["id"] for r in records][:4] == ["deploy", "open", "trial", None]
    assert [r["prev"] for r in records[1:]] == [r["hash"] for r in records[:-1]]
    for line, record in zip(lines, records, strict=True):
        assert hashlib.sha256(line.encode()[:-75]).hexdigest() == record["hash"]
    assert run_json("log", "export", "--after", 8).json["records"] == records[8:]


def test_the_export_is_utf_8_in_any_locale():
    words = [sys.executable, "-m", "policykit", "log", "export"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    Path("out.jsonl").write_bytes(subprocess.check_output(words, env=environment))
    assert run_json("log", "verify", "--log", "out.jsonl").json["records"] == 10


def test_no_cell_of_the_csv_is_a_formula(log):
    log.append([Decided(job=job("=1+1", "\t@x"), decision="deny", findings=[finding('+a,"b')])])
    text = run("log", "export", "--format", "csv").out
    assert text.startswith("\ufeffseq,")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [rows[10][name] for name in ("job", "install", "rule_ids")] == [
        "'=1+1",
        "'@x",
        "'+a,\"b",
    ]
    assert (rows[1]["detail"], rows[5]["exit_status"]) == ("broke public", "-9")
    assert run("log", "export", "--format", "csv", "--job", "open").out.startswith("seq,")


def test_the_official_sdk_reads_every_event(log):
    posing = EVENT | {"id": "e2", "policykitkind": "decision", "policykittenant": "bank"}
    log.append([Received(event=posing), allowed("two\nlines")])
    lines = run("log", "export", "--format", "cloudevents").out.splitlines()
    events = [JSONFormat().read(None, line) for line in lines]
    assert [e.get_extension("policykitseq") for e in events] == [str(n) for n in range(1, 13)]
    assert len({(e.get_source(), e.get_id()) for e in events}) == 12
    denial, received, emitted, posed, odd = events[1], *events[8:]
    assert (denial.get_type(), denial.get_subject()) == ("dev.policykit.decision", "open")
    assert denial.get_data()["decision"] == "deny"
    assert (received.get_type(), received.get_data()) == ("role.changed", [1])
    assert (emitted.get_type(), emitted.get_data()) == (
        "dev.policykit.rollout.started",
        {"waves": 2},
    )
    Path("events.jsonl").write_text("\n".join(lines), "utf-8")
    assert "neither a log nor" in run("log", "verify", "--log", "events.jsonl").err
    assert posed.get_extension("policykitkind") == "received"
    assert posed.get_extension("policykittenant") is odd.get_subject() is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("verify --log absent.db", "cannot open absent.db"),
        ("export --log absent.db", "cannot open absent.db"),
        ("checkpoint --key log.key --log absent.db", "cannot open absent.db"),
        ("checkpoint --key log.key --log empty", "has no `log` tables"),
        ("verify --log .", "not a file"),
        ("verify --log empty", "is empty"),
        ("verify --log log.pub", "neither a log nor its export"),
        ("show --log log.pub", "not a SQLite database"),
        ("verify --checkpoint log.pub", "not a DSSE envelope"),
        ("verify --install acme", "`--install` is for `log show`"),
        ("verify --format csv", "is for `log export`"),
        ("checkpoint", "name one private key"),
        ("checkpoint --key log.pub", "cannot sign"),
        ("checkpoint --key log.key --out log.key", "not a DSSE envelope"),
        ("show --since yesterday", "not a date or a time"),
        ("show --limit 0", "at least 1"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(words, message):
    run("keygen", "log.key")
    Path("empty").touch()
    before = {path: path.stat().st_size for path in Path().iterdir()}
    result = run("log", *words.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert {path: path.stat().st_size for path in Path().iterdir()} == before
