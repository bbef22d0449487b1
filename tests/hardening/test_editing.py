"""Editing roles in each form that the loader reads, and saving the result."""

import tomllib

import pytest

import policykit
from policykit.api.hardening import harden
from policykit.core.errors import PolicykitError
from policykit.core.files import write_files
from policykit.core.template import INSTALL_ID, join
from policykit.hardening import run as running
from policykit.hardening.editor import edited_files
from policykit.hardening.proposal import Proposal, RoleEdit
from tests.support.apps import role_toml, write_app
from tests.support.cli import run, run_json
from tests.support.hardening import ADMINISTRATOR, Proved, allow, contents, document, policy
from tests.support.outside import FIXTURES

READER = policy(allow("secretsmanager:GetSecretValue"))
NAME = 'name = "{{.nuon.id}}-maintenance"'
A, B = (f'managed_policy_name = "{name}"' for name in ("ReadOnlyAccess", "ViewOnlyAccess"))
FORMS = {
    "table": f"""[maintenance_role] # one
{NAME} # two
# three
[[maintenance_role.policies]]
{A}
[other]
x = 1
  [[maintenance_role.policies]] # four
  {B}""",
    "list": f'[[roles]] # one\ntype = "maintenance"\n{NAME}\n[[roles.policies]]\n{A}\n'
    f"[[roles.policies]]\n{B}\n",
    "inline list": f"[maintenance_role]\n{NAME}\npolicies = [ # one\n  {{{A}}},\n  {{{B}}} #é\n]\n",
    "inline table": f"maintenance_role = {{ {NAME}, Policies = [{{{A}}}, {{{B}}}] }} # one\n",
    "dotted": f"maintenance_role.{NAME} # one\nmaintenance_role.policies = [{{{A}}}, {{{B}}}]\n",
}
GRANT = 'on = "secrets", access = ["inspect"]'
PORTABLE = {
    "table": f"[maintenance_role]\n{NAME}\n[[maintenance_role.grants]]\n"
    + GRANT.replace(", ", "\n"),
    "inline table": f"maintenance_role = {{ {NAME}, grants = [{{{GRANT}}}] }}",
    "dotted": f"maintenance_role.{NAME}\nmaintenance_role.grants = [{{{GRANT}}}]\nx = 1",
}
NEW = {
    "name": 'a "b"',
    "contents": {"Statement": [allow("s3:*", join("arn:aws:s3:::", INSTALL_ID))]},
}


def edited(directory, text, change):
    write_files(directory, {"metadata.toml": 'version = "v2"', "permissions.toml": text})
    app = policykit.load(directory)
    edit = RoleEdit(role=app.roles[0], **change(app.roles[0]))
    write_files(directory, edited_files(app, Proposal(edits=(edit,))))
    return policykit.load(directory).roles[0], (directory / "permissions.toml").read_text()


@pytest.mark.parametrize("gone", [(), (0,), (1,), (0, 1)])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_takes_each_edit(tmp_path, form, gone):
    def change(role):
        remove = tuple(role.policies[at] for at in gone)
        boundary = {"Statement": [allow("s3:*")]}
        return {"remove": remove, "add": (NEW,), "boundary": boundary, "never": ("escalate",)}

    role, text = edited(tmp_path, FORMS[form], change)
    kept = [p.managed_name.value for p in role.policies if not p.name]
    assert kept == [
        n for at, n in enumerate(["ReadOnlyAccess", "ViewOnlyAccess"]) if at not in gone
    ]
    assert [p.name for p in role.policies if p.name] == ['a "b"']
    assert role.boundary
    assert [never.value for never in role.never] == ["escalate"]
    assert all(c in text for c in ("# one", "# two", "# three") if c in FORMS[form])
    assert tomllib.loads(text)  # TOML 1.0, as Nuon reads it.


@pytest.mark.parametrize("form", PORTABLE)
def test_grants_can_give_way_to_policies(tmp_path, form):
    role, _ = edited(tmp_path, PORTABLE[form], lambda role: {"remove": role.grants, "add": (NEW,)})
    assert (role.grants, len(role.policies), role.cloud) == ((), 1, "aws")


def test_a_named_policy_is_detached_and_not_deleted(tmp_path):
    name = 'name = "{{ .nuon.install.id }}-shared"'
    shared = f"[[named_policies]]\n{name}\ncontents = '{document(allow('s3:*'))}'\n"
    text = f"{shared}[maintenance_role]\n{NAME}\n[[maintenance_role.named_policies]]\n{name}\n"
    role, text = edited(tmp_path, text, lambda role: {"remove": role.policies})
    assert role.policies == ()
    assert text.startswith(shared)


def test_a_role_with_never_gets_more_of_it(tmp_path):
    write_app(tmp_path, maintenance=f'never = ["escalate"]\n{READER}')
    harden(tmp_path, write=True)
    (role,) = (role for role in policykit.load(tmp_path).roles if role.id == "maintenance")
    assert (len(role.never), role.boundary) == (2, None)
    assert Proved(tmp_path).answers == ("no", "no")


@pytest.mark.parametrize(("on", "status"), [("compute", 0), ("containers", 1)])
def test_a_portable_role_stays_portable_or_says_what_its_grant_needs(tmp_path, on, status):
    write_app(tmp_path, maintenance=f'[[grants]]\non = "{on}"\naccess = ["update"]\n')
    ran = run("harden", tmp_path, "--write")
    role = policykit.load(tmp_path).roles[1]
    assert (ran.status, role.cloud, bool(role.never)) == (status, None, status == 0)
    assert ("narrow the grant" in ran.out) == (status == 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_keeps_its_encoding_and_line_ends(tmp_path, encoding):
    old = "# café\n" + role_toml("maintenance", READER)
    files = {"permissions/maintenance.toml": old.replace("\n", "\r\n").encode(encoding)}
    harden(write_app(tmp_path, files=files), write=True)
    line = 'permissions_boundary = "./hardened/maintenance-boundary.json"\n'
    new = old.replace("[[policies]]", f"{line}[[policies]]").replace("\n", "\r\n")
    assert (tmp_path / "permissions/maintenance.toml").read_bytes() == new.encode(encoding)


@pytest.fixture
def repository(tmp_path):
    """An app whose policy, boundary, script and maintenance role are shared with other apps."""
    boundary = 'permissions_boundary = "../../shared/all.json"\n'
    uses = '[[policies]]\ncontents = "../../shared/read.json"\n'
    shared = {
        ".git": "",
        "shared/all.json": document(allow("*")),
        "shared/read.json": document(allow("secretsmanager:*")),
        "shared/run.sh": "true\n",
        "shared/maintenance.toml": role_toml("maintenance", boundary + uses),
    }
    write_files(tmp_path / "repo", shared)
    files = {
        "permissions/maintenance.toml": None,
        "permissions/provision.toml": role_toml("provision", boundary + ADMINISTRATOR),
        "actions/deep/a.toml": 'name = "a"\n[[steps]]\ninline_contents = "../../shared/run.sh"\n',
        "docs/logo.png": b"\x89PNG\xff",
    }
    app = write_app(tmp_path / "repo/app", files=files)
    (app / "permissions/maintenance.toml").symlink_to("../../shared/maintenance.toml")
    return tmp_path / "repo"


def test_a_copy_stands_alone(repository, tmp_path):
    (tmp_path / "private").write_text("mine")
    (repository / "app/docs/link").symlink_to(tmp_path / "private")
    before, out = contents(repository), tmp_path / "new/out"
    for _ in range(2):
        harden(repository / "app", out=out)
    assert contents(repository) == before
    assert Proved(out).answers == ("no", "no")
    assert policykit.load(out).actions[0].steps[0].script.source.text == "true\n"
    assert (out / "docs/logo.png").read_bytes() == b"\x89PNG\xff"
    assert (out / "docs/link").is_symlink()


def test_writing_in_place_leaves_shared_files_alone(repository):
    before = contents(repository / "shared")
    harden(repository / "app", write=True)
    assert contents(repository / "shared") == before
    assert Proved(repository / "app").answers == ("no", "no")


def test_a_shared_directory_is_not_written_through(tmp_path):
    write_app(tmp_path / "one", maintenance=READER)
    write_files(tmp_path, {".git": "", "two/metadata.toml": 'version = "v2"'})
    (tmp_path / "two/permissions").symlink_to("../one/permissions")
    before = contents(tmp_path / "one")
    with pytest.raises(PolicykitError, match="other apps may share"):
        harden(tmp_path / "two", write=True)
    harden(tmp_path / "two", out=tmp_path / "out")
    assert contents(tmp_path / "one") == before
    assert Proved(tmp_path / "out").answers == ("no", "no")


def test_a_policy_named_by_an_absolute_path_is_refused_with_the_fix(tmp_path):
    body = f'[[policies]]\ncontents = "file://{tmp_path}/read.json"\n'
    write_app(tmp_path, maintenance=body, files={"read.json": document(allow("secretsmanager:*"))})
    before, ran = contents(tmp_path), run("harden", tmp_path, "--write")
    assert (ran.status, "a relative path" in ran.err, contents(tmp_path)) == (2, True, before)


def test_a_vendors_file_is_not_overwritten(tmp_path):
    taken = "permissions/hardened/maintenance-boundary.json"
    result = harden(write_app(tmp_path, maintenance=READER, files={taken: "{}"}))
    assert taken.replace(".json", "-2.json") in result.files


@pytest.mark.parametrize(
    ("out", "cause"),
    [("app", "overlaps"), (".", "overlaps"), ("app/permissions/x", "overlaps"), ("full", "holds")],
)
def test_a_copy_replaces_nothing_else(tmp_path, out, cause):
    write_files(tmp_path, {"full/notes.txt": "mine"})
    app, before = write_app(tmp_path / "app", maintenance=READER), contents(tmp_path)
    ran = run("harden", app, "--out", tmp_path / out)
    assert (ran.status, cause in ran.err, contents(tmp_path)) == (2, True, before)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"add": (NEW,)}, "would have granted `s3:"),
        (
            {"boundary": {"Statement": [allow("*")]}, "rules_out": ("read-customer-secrets",)},
            "still",
        ),
    ],
)
def test_an_edit_that_is_not_proved_is_not_written(tmp_path, monkeypatch, change, cause):
    def careless(app, options):
        return Proposal(edits=(RoleEdit(role=app.roles[1], **change),))

    monkeypatch.setattr(running, "_strategies", lambda *_: [careless])
    before = contents(write_app(tmp_path, maintenance=READER))
    ran = run("harden", tmp_path, "--write")
    assert (ran.status, cause in ran.out, contents(tmp_path)) == (1, True, before)


def test_without_a_destination_it_only_shows(tmp_path):
    before = contents(write_app(tmp_path, maintenance=READER))
    data = run_json("harden", tmp_path, "--install-id", "inl0example0install0id0000").json
    assert [role["change"] for role in data["roles"]] == ["same", "narrower", "same"]
    assert "secret:{{ .nuon.install.id }}/*" in data["patch"]
    assert (data["written"], contents(tmp_path)) == (None, before)
    assert "did you mean `maintenance`" in run("harden", tmp_path, "--role", "maintenace").err


def test_violated_hardened_proved(tmp_path):
    app = FIXTURES / "apps/wiki"
    violated, hardened = run("check", app), run("harden", app, "--out", tmp_path)
    proved = run("check", tmp_path)
    assert (violated.status, hardened.status, proved.status) == (1, 0, 0)
    assert "proved: 1 role narrower, none wider" in hardened.out
    assert "must switch it off after the install" in hardened.out
    assert "# Narrowing this" in (tmp_path / "permissions/maintenance.toml").read_text()
