import os
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support import packages
from tests.support.cli import run, run_json
from tests.support.fleet import added, app, assign, install, opened, secret_access
from tests.support.outside import lacking, program

HOSTILE = "<img src=x onerror=alert(1)>`{{ 7*7 }}</table>"


@pytest.fixture
def db(tmp_path):
    app(tmp_path / "good")
    app(tmp_path / "bad", secret_access("*:*:secret:*"))
    rows = "id,tenant,environment,owner,app\na1,acme,prod,ana,good\ng1,globex,prod,cy,bad\n"
    (tmp_path / "installs.csv").write_text(rows)
    db = ("--db", tmp_path / "fleet.db")
    assert run_json("fleet", "import", tmp_path / "installs.csv", *db).json["summary"]["added"] == 2
    return db


def test_check_counts_each_installs_errors(db):
    checked = run_json("fleet", "check", *db)
    assert checked.status == 1
    assert [(one["id"], one["errors"]) for one in checked.json["installs"]] == [
        ("a1", 0),
        ("g1", 1),
    ]
    assert checked.json["summary"]["errors"] == 1
    assert "error[secret-read]: 1 install (`g1`)" in run("fleet", "check", *db).out
    assert "GetSecretValue" in run("fleet", "check", *db, "--where", "id=g1").out
    own = run_json("fleet", "check", *db, "--tenant", "acme")
    assert (own.status, own.json["summary"]["installs"]) == (0, 1)


@pytest.mark.parametrize("where", ["tenant=nobody", "id=absent", "tennant=acme", "acme"])
def test_checking_nothing_is_no_pass(db, where):
    assert run("fleet", "check", *db, "--where", where).status == 2


def test_keys_packages_and_removal(db, tmp_path):
    (archive := tmp_path / "own.tar.gz").write_bytes(packages.archive(name="own"))
    add = ("fleet", "add-package", archive, *db, "--tenant", "acme")
    assert "no trusted key" in run(*add).err
    assert run("fleet", "trust", packages.key_files(tmp_path)[1], *db).status == 0
    assert run(*add).status == 0
    assert "own@1.0.0" in run("fleet", "packages", *db).out
    assert run_json("fleet", "packages", *db, "--tenant", "globex").json["packages"] == []
    assert run("fleet", "remove", "a1", *db, "--tenant", "acme").status == 2
    assert run("fleet", "remove", "g1", *db).status == 0
    assert [one["id"] for one in run_json("fleet", "list", *db).json["installs"]] == ["a1"]


def test_the_report_keeps_text_as_text_and_is_accessible(tmp_path):
    axe = os.environ.get("AXE_CORE") or lacking("axe-core is absent; set AXE_CORE")
    shop, page_file = app(tmp_path / "shop"), tmp_path / "fleet.html"
    installs = [install(f"i-9{n:02}", shop, f"{HOSTILE}{n}", "o", f"e{n % 8}") for n in range(30)]
    rule = packages.rule(f'deny contains "{HOSTILE}" if input.role.enabled')
    with opened(tmp_path / "fleet.db", installs) as fleet:
        assign(fleet, ["i-900", "i-901"], added(fleet, {"role/own.rego": rule}))
    assert run("fleet", "report", "--db", tmp_path / "fleet.db", "--out", page_file).status == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto(page_file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert page.locator("img, script").count() == 0
        assert page.locator(".figures b").all_inner_texts() == ["2", "0", "28", "28"]
        assert page.locator("#tenants tbody th").first.inner_text() == f"{HOSTILE}0"
        assert page.locator("#tenants tbody tr").count() == 30
        page.evaluate(Path(axe).read_text())
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
        page.set_viewport_size({"width": 360, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
