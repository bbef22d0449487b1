"""The report as JSON: the facts for a program, and the same content that the pages show."""

from collections.abc import Sequence

import msgspec

from policykit._version import __version__
from policykit.checks.result import CheckResult
from policykit.core.published import Data
from policykit.output.check_data import check_data
from policykit.output.json_text import json_text
from policykit.review.diff.render import diff_data
from policykit.review.report.circumstances import Since
from policykit.review.report.model import Document, Verdict
from policykit.review.report.questions import Question
from policykit.review.report.subject import Subject
from policykit.review.report.table import table_data
from policykit.review.report.writing import plain, wording


def report_json(subject: Subject, asked: Sequence[Question], content: Document) -> str:
    """The content nests too deep for the standard library to indent it quickly."""
    indented = msgspec.json.format(msgspec.json.encode({"document": content}), indent=2).decode()
    facts = json_text(_facts(subject, asked))
    return facts.removesuffix("\n}\n") + "," + indented.removeprefix("{") + "\n"


def _facts(subject: Subject, asked: Sequence[Question]) -> Data:
    stack, given, vendor = subject.stack, subject.given, subject.vendor
    data = check_data(CheckResult((subject.result,)))
    # The pack goes to a customer, and is the same wherever the vendor keeps the app.
    data["apps"][0]["path"] = "."
    return data | {
        "tool": {"name": "policykit", "version": __version__},
        "date": str(given.date),
        "vendor": {"name": vendor.name, "contact": vendor.contact, "release": vendor.release},
        "questions": [_question(each, vendor.statements.get(each.topic)) for each in asked],
        "since": given.since and _since(given.since),
        "activity": msgspec.to_builtins(given.activity),
        "controls": wording()["controls"],
        "permissions": table_data(subject.permissions),
        "stack": {
            "files": list(stack.files),
            "notes": list(stack.notes),
            "roles_only": given.roles_only,
        },
    }


def _question(question: Question, statement: str | None) -> Data:
    answer = question.answer
    return {
        "number": question.number,
        "topic": str(question.topic),
        "question": question.text,
        "answer": _words(answer.verdict),
        "phases": {str(phase): _words(verdict) for phase, verdict in answer.phases.items()},
        "detail": plain(answer.detail),
        "vendor_says": statement,
    }


def _words(verdict: Verdict) -> str:
    return verdict.word + f" ({verdict.detail})" * bool(verdict.detail)


def _since(since: Since) -> Data:
    return {
        "label": since.label,
        "digest": since.digest,
        "needs_approval": since.needs_approval,
        **diff_data(since.diff),
    }
