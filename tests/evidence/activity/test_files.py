import gzip
import json
import tracemalloc

import pytest

from policykit.core.errors import PolicykitError
from policykit.evidence.activity.files import MAX_GAP
from policykit.evidence.activity.framing import MAX_RECORD
from tests.support.activity import ID, read, saved, scopes, trail
from tests.support.apps import write_app

CALLS = ["ec2:DescribeVpcs", "ec2:DescribeSubnets", "rds:DescribeDBInstances"]
RECORDS = [trail(call, {"note": 'caf\u00e9 } ] {"a"'}) for call in CALLS]
LINES = [json.dumps(record) for record in RECORDS]
LOOKED_UP = [{"EventId": "1", "CloudTrailEvent": line} for line in LINES]
FORMS = {
    "trail file": json.dumps({"Records": RECORDS}),
    "console download": json.dumps({"Records": RECORDS}, indent=4, ensure_ascii=False),
    "array": json.dumps(RECORDS, indent=2),
    "lines": "\n".join(LINES) + "\n\n",
    "no line breaks": "".join(LINES),
    "lookup-events": json.dumps({"Events": LOOKED_UP, "NextToken": "abc"}, indent=4),
    "pages": "".join(
        json.dumps({"NextToken": None, "Events": [e], "ResponseMetadata": {"a": [1]}})
        for e in LOOKED_UP
    ),
    "queried": json.dumps(LINES),
    "files joined": "\n".join(json.dumps({"Records": [record]}) for record in RECORDS),
    "PowerShell's wrapper": json.dumps({"value": LOOKED_UP, "Count": 3}),
    "EventBridge": "\n".join(json.dumps({"version": "0", "detail": r}) for r in RECORDS),
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return write_app(tmp_path_factory.mktemp("app"))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_calls(app, tmp_path, form):
    activity = read(app, saved(tmp_path, FORMS[form]))
    assert (list(scopes(activity)), activity.records, activity.first_bad) == (CALLS, 3, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_it_is_read_as_windows_saves_it(app, tmp_path, encoding, packed):
    data = packed(FORMS["console download"].replace("\n", "\r\n").encode(encoding))
    activity = read(app, saved(tmp_path, data))
    assert (list(scopes(activity)), activity.bad) == (CALLS, 0)


@pytest.mark.parametrize(
    "bad",
    ['{"eventVersion": "1', '{"eventVersion": {"a":', "oops", "7", '{"eventName": 7}', "{}"],
)
@pytest.mark.parametrize("first", [0, 1])
def test_bad_lines_are_named_and_the_rest_is_read(app, tmp_path, bad, first):
    path = saved(tmp_path, "\n".join([*LINES[:first], bad, bad, *LINES[first:]]))
    activity = read(app, path)
    assert list(scopes(activity)) == CALLS
    places = [fault.partition(": ")[0] for fault in activity.first_bad]
    assert places == [f"{path}:{n} (record {n})" for n in (first + 1, first + 2)]


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_is_read_past_a_syntax_error(app, tmp_path, indent):
    text = json.dumps({"Records": RECORDS}, indent=indent).replace('"DescribeSubnets"', "oops")
    activity = read(app, saved(tmp_path, text))
    assert list(scopes(activity)) == [CALLS[0], CALLS[2]]
    (fault,) = activity.first_bad
    assert "(record 2): it is not valid JSON" in fault


@pytest.mark.parametrize("cut", [2, 40])
def test_a_file_that_is_cut_short_says_so(app, tmp_path, cut):
    activity = read(app, saved(tmp_path, FORMS["trail file"][:-cut]))
    assert (activity.bad, activity.records) == (1, 3 if cut == 2 else 2)


def test_a_damaged_gzip_file_keeps_what_came_before(app, tmp_path):
    activity = read(app, saved(tmp_path, gzip.compress(FORMS["lines"].encode())[:-6]))
    assert list(scopes(activity)) == CALLS
    assert "gzip file is cut short" in activity.first_bad[0]


@pytest.mark.parametrize(
    ("value", "fault"),
    [(f'"{"x" * 2 * MAX_RECORD}"', "longer than"), ("[" * 500_000, "nests")],
    ids=len,
)
def test_a_record_past_a_limit_is_skipped(app, tmp_path, value, fault):
    activity = read(app, saved(tmp_path, "\n".join([f'{{"a": {value}}}', *LINES])))
    assert (activity.records, activity.bad) == (3, 1)
    assert fault in activity.first_bad[0]


def test_records_and_line_numbers_survive_the_edges_of_chunks(app, tmp_path):
    large = json.dumps(trail("ec2:DescribeImages", {"a": ["b" * 50] * 9000}))
    activity = read(app, saved(tmp_path, "\n".join([*LINES * 100, large, "oops", *LINES])))
    assert activity.records == 304
    assert ":302 (record 302)" in activity.first_bad[0]


def test_all_bad_records_are_counted_and_none_is_quoted(app, tmp_path):
    activity = read(app, saved(tmp_path, "\n".join([*LINES, *['{"password": hunter2}'] * 50])))
    assert (activity.bad, len(activity.first_bad)) == (50, 20)
    assert "hunter2" not in str(activity.first_bad)


def test_a_directory_is_read_at_any_depth_and_once(app, tmp_path):
    day = saved(tmp_path, gzip.compress(FORMS["trail file"].encode()), "2026/03/02/a.json.gz")
    saved(tmp_path, {"digestStartTime": ""}, "1_CloudTrail-Digest_eu-west-1_x.json.gz")
    saved(tmp_path, "# Notes", "README.md")
    activity = read(app, tmp_path, day)
    assert (activity.records, activity.bad) == (3, 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        ("\n", "is empty"),
        ("a,b\n1,2", "neither JSON nor CSV"),
        ([{"protoPayload": {}}], "Trail"),
    ],
)
def test_a_file_that_is_no_log_is_an_error(app, tmp_path, content, message):
    with pytest.raises(PolicykitError, match=message):
        read(app, saved(tmp_path, content) if content else tmp_path / "absent.json")


def test_memory_does_not_grow_with_the_log(app, tmp_path):
    def peak(count):
        names = (f"arn:aws:s3:::{ID}-exports/{n}" for n in range(count))
        path = saved(tmp_path, [trail("s3:PutObject", arns=[name]) for name in names])
        tracemalloc.start()
        assert scopes(read(app, path)) == {"s3:PutObject": ["arn:aws:s3:::<id>-*"]}
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)
    assert peak(3000) < 1.5 * peak(300)


@pytest.mark.parametrize(
    ("name", "start", "filler", "limit"),
    [
        ("a.json.gz", b'{"Records":[', b" ", "16 MB without a record"),
        ("a.json.gz", b'{"Records":[', b"{}", "10,000 bad records in a row"),
        ("a.csv.gz", b"Event name,Event source\n", b"x\n", "10,000 bad records in a row"),
    ],
)
def test_a_gigabyte_of_something_else_is_refused(app, tmp_path, name, start, filler, limit):
    megabyte = gzip.compress(filler * (2**20 // len(filler)))
    with pytest.raises(PolicykitError, match=limit):
        read(app, saved(tmp_path, gzip.compress(start) + megabyte * 1024, name))


def test_a_good_record_starts_the_limits_afresh(app, tmp_path):
    stretch = LINES[0] + " " * (MAX_GAP // 2) + "{}" * 6000
    activity = read(app, saved(tmp_path, stretch * 2 + LINES[0]))
    assert (activity.records, activity.bad) == (3, 12000)
