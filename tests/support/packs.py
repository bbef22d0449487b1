"""Makes packs and approvals, and alters a pack as a dishonest vendor would."""

from policykit.core import signing
from policykit.review.pack.directory import PREDICATE_TYPE, read_statement
from policykit.review.pack.names import STATEMENT
from tests.support.cli import run, run_json

DAY = "2030-01-10"


def key_pair(directory, name):
    assert run("keygen", directory / f"{name}.key").status == 0
    return directory / f"{name}.key", directory / f"{name}.pub"


def make_pack(app, out, *words):
    """Without the runner, which is most of the time that a small app's stack takes."""
    made = run("report", app, "--out", out, "--date", DAY, "--roles-only", *words)
    assert made.status == 0, made.err
    return out


def pack_bytes(pack):
    files = (path for path in pack.rglob("*") if path.is_file())
    return {path.relative_to(pack).as_posix(): path.read_bytes() for path in files}


def edit(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode(), 1))


def sign_again(pack, key, change=lambda predicate: None):
    """Makes the statement fit the files as they now are."""
    predicate = read_statement((pack / STATEMENT).read_text()).predicate
    change(predicate)
    digests = {n: signing.sha256(data) for n, data in pack_bytes(pack).items() if n != STATEMENT}
    statement = signing.Statement(digests, predicate)
    signer = signing.read_private_key(key)
    (pack / STATEMENT).write_text(signing.signed(statement, PREDICATE_TYPE, signer))


def faults(pack, *words):
    """What `verify` says, which must be a failure."""
    found = run_json("verify", pack, *words)
    assert (found.status, found.json["passed"]) == (1, False)
    return [finding["message"] for finding in found.json["findings"]]
