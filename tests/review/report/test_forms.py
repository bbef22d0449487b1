import csv
import io
import json
import os
import re
from base64 import b64decode
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.apps import role_toml
from tests.support.outside import FIXTURES, lacking, program
from tests.support.reports import Written, texts
from tests.support.sample import allow, policy, sample_app

MARKUP = "</svg><script>document.title='run'</script><img src=x.png> #panic() *b* $x$ @ref `c` ]"
FORMULA = "=HYPERLINK(1), für Zoë"
LOGO = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9" onload="document.title='run'">
<script>document.title='run'</script><image href="missing.png"/><rect width="9" height="9"/>
</svg>"""


@pytest.fixture(scope="module")
def ticketing():
    return Written(FIXTURES / "apps/ticketing", pdf=True)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    said = json.dumps(MARKUP)
    body = policy(allow("s3:ListAllMyBuckets")) + f'reason = "{FORMULA}"\n'
    files = {
        "metadata.toml": f'version = "v2"\ndisplay_name = {said}\ndescription = {said}',
        "permissions/maintenance.toml": role_toml("maintenance", body),
        "secrets.toml": f'[[secret]]\nname = "k"\ndescription = {said}\ndefault = "hunter2hunter2"',
        "components/a.toml": 'name = "<b>&</b>"\ntype = "terraform_module"',
        "components/b.toml": f'name = {said}\ntype = "terraform_module"',
        "logo.svg": LOGO,
    }
    settings = f'[vendor]\nname = {said}\nlogo = "logo.svg"\nstatements.data = {said}'
    settings += '\ncontact = "Зоя 安全"'
    return Written(
        sample_app(tmp_path_factory.mktemp("app"), settings=settings, files=files), pdf=True
    )


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Afterwards, the page must have asked for nothing and raised no error."""
    contexts, trouble, path = [], [], tmp_path / "report.html"

    def opened(report, width=1280, **options):
        path.write_bytes(report.files["report.html"])
        size = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=size, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.on("pageerror", trouble.append)
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert trouble == []


def letters(text):
    return re.sub(r"[\W_]", "", text)


def test_the_page_and_the_pdf_say_all_that_the_json_does(ticketing):
    printed = letters("".join(ticketing.printed))
    footer = letters(ticketing.data["document"]["footer"])
    printed, shown = re.sub(rf"{footer}Page\d+of\d", "", printed), letters(ticketing.page.text)
    said = [letters(text) for text in texts(ticketing.sections)]
    assert len(said) > 500
    assert [text for text in said if text not in shown or text not in printed] == []


def test_the_pdf_has_contents_page_numbers_and_a_sign_off(ticketing):
    pdf, pages = ticketing.pdf, ticketing.printed
    assert all(f"Page {n} of {len(pages)}" in page for n, page in enumerate(pages, 1))
    assert "8. Can it destroy data?" in pages[0]
    assert "Weigh the findings" in pages[0]
    listed = re.search(r"Sign-off[ .]+(\d+)", pages[1])
    assert "Approved with conditions" in pages[int(listed[1]) - 1]
    assert str(pdf.metadata.creation_date.date()) == ticketing.data["date"]


def test_markup_stays_text_in_the_pdf(hostile):
    assert "".join(hostile.pdf.pages[0].extract_text().split()).count(MARKUP.replace(" ", "")) == 4


def test_a_character_that_the_fonts_lack_is_shown_by_its_code(hostile):
    first = "".join(hostile.pdf.pages[0].extract_text().split())
    assert "Зоя[U+5B89][U+5168]" in first
    assert "report.htmlhasthemaswritten" in first
    assert "Зоя 安全" in hostile.page.text


def test_a_formula_stays_text_and_a_secret_default_stays_out(hostile):
    rows = csv.DictReader(io.StringIO(hostile.files["permissions.csv"].decode("utf-8-sig")))
    assert f"'{FORMULA}" in [row["reason"] for row in rows]
    assert ",".join(rows.fieldnames) == "role,service,action,level,resource,condition,reason,source"
    assert not any(b"hunter2" in content for content in hostile.files.values())


def test_markup_stays_text_in_a_browser(hostile, show):
    page = show(hostile)
    assert page.inner_text("h1") == MARKUP
    assert page.title().startswith(MARKUP)
    assert [page.locator(tag).count() for tag in ("script", "img", "svg b")] == [1, 1, 0]
    assert page.evaluate("document.images[0].naturalWidth") > 0
    logo = b64decode(page.get_attribute("img", "src").partition(",")[2]).decode()
    assert re.findall("script|onload|missing|rect", logo) == ["rect"]


@pytest.mark.parametrize(("app", "width"), [("ticketing", 1280), ("hostile", 360)])
def test_axe_finds_nothing_and_the_page_fits_the_screen(request, show, app, width):
    axe = os.environ.get("AXE_CORE") or lacking("axe-core is absent; set AXE_CORE")
    page = show(request.getfixturevalue(app), width)
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.evaluate(Path(axe).read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []


def test_search_and_filters_narrow_a_table_from_the_keyboard(ticketing, show):
    page = show(ticketing)
    rows = page.locator("#permissions tbody tr:not(.head):visible")
    every = rows.count()
    page.focus("#permissions input")
    page.keyboard.type("SECRETSMANAGER maintenance")
    assert [text.split()[0] for text in rows.all_inner_texts()] == ["secretsmanager"]
    assert page.inner_text("#permissions output") == f"1 of {every} rows"
    page.fill("#permissions input", "")
    page.focus("#permissions select[name=Role]")
    page.keyboard.type("prov")
    assert ["provision is an administrator" in text for text in rows.all_inner_texts()] == [True]
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert rows.count() == every


def test_a_link_reaches_a_row_that_a_search_hid(ticketing, show):
    page = show(ticketing)
    page.fill("#evidence input", "nothing has this")
    page.press("#question-1a td a", "Enter")
    page.wait_for_selector("tr:target", state="visible")


def test_without_script_all_is_shown_and_the_vendors_words_can_be_hidden(ticketing, show):
    page = show(ticketing, java_script_enabled=False)
    assert (page.locator(".filters").count(), page.locator("tr:not(:visible)").count()) == (0, 0)
    assert page.locator(".vendor:visible").count() > 5
    page.press("#computed-only", "Space")
    assert page.locator(".vendor:visible").count() == 0
    assert page.locator(".excerpt:not(:visible)").count() > 0
    page.emulate_media(media="print")
    assert page.locator(".vendor:visible").count() > 5
    assert not page.is_visible("nav")
