"""What the admission log says really ran."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from policykit.core.wording import counted
from policykit.output.style import printable
from policykit.review.report.model import Body, Callout, Heading, Listing, Row, Tone, Verdict
from policykit.review.report.writing import (
    Content,
    aside,
    body,
    bullets,
    cell,
    code,
    link,
    paragraph,
    row,
    sentence,
    strong,
    table,
)

if TYPE_CHECKING:
    from policykit.log.activity import Activity, OverrideUse, Run, Some

_MOST_LINES, _MOST_LETTERS = 30, 2000
_JOBS = {"When (UTC)": 16, "Job": 30, "Decision": 14, "Why": 40}
_ACTIONS = {"When (UTC)": 16, "Job": 22, "Decision": 12, "Source, input and output": 50}
_OVERRIDES = {"When (UTC)": 16, "Rule and install": 24, "Who, and why": 36, "Ends": 16, "Jobs": 8}


def activity_line(log: Activity | None) -> Callout | None:
    if log is None:
        return None
    notable = (
        log.denials.total + log.let_through.total + log.break_glass.total + log.overrides.total
    )
    tone = Tone.BAD if log.verification.fault else Tone.CAUTION if notable else Tone.PLAIN
    damaged = (
        strong("The log is damaged, so do not rely on it. ") if log.verification.fault else None
    )
    unknown = aside(" ".join(log.verification.unknown))
    said = paragraph(damaged, _totals(log), " ", link("What ran", "#activity"))
    return Callout(tone, body(said, unknown))


def activity(log: Activity) -> Body:
    checked, fault = log.verification, log.verification.fault
    return body(
        Callout(Tone.BAD, body(f"The log is damaged: {fault.message}")) if fault else None,
        _totals(log),
        bullets(
            [
                "The log holds only the jobs that a runner put to the hook, and the results that "
                "it reported. Your cloud's audit log shows what the roles did.",
                f"The chain of hashes holds for {counted(checked.records, 'record')}."
                + f" A signature covers {checked.signed}." * bool(checked.signed),
                *map(sentence, checked.unknown),
                f"By type: {_counts(log.by_type)}." if log.jobs else None,
                f"By role: {_counts(log.by_role)}." if log.jobs else None,
                f"Not counted: {counted(log.dry_runs, 'dry run')}." if log.dry_runs else None,
            ]
        ),
        *_part("Denied", "denied", _JOBS, map(_job, log.denials.items), log.denials),
        *_part(
            "Let through by warn mode",
            "warned",
            _JOBS,
            map(_job, log.let_through.items),
            log.let_through,
        ),
        *_part(
            "Break-glass use",
            "emergencies",
            _JOBS,
            map(_job, log.break_glass.items),
            log.break_glass,
        ),
        *_part(
            "Overrides", "overrides", _OVERRIDES, map(_override, log.overrides.items), log.overrides
        ),
        *_part(
            "Actions that were asked for",
            "runs",
            _ACTIONS,
            map(_action, log.actions.items),
            log.actions,
        ),
    )


def _totals(log: Activity) -> str:
    start, end = log.since or log.first, log.until or log.last
    period = "".join(f" {word} {_when(t)}" for word, t in (("from", start), ("to", end)) if t)
    return (
        f"The log{f' of install `{log.install}`' * bool(log.install)} has "
        f"{counted(log.jobs, 'job')}{period and f'{period} UTC'}: {log.denials.total} denied, "
        f"{log.let_through.total} let through by warn mode, {log.break_glass.total} asking for "
        f"break glass, and {counted(log.overrides.total, 'override')}."
    )


def _counts(numbers: Mapping[str, int]) -> str:
    return ", ".join(f"`{name}` {number}" for name, number in numbers.items())


def _when(time: datetime) -> str:
    return f"{time.astimezone(UTC) if time.tzinfo else time:%Y-%m-%d %H:%M}"


def _part(
    title: str, id: str, columns: Mapping[str, int], rows: Iterator[Row], some: Some[Any]
) -> Iterator[Content]:
    yield Heading(title, id)
    yield table(title, columns, rows) or "None."
    if some.left_out:
        yield f"{some.left_out} later ones are not shown: `policykit log export` has them all."


def _job(run: Run, *details: Content) -> Row:
    job, reasons = run.job, run.reasons
    name = (run.action and run.action.name) or job.component or job.type or "unnamed"
    about = {"job": job.id, "role": job.role, "install": job.install}
    decision = (
        Verdict("Allowed", Tone.PLAIN) if run.decision == "allow" else Verdict("Denied", Tone.BAD)
    )
    return row(
        cell(_when(run.time), aside(f"record {run.seq}")),
        cell(
            code(name),
            *(aside(f"{label} ", code(value)) for label, value in about.items() if value),
        ),
        decision,
        cell(
            *(paragraph(code(each.rule), f": {each.message}") for each in reasons.items),
            f"And {reasons.left_out} more." if reasons.left_out else None,
            *(paragraph("Lifted by override ", code(name)) for name in run.overrides),
            *details,
        ),
        Decision=decision.word,
        Role=job.role or "unknown",
    )


def _action(run: Run) -> Row:
    details: list[Content] = []
    if run.action:
        details += [*_listing("Source", run.action.source), *_listing("Input", run.action.input)]
    if (result := run.result) is None:
        return _job(run, *details, aside("The runner reported no result."))
    if result.not_run:
        return _job(run, *details, aside("It was not run: its artifact changed."))
    details += _listing("Output", result.output)
    digest = (", output ", code(result.output_digest)) if result.output_digest else ()
    return _job(run, *details, aside(f"Exit status {result.exit_status}", *digest))


def _listing(title: str, value: object) -> Iterator[Content]:
    if value in (None, "", [], {}):
        return
    whole = "\n".join(_lines(value))
    lines = whole[:_MOST_LETTERS].split("\n")[:_MOST_LINES]
    yield aside(title, " (its start; the log has the rest)" * ("\n".join(lines) != whole))
    yield Listing(tuple(map(printable, lines)))


def _lines(value: object, key: str = "") -> Iterator[str]:
    """A script keeps its lines, which JSON would escape."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _lines(inner, f"{key}.{name}" if key else str(name))
    elif isinstance(value, list):
        for inner in value:
            yield from _lines(inner, key)
    elif value not in (None, ""):
        lines = (value if isinstance(value, str) else json.dumps(value)).splitlines()
        yield f"{key}: " * bool(key) + ("\n  " if key else "\n").join(lines)


def _override(use: OverrideUse) -> Row:
    override = use.override
    return row(
        cell(_when(use.time), aside(code(override.id))),
        cell(code(override.rule), aside(override.install)),
        cell(strong(override.person), override.reason),
        cell(_when(use.revoked or override.expires), aside("revoked" * bool(use.revoked))),
        str(use.jobs),
    )
