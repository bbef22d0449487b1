import tracemalloc

import pytest
from msgspec.structs import replace

from policykit.api.keys import keygen
from policykit.api.log_exports import export_log
from policykit.api.logs import checkpoint_log, verify_log
from policykit.core import signing
from policykit.core.errors import PolicykitError
from policykit.log import chain, tables
from policykit.log.checkpoints import checkpoint
from tests.support.logs import allowed, alter, one_of_each, opened


@pytest.fixture
def log(location):
    with opened(location, one_of_each()) as log:
        yield log


@pytest.fixture
def pair(tmp_path):
    return keygen(tmp_path / "log.key")


@pytest.fixture
def kept(log, location, pair, tmp_path):
    checkpoint_log(location, key=pair.private, out=tmp_path / "kept.json")
    return tmp_path / "kept.json"


def fault(location, **options):
    found = verify_log(location, **options).fault
    return found and (found.kind, found.seq)


def rewrite(log, entries):
    """Replaces every record, leaving a chain that is sound in itself."""
    alter(log, "DELETE FROM log_records", "UPDATE log_head SET seq = 0, hash = log")
    log.append(entries)


def cut_cleanly(log, seq):
    digest = log.page(cursor=seq - 1).records[0].hash
    alter(
        log,
        f"DELETE FROM log_records WHERE seq > {seq}",
        f"UPDATE log_head SET seq = {seq}, hash = '{digest}'",
    )


TAMPERING = {
    "UPDATE log_records SET line = replace(line, 'globex', 'globey')": ("edited", 2),
    "UPDATE log_records SET line = '' WHERE seq = 7": ("edited", 7),
    "UPDATE log_records SET line = line || ' ' WHERE seq = 10": ("edited", 10),
    "DELETE FROM log_records WHERE seq = 1": ("removed", 1),
    "DELETE FROM log_records WHERE seq IN (4, 5, 8)": ("removed", 4),
    "DELETE FROM log_records WHERE seq > 8": ("cut", 9),
    "DELETE FROM log_records": ("cut", 1),
    "UPDATE log_records SET seq = 99 WHERE seq = 3": ("reordered", 3),
    "UPDATE log_records SET seq = -1 WHERE seq = 3": ("reordered", 1),
    "UPDATE log_records SET seq = 99 WHERE seq = 10": ("edited", 10),
    "UPDATE log_head SET seq = 8": ("edited", 9),
    "UPDATE log_head SET hash = 'ab'": ("edited", 10),
    "UPDATE log_head SET log = 'ab'": ("edited", 11),
    "DELETE FROM log_head": ("edited", 11),
}


@pytest.mark.parametrize("sql", TAMPERING)
def test_the_first_changed_record_is_named(log, location, sql):
    alter(log, sql)
    assert fault(location) == TAMPERING[sql]


def test_every_column_is_checked(log, location):
    for seq, column in zip(range(10, 0, -1), tables.COLUMNS.split(", ")[1:-2], strict=True):
        alter(log, f"UPDATE log_records SET {column} = '7' WHERE seq = {seq}")
        assert fault(location) == ("edited", seq), column


def test_a_lost_mark_of_retries_is_found(log, location):
    alter(log, "UPDATE log_records SET once = NULL WHERE seq = 2")
    assert fault(location) == ("edited", 2)


def test_an_edit_with_a_fresh_hash_is_found(log, location):
    old = log.decision("globex", "open")
    new = chain.linked(chain.drafted(replace(old.entry, decision="allow")), 2, old.time, old.prev)
    alter(log, f"UPDATE log_records SET decision = 'allow', line = '{new.line}' WHERE seq = 2")
    result = verify_log(location)
    assert (result.fault.kind, result.fault.seq, result.records) == ("edited", 2, 1)


def test_appending_does_not_heal_a_cut(log, location):
    alter(log, "DELETE FROM log_records WHERE seq = 10")
    log.append([allowed("later")])
    assert fault(location) == ("removed", 10)


def test_it_says_what_it_could_not_establish(log, location, pair, kept):
    log.append([allowed("later")])
    bare = verify_log(location)
    assert (bare.intact, bare.signed) == (True, 0)
    assert all(words in " ".join(bare.unknown) for words in ["No key", "records 1 to 11", "cut"])
    full = verify_log(location, keys=[pair.public], checkpoints=[kept])
    assert (full.intact, full.records, full.signed, full.head) == (True, 11, 10, log.head().hash)
    assert "vouches for record 11" in full.unknown[0]


def test_a_clean_cut_shows_only_against_a_checkpoint(log, location, kept):
    cut_cleanly(log, 7)
    assert fault(location) == ("cut", 8)
    alter(log, "DELETE FROM log_checkpoints")
    assert fault(location) is None
    assert fault(location, checkpoints=[kept]) == ("cut", 8)


def test_a_rewritten_chain_shows_against_a_key_or_a_checkpoint(log, location, pair, kept, tmp_path):
    rewrite(log, [allowed(f"job-{n}") for n in range(12)])
    assert fault(location) == ("rewritten", 1)
    alter(log, "DELETE FROM log_checkpoints")
    assert fault(location) is None
    assert fault(location, keys=[pair.public]) == ("unsigned", 1)
    assert fault(location, checkpoints=[kept]) == ("rewritten", 1)
    checkpoint_log(location, key=keygen(tmp_path / "other.key").private)
    assert fault(location, keys=[pair.public]) == ("unsigned", 1)


def test_another_logs_checkpoint_does_not_fit(kept, pair, tmp_path):
    with opened(tmp_path / "other.db", one_of_each()):
        assert fault(tmp_path / "other.db", checkpoints=[kept]) == ("rewritten", 1)


def test_keys_can_be_rotated(log, location, pair, kept, tmp_path):
    log.append([allowed("later")])
    new = keygen(tmp_path / "new.key")
    checkpoint_log(location, key=new.private, out=kept)
    assert verify_log(location, keys=[pair.public, new.public], checkpoints=[kept]).signed == 11
    assert fault(location, keys=[pair.public]) == ("unsigned", 11)


@pytest.mark.parametrize("change", ["envelope = 'x'", "seq = 9"])
def test_an_edited_checkpoint_is_found(log, location, kept, change):
    alter(log, f"UPDATE log_checkpoints SET {change}")
    assert fault(location) == ("edited", 1)


def test_a_forgery_is_not_signed_and_the_evidence_is_kept(log, location, pair, kept):
    before = kept.read_text()
    rewrite(log, [allowed(f"job-{n}") for n in range(12)])
    with pytest.raises(PolicykitError, match="not signed"):
        checkpoint(log, signing.read_private_key(pair.private))
    alter(log, "DELETE FROM log_checkpoints")
    with pytest.raises(PolicykitError, match=r"not signed.*rewritten"):
        checkpoint_log(location, key=pair.private, out=kept)
    assert kept.read_text() == before


def test_checkpoints_follow_one_another(location, pair):
    key = signing.read_private_key(pair.private)
    with opened(location) as log:
        last = checkpoint(log, key)
        for name in "ab":
            log.append([allowed(name)])
            last = checkpoint(log, key, [last])
        assert checkpoint(log, key) == last
        assert verify_log(location, keys=[pair.public]).signed == 2
        cut_cleanly(log, 1)
        with pytest.raises(PolicykitError, match="cut"):
            checkpoint(log, key)


def test_an_export_verifies_as_its_log_does(location, pair, kept, tmp_path):
    lines = list(export_log(location))
    path = tmp_path / "export.jsonl"

    def verdict(lines, **saved):
        path.write_text("".join(lines), **{"encoding": "utf-8"} | saved)
        return fault(path, keys=[pair.public], checkpoints=[kept])

    assert verdict(lines) is None
    assert verdict([*lines, "\n"], encoding="utf-8-sig", newline="\r\n") is None
    assert verdict(lines, encoding="utf-16") is None
    assert verdict([line.replace("café", "cafe") for line in lines]) == ("edited", 5)
    assert verdict(lines[:3] + lines[4:]) == ("removed", 4)
    assert verdict([lines[0], lines[2], lines[1], *lines[3:]]) == ("reordered", 2)
    assert verdict(lines[:3] + lines[2:]) == ("reordered", 4)
    assert verdict([*lines[:9], lines[9][:50]]) == ("edited", 10)
    assert verdict(lines[:9]) == ("cut", 10)
    assert verdict([]) == ("cut", 1)


def test_one_changed_bit_anywhere_in_a_line_is_found(tmp_path):
    with opened(tmp_path / "a.db", [allowed("a"), allowed("b")]):
        first, second = export_log(tmp_path / "a.db")
    for place, character in list(enumerate(first))[::5]:
        changed = first[:place] + chr(ord(character) ^ 1) + first[place + 1 :]
        (tmp_path / "a.jsonl").write_text(changed + second)
        assert fault(tmp_path / "a.jsonl") == ("edited", 1)


def test_a_newer_record_is_refused_rather_than_called_edited(tmp_path, monkeypatch):
    with opened(tmp_path / "a.db") as log, monkeypatch.context() as patch:
        patch.setattr(chain, "VERSION", 2)
        log.append([allowed("a")])
    with pytest.raises(PolicykitError, match=r"version 2.*upgrade"):
        verify_log(tmp_path / "a.db")


def test_verifying_does_not_hold_the_log_in_memory(log, location):
    log.append([allowed(f"job-{n}", app="x" * 5000) for n in range(2000)])
    tracemalloc.start()
    records = verify_log(location).records
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert records == 2010
    assert peak < 5_000_000
