"""Shows, verifies, signs and exports the log that `policykit serve` keeps.

examples:
  policykit log show --install acme --decision deny --since 2030-01-01
  policykit log checkpoint --key log.key --out checkpoint.json     # keep that file elsewhere
  policykit log verify --key log.pub --checkpoint checkpoint.json
  policykit log export --format csv > log.csv
"""

import argparse
import io
import json
import sys
from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec import to_builtins

from policykit.api.log_exports import Form, export_log
from policykit.api.logs import LogPage, checkpoint_log, read_log, verify_log
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import error
from policykit.core.wording import counted, listed
from policykit.log import DEFAULT_LOG, Decided, Filter, LoggedJob, Record
from policykit.log.entries import KINDS
from policykit.log.queries import moment
from policykit.log.tables import rules_named
from policykit.log.wording import detail

_FILTERS = (
    "install",
    "tenant",
    "job",
    "type",
    "role",
    "rule",
    "decision",
    "kind",
    "since",
    "until",
)
_OPTIONS = {
    "show": (*_FILTERS, "limit", "before"),
    "verify": ("key", "checkpoint"),
    "checkpoint": ("key", "out"),
    "export": (*_FILTERS, "after"),
}
_EXPORTS = get_args(Form)
_SHOWN = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "default: show"
    parser.add_argument("action", nargs="?", choices=list(_OPTIONS), default="show", help=help)
    help = f"a path or a database's URL; `verify` also takes an export (default: {DEFAULT_LOG})"
    parser.add_argument("--log", metavar="URL-or-path", default=DEFAULT_LOG, help=help)
    options.add_format(parser, *_EXPORTS)
    group = parser.add_argument_group("show and export")
    help = "of this install; may be repeated"
    group.add_argument("--install", "--install-id", metavar="ID", action="append", help=help)
    group.add_argument("--tenant", metavar="NAME", help="of this tenant's installs")
    group.add_argument("--job", metavar="ID", help="of this job")
    group.add_argument("--type", help="the job's type")
    group.add_argument("--role", help="the job's role")
    group.add_argument("--rule", metavar="ID", help="the rule of a finding or an override")
    group.add_argument("--decision", choices=["allow", "deny"], help="as it was answered")
    help = "the record's kind; may be repeated"
    group.add_argument("--kind", choices=KINDS, action="append", help=help)
    group.add_argument("--since", metavar="TIME", help="a date or a time, by default in UTC")
    group.add_argument("--until", metavar="TIME", help="a date includes that day")
    help = f"show the latest N (default: {_SHOWN})"
    group.add_argument("--limit", metavar="N", type=int, help=help)
    group.add_argument("--before", metavar="N", type=int, help="show records before number N")
    group.add_argument("--after", metavar="N", type=int, help="export records after number N")
    group = parser.add_argument_group("verify and checkpoint")
    help = "the private key to sign with, or a public key to trust"
    group.add_argument("--key", metavar="FILE", action="append", help=help)
    help = "verify against this checkpoint, which was kept elsewhere"
    group.add_argument("--checkpoint", metavar="FILE", action="append", help=help)
    group.add_argument("--out", metavar="FILE", help="where to write a copy of the new checkpoint")


def run(arguments: argparse.Namespace) -> int:
    action = arguments.action
    for other, names in _OPTIONS.items():
        for name in names:
            if name not in _OPTIONS[action] and getattr(arguments, name) is not None:
                raise error(f"`--{name}` is for `log {other}`, not `log {action}`")
    if arguments.format in _EXPORTS and action != "export":
        raise error(f"`--format {arguments.format}` is for `log export`")
    actions = {"show": _show, "verify": _verify, "checkpoint": _checkpoint, "export": _export}
    return actions[action](arguments)


def _filter(arguments: argparse.Namespace) -> Filter:
    return Filter(
        installs=arguments.install,
        tenant=arguments.tenant,
        kinds=arguments.kind,
        job=arguments.job,
        type=arguments.type,
        role=arguments.role,
        rule=arguments.rule,
        decision=arguments.decision,
        since=None if arguments.since is None else moment(arguments.since),
        until=None if arguments.until is None else moment(arguments.until, end=True),
    )


def _show(arguments: argparse.Namespace) -> int:
    limit = _SHOWN if arguments.limit is None else arguments.limit
    if limit < 1:
        raise error("`--limit` must be at least 1")
    page = read_log(arguments.log, _filter(arguments), limit=limit, before=arguments.before)
    if arguments.format == "json":
        records = [record.data for record in page.records]
        show_json({"records": records, "before": page.before, "summary": to_builtins(page.totals)})
    else:
        show_lines(map(style(), [*_table(page.records), _summary(page)]))
    return 0


def _table(records: Sequence[Record]) -> Iterator[str]:
    rows = [("#", "time (UTC)", "what", "install", "job", "role", "detail"), *map(_row, records)]
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    for row in rows if records else ():
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _row(record: Record) -> tuple[str, ...]:
    entry = record.entry
    job = entry.job or LoggedJob()
    what, more = entry.kind, detail(entry)
    if isinstance(entry, Decided):
        marks = {
            "would deny": entry.would_deny,
            "overridden": bool(entry.overrides),
            "break glass": entry.break_glass,
            "dry run": entry.dry_run,
        }
        parts = [*filter(marks.get, marks), listed(rules_named(entry))]
        what, more = entry.decision, "; ".join(filter(None, parts))
    names = (name or "-" for name in (entry.install, job.id, job.role))
    return str(record.seq), f"{record.time:%Y-%m-%d %H:%M:%S}", what, *names, more


def _summary(page: LogPage) -> str:
    totals = page.totals
    warned = f" ({totals.would_deny} only by warn mode)" if totals.would_deny else ""
    earlier = f"; for earlier ones, add --before {page.before}" if page.before else ""
    decisions = f"{totals.allowed} allowed{warned}, {totals.denied} denied"
    return f"{counted(totals.records, 'record')}: {decisions}{earlier}"


def _verify(arguments: argparse.Namespace) -> int:
    result = verify_log(
        arguments.log, keys=arguments.key or (), checkpoints=arguments.checkpoint or ()
    )
    paint = style()
    if arguments.format == "json":
        show_json({"intact": result.intact, **to_builtins(result)})
    elif result.fault:
        show_lines([f"{paint('failed', 'red')}: {paint(result.fault.message)}"])
    else:
        counts = f"{counted(result.records, 'record')}, {result.signed} signed"
        lines = [f"{paint('intact', 'green')}: {counts}, head {result.head or 'none'}"]
        show_lines([*lines, *(f"{paint('note', 'yellow')}: {text}" for text in result.unknown)])
    return 0 if result.intact else 1


def _checkpoint(arguments: argparse.Namespace) -> int:
    if len(arguments.key or ()) != 1:
        raise error("name one private key with `--key`", help="`policykit keygen` makes a pair")
    made = checkpoint_log(arguments.log, key=arguments.key[0], out=arguments.out)
    if arguments.format == "json":
        facts = {"time": to_builtins(made.time), "signer": made.signer, "file": arguments.out}
        show_json(to_builtins(made.head) | facts)
    else:
        kept = f"wrote {arguments.out}" if arguments.out else "`--out FILE` writes a copy"
        signed = f"signed {counted(made.head.seq, 'record')}, head {made.head.hash}"
        show_lines(map(style(), [signed, f"{kept}: keep it where the log's writers cannot reach"]))
    return 0


def _export(arguments: argparse.Namespace) -> int:
    form: Form = arguments.format if arguments.format in _EXPORTS else "jsonl"
    lines = export_log(arguments.log, _filter(arguments), format=form, after=arguments.after)
    if arguments.format == "json":
        show_json({"records": list(map(json.loads, lines))})
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The hashes are of UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    sys.stdout.writelines(lines)
    return 0
