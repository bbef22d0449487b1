"""Writes reports in this process, and reads them back."""

import io
import json
from datetime import date
from functools import cached_property
from html.parser import HTMLParser

import policykit
from policykit.checks.compiling import compile_checked
from policykit.clouds.interface import Stack, StackOptions
from policykit.review.report.circumstances import Circumstances
from policykit.review.report.pack import documents, without_runner

DAY = date(2030, 1, 2)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)

    @property
    def text(self):
        return " ".join("".join(self.pieces).split())

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


class Written:
    """The documents of one app's report."""

    def __init__(self, path, **circumstances):
        app = policykit.load(path)
        stack, _ = compile_checked(app, StackOptions(roles_only=True), ())
        self.stack = stack or Stack({})
        result = policykit.check(app, today=DAY).apps[0]
        result = without_runner(result) if circumstances.get("roles_only") else result
        self.files = documents(result, self.stack, Circumstances(date=DAY, **circumstances))
        self.data = json.loads(self.files["report.json"])
        self.page = Page(self.files["report.html"].decode())
        self.questions = {question["topic"]: question for question in self.data["questions"]}
        self.sections = {section["id"]: section for section in self.data["document"]["sections"]}

    def blocks(self, kind, section=None):
        return [b for b in _parts(self.sections.get(section, self.sections)) if _is(b, kind)]

    def rows(self, title):
        """Each row of a table, as the words of its cells."""
        [table] = (table for table in self.blocks("table") if table["title"] == title)
        return [list(map(words, row["cells"])) for g in table["groups"] for row in g["rows"]]

    @cached_property
    def pdf(self):
        import pypdf

        return pypdf.PdfReader(io.BytesIO(self.files["report.pdf"]))

    @cached_property
    def printed(self):
        """The text of each page of the PDF."""
        return [page.extract_text() for page in self.pdf.pages]


def _is(part, kind):
    return part.get("block") == kind


def _parts(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _parts(inner)


def texts(content):
    """The text of each block of the content model, in order."""
    for block in (part for part in _parts(content) if "block" in part):
        for key in ("badge", "word", "detail", "place", "text", "lines", "description"):
            if runs := block.get(key):
                yield "".join(run if isinstance(run, str) else run["text"] for run in runs)
        if _is(block, "card"):
            yield "".join(run if isinstance(run, str) else run["text"] for run in block["title"])


def words(content):
    return " ".join(texts(content))
