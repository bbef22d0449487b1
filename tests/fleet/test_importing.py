import pytest

from policykit.api.fleets import fleet_import, fleet_list
from policykit.core.errors import PolicykitError
from tests.support.cli import run, run_json
from tests.support.fleet import app

HEADER = "id,tenant,environment,owner,app"
CLEAN = f"{HEADER},app_version,account,label.Tier\na1,Müller,prod,ana,shop,1.10,012345678901,no\n"
YAML = """installs:
  - {id: a1, tenant: Müller, environment: prod, owner: ana, app: shop, app_version: 1.10,
     account: 012345678901, labels: {Tier: no}}
"""


@pytest.fixture
def home(tmp_path):
    app(tmp_path / "shop")
    return tmp_path


def imported(home, content, name="installs.csv"):
    (home / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return fleet_import(home / name, db=home / "fleet.db")


def stored(home):
    return [install for install, _ in fleet_list(db=home / "fleet.db")]


def test_a_file_as_people_save_it_is_the_same_fleet(home):
    assert imported(home, CLEAN).changes == {"a1": "added"}
    [one] = stored(home)
    assert (one.app, one.account, one.cloud) == (str(home / "shop"), "012345678901", "aws")
    for content in (
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "Installs, by tenant\n\n" + CLEAN.replace(",", ";").replace("ü", "u\u0308"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\n" + CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace(",", " , ").replace("\n", "\r"),
        CLEAN.replace("app_version,account", "App Version,Account ID").replace("id,", "ID,"),
        CLEAN.replace("012345678901", '"=""012345678901"""'),
        CLEAN.replace("label.Tier", "labels").replace(",no", ",Tier=no;"),
    ):
        assert imported(home, content).changes == {"a1": "unchanged"}, content
    assert imported(home, YAML, "installs.yaml").changes == {"a1": "unchanged"}
    assert imported(home, CLEAN.replace("ana", "bo")).changes == {"a1": "changed"}


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("b,t,e,o,shop,1.23457E+11", "lost some of its digits"),
        ("b,t,e,o,shop,12345678901", "leading zeros"),
        ("b,t,e,o,shop,my-project", "not an account on `aws`"),
        ("b,,e,o,shop", "`tenant` is empty"),
        ("b,t,e,o,shoe", "is not a directory"),
        ("b,t,e,o,sh\0p", "is not a directory"),
        ("b c,t,e,o,shop", "is not an install id"),
        ("a,t,e,o,shop", "listed twice"),
        ('b,"t\nu",e,o,shop', "one line"),
        ('b,"t,e,o,shop', "not valid CSV"),
        ("b,t,e,o,shop,,,more", "column that has no name"),
        ("b,t,e,o,shop,,pasword=x", "did you mean `password`"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_stored(home, row, says):
    imported(home, f"{HEADER}\nfirst,t,e,o,shop")
    with pytest.raises(PolicykitError) as caught:
        imported(home, f"{HEADER},account,inputs\na,t,e,o,shop\n\n{row}\n")
    assert says in str(caught.value)
    assert caught.value.problems[0].span.line == 4
    assert [one.id for one in stored(home)] == ["first"]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("f.csv", "", "lists no install"),
        ("f.csv", "id,tennant,environment,owner,app\na,t,e,o,shop", "is `tennant` meant"),
        ("f.csv", f"{HEADER},ID\n", "two `id` columns"),
        ("f.csv", CLEAN.encode("cp1252"), "not UTF-8"),
        ("f.xlsx", "PK", "save the sheet as CSV"),
        ("f.yaml", "- a1", "an install is a mapping"),
        ("f.yaml", "- {id: [a]}", "must be one value"),
    ],
)
def test_a_file_that_is_no_list_says_why(home, name, content, says):
    with pytest.raises(PolicykitError, match=says):
        imported(home, content, name)


def test_a_sensitive_input_reaches_neither_the_database_nor_an_error(home):
    text = f"{HEADER},input.password,input.colour,notes\na,t,e,o,shop,hunter2,red,\n"
    saved = imported(home, text)
    assert (saved.withheld, stored(home)[0].inputs) == (("password",), {"colour": "red"})
    assert [one.message for one in saved.ignored] == ["`notes` is ignored"]
    (home / "shop/permissions/provision.toml").write_text("[")
    failed = run_json("fleet", "import", home / "installs.csv", "--db", home / "fleet.db")
    assert failed.status == 2
    assert "which inputs are sensitive" in failed.err
    assert "hunter2" not in failed.out + failed.err
    assert not any(b"hunter2" in path.read_bytes() for path in home.glob("fleet.db*"))


def test_an_apps_own_installs(home):
    (folder := home / "shop/installs").mkdir()
    text = 'name = "dev"\n[aws_account]\nregion = "eu-west-1"\n[inputs]\ncolour = "red"\n'
    (folder / "dev.toml").write_text(text + 'password = "hunter2"\n')
    words = ("fleet", "import", folder, "--db", home / "fleet.db", "--default", "owner=ana")
    assert run(*words).status == 0
    [one] = stored(home)
    assert (one.id, one.tenant, one.owner, one.region) == ("dev", "dev", "ana", "eu-west-1")
    assert one.inputs == {"colour": "red"}
    for broken in ("name = ", 'name = "b"\n[inputs]\ncolor = "red"'):
        (folder / "other.toml").write_text(broken)
        failed = run(*words)
        assert (failed.status, "installs/other.toml" in failed.err) == (2, True)
