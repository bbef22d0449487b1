"""What an archive may hold, and what a signature and a digest vouch for."""

import gzip
import io
import json
import random
import subprocess
import tarfile
from itertools import pairwise

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from policykit.core import signing
from policykit.core.errors import PolicykitError
from policykit.core.files import write_files
from policykit.packages.archive import MAX_BYTES, MAX_FILES, pack, unpack
from policykit.packages.bundle import PREDICATE_TYPE, PROVENANCE, SBOM, archive_digest, open_archive
from policykit.packages.lock import Lock
from policykit.packages.model import version_order
from tests.support.outside import FIXTURES, program
from tests.support.packages import KEY, TRUSTED, archive, files, infrastructure, key_files


def tar(*entries):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as writer:
        for name, fields in entries:
            entry = tarfile.TarInfo(name).replace(deep=False)
            for key, value in fields.items():
                setattr(entry, key, value)
            writer.addfile(entry, io.BytesIO(bytes(entry.size)))
    return buffer.getvalue()


REFUSED = {
    "parent": ([("package/../../x", {})], "cannot hold a file named"),
    "absolute": ([("/x", {})], "cannot hold a file named"),
    "backslash": ([("..\\x", {})], "cannot hold a file named"),
    "drive": ([("C:x", {})], "cannot hold a file named"),
    "dot": ([("a/./b", {})], "cannot hold a file named"),
    "git": ([("a/.GIT/config", {})], "cannot hold a file named"),
    "symlink": ([("a", {"type": tarfile.SYMTYPE, "linkname": "b"})], "is a link"),
    "hard link": ([("a", {}), ("b", {"type": tarfile.LNKTYPE, "linkname": "a"})], "is a link"),
    "device": ([("a", {"type": tarfile.CHRTYPE})], "is a device"),
    "pipe": ([("a", {"type": tarfile.FIFOTYPE})], "not a plain file"),
    "renamed": ([("a", {"pax_headers": {"path": "../a"}})], "not a plain file"),
    "twice": ([("a", {}), ("a", {})], "twice"),
    "twice by case": ([("a", {}), ("A", {})], "twice"),
    "file and folder": ([("a/b", {}), ("a", {})], "twice"),
    "large file": ([("a", {"size": 5 << 20})], "limit of 4 MB"),
    "large in all": ([(f"a{n}", {"size": 4 << 20}) for n in range(9)], "limit of 32 MB"),
    "many": ([(f"a{n}", {}) for n in range(MAX_FILES + 1)], "more than 2000 files"),
}


@pytest.mark.parametrize(("entries", "message"), REFUSED.values(), ids=REFUSED)
def test_an_unsafe_archive_is_refused(entries, message):
    with pytest.raises(PolicykitError, match=message):
        open_archive(tar(*entries), TRUSTED)


def test_a_bomb_is_refused_whatever_its_headers_say():
    with pytest.raises(PolicykitError, match="limit of 32 MB"):
        unpack(gzip.compress(bytes(MAX_BYTES + 1), 1), "bomb")


@pytest.mark.parametrize("change", [lambda a: a[:-9], lambda a: a + a, lambda a: b"", bytes.upper])
def test_a_damaged_archive_is_refused(change):
    with pytest.raises(PolicykitError):
        open_archive(change(archive()), TRUSTED)


def test_no_changed_byte_crashes_or_changes_what_loads():
    whole, chance = gzip.decompress(archive()), random.Random(1)
    for _ in range(300):
        changed = bytearray(whole)
        changed[chance.randrange(len(whole.rstrip(b"\0")))] = chance.randrange(256)
        try:
            package = open_archive(gzip.compress(changed, 1), TRUSTED)
        except PolicykitError:
            continue
        assert package.files == files()


def test_tarfile_reads_the_same_files():
    held = {"b/ends in zeros": b"x\0\0", "a": b"", f"{'c' * 90}/{'d' * 90}": bytes(600)}
    with tarfile.open(fileobj=io.BytesIO(pack(held))) as reader:
        assert {entry.name: reader.extractfile(entry).read() for entry in reader} == held
    assert unpack(pack(held), "it") == held


def test_only_a_trusted_key_and_the_right_digest_open_it():
    content, stranger = archive(), signing.new_key().public_key()
    package = open_archive(content, [stranger, *TRUSTED], archive_digest(content))
    assert (package.name, package.signer) == ("acme", signing.key_id(TRUSTED[0]))
    for keys in ([], [stranger]):
        with pytest.raises(PolicykitError, match="no trusted key"):
            open_archive(content, keys)
    for digest in ("", archive_digest(archive(version="1.0.1"))):
        with pytest.raises(PolicykitError, match="has the digest"):
            open_archive(content, TRUSTED, digest)


@pytest.mark.parametrize(
    "change",
    [
        {"package/manifest/names.rego": b""},
        {"package/manifest/names.rego": None},
        {"x": b""},
        {SBOM: b"{}"},
    ],
)
def test_the_signature_covers_every_file(change):
    held = {p: c for p, c in (unpack(archive(), "it") | change).items() if c is not None}
    with pytest.raises(PolicykitError, match="after signing"):
        open_archive(pack(held), TRUSTED)


def test_a_newer_format_is_refused():
    held = unpack(archive(), "it")
    statement = signing.opened(held[PROVENANCE].decode(), "it", PREDICATE_TYPE)
    statement.predicate["buildDefinition"]["buildType"] = "https://policykit.dev/package/v2"
    held[PROVENANCE] = signing.signed(statement, PREDICATE_TYPE, KEY).encode()
    with pytest.raises(PolicykitError, match="newer policykit"):
        open_archive(pack(held), TRUSTED)


def test_the_first_format_still_loads():
    stored = FIXTURES / "stored" / "package-v1"
    key = signing.read_public_key(stored.with_suffix(".pub"))
    package = Lock(stored / "policykit.lock").load("sample", [key])
    assert (package.version, len(package.rules.files)) == ("0.1.0", 4)


def test_the_sbom_is_valid_and_lists_files_and_programs():
    manifest = 'license = "MIT"\n' + infrastructure("pulumi", more=f'sha256 = ["{"a" * 64}"]')
    text = unpack(archive({"infra/x": "x"}, manifest=manifest), "it")[SBOM].decode()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    listed = {c["name"]: c["hashes"][0]["content"] for c in json.loads(text)["components"]}
    assert list(listed) == ["infra/x", "package.toml", "pulumi"]
    assert (listed["infra/x"], listed["pulumi"]) == (signing.sha256(b"x"), "a" * 64)


def test_cosign_verifies_the_provenance(tmp_path):
    write_files(tmp_path, unpack(archive(), "it"))
    command = [program("cosign"), "verify-blob-attestation", "--key", key_files(tmp_path)[1]]
    command += ["--signature", PROVENANCE, "--type", PREDICATE_TYPE, "--insecure-ignore-tlog", SBOM]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_versions_sort_as_semantic_versioning_says():
    order = ["1.9.0", "1.10.0-2", "1.10.0-rc", "1.10.0-rc.2", "1.10.0-rc.10", "1.10.0", "2.0.0"]
    assert all(version_order(a) < version_order(b) for a, b in pairwise(order))
