"""Decides whether runner jobs may run. A file holds a job, or a bare plan or manifests.

After `--` comes a command, which runs only if they may, and gives its own exit status.

examples:
  terraform show -json plan.out | policykit admit - --app app/ --component database
  policykit admit rendered.yaml --rules rules/ --type helm_chart
  policykit admit plan.out --server https://hook.example:8443 -- terraform apply plan.out
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path

from msgspec.structs import replace

import policykit
from policykit.admission.decision import Decision
from policykit.admission.reply import admission_reply
from policykit.admission.runner.desk import Desk
from policykit.admission.runner.remote import TOKEN_VARIABLE, Remote
from policykit.admission.wire import decision_data
from policykit.api.admitting import local_desk, remote_desk
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import PolicykitError, error
from policykit.core.files import read_source
from policykit.jobs.kubernetes import admission_uid
from policykit.jobs.model import Job
from policykit.jobs.reader import job_bytes, job_type, read_job, read_job_stream
from policykit.output import CI_FORMATS, render_listing
from policykit.output.diagnostics import findings_lines, summary_text
from policykit.output.listing import Listing, Section

_STDIN = "<stdin>"
_HOOKS_OWN = (
    "app rules package trust lock engine opa_url date checkov preflight enable disable approval "
    "approval_key cloud region input scp log keep_output"
)
_NEEDS = {"token_file": "server", "ca_file": "server", "keep_output": "log"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(wrapped=())
    parser.add_argument("files", metavar="FILE", nargs="+", help="`-` is standard input")
    parser.add_argument("--app", metavar="DIR", type=Path, help="whose policies and roles apply")
    options.add_format(parser, *CI_FORMATS, "admission-review")
    options.add_verbose(parser)
    parser.add_argument("--checkov", action="store_true", help="add Checkov's results on a plan")
    help = "also prove that the job's role has the permissions that a Terraform plan needs"
    parser.add_argument("--preflight", action="store_true", help=help)
    bare = parser.add_argument_group("what a bare plan or manifest belongs to")
    bare.add_argument("--id", help="the job's id in the log (default: a new one)")
    bare.add_argument("--type", help=", ".join(policykit.JobType))
    help = "the component or action that it belongs to"
    bare.add_argument("--component", metavar="NAME", help=help)
    bare.add_argument("--operation", help="deploy, teardown, provision and so on")
    bare.add_argument("--role", help="its id, name, ARN or email (default: the configured one)")
    bare.add_argument("--namespace", help="for manifests that name none")
    help = "the binary plan, manifests or script that is applied, which the job must describe"
    bare.add_argument("--artifact", metavar="FILE", type=Path, help=help)
    options.add_toggles(parser.add_argument_group("roles that the customer has switched on or off"))
    _add_desk(parser)
    options.add_rules(parser)
    options.add_approval(parser)
    options.add_install(parser)


def _add_desk(parser: argparse.ArgumentParser) -> None:
    hook = parser.add_argument_group("asking the hook")
    hook.add_argument("--server", metavar="URL", help="it decides, by its own app and rules")
    help = f"holds the token (default: ${TOKEN_VARIABLE})"
    hook.add_argument("--token-file", metavar="FILE", type=Path, help=help)
    help = "PEM certificates to trust (default: the system's)"
    hook.add_argument("--ca-file", metavar="FILE", type=Path, help=help)
    help = "for one job, with its retries (default: 60)"
    hook.add_argument("--timeout", metavar="SECONDS", type=_seconds, default=60, help=help)
    log = parser.add_argument_group("keeping a log without a hook")
    log.add_argument("--log", metavar="URL-or-path", help="gets the decision, and the result")
    help = "keep the command's output as masked text, and not only its digest"
    log.add_argument("--keep-output", action="store_true", help=help)


def run(arguments: argparse.Namespace) -> int:
    if arguments.wrapped == []:
        raise error("no command follows `--`")
    if arguments.wrapped or arguments.artifact:
        return _run_bound(arguments)
    jobs = [
        read_job_stream(sys.stdin.buffer, _STDIN) if name == "-" else read_job(Path(name))
        for name in arguments.files
    ]
    jobs = _described(jobs, arguments)
    with _desk(arguments) as desk:
        decision = desk.decide(jobs)
    _show(decision, jobs, arguments)
    return 0 if decision.allowed else 1


def _run_bound(arguments: argparse.Namespace) -> int:
    from policykit.admission.runner.artifact import Artifact, ChangedError
    from policykit.admission.runner.running import Run, record, record_change

    files = [
        Artifact(_STDIN, job_bytes(sys.stdin.buffer, _STDIN))
        if name == "-"
        else Artifact.read(Path(name))
        for name in arguments.files
    ]
    planned = Run.of(files, arguments.wrapped, arguments.artifact)
    jobs = _described(planned.jobs, arguments)
    # Standard output has one owner: the command, unless a format was asked for.
    is_commands = bool(arguments.wrapped) and arguments.format == "text"
    with _desk(arguments) as desk:
        decision = desk.decide(jobs)
        with redirect_stdout(sys.stderr if is_commands else sys.stdout):
            _show(decision, jobs, arguments)
        if not (decision.allowed and arguments.wrapped):
            return 0 if decision.allowed else 1
        for name in planned.unnamed:
            note = f"note: the command does not name {name}, so it may apply something else"
            print(note, file=sys.stderr)
        sys.stdout.flush()
        try:
            ended = planned.execute(decision, stdout=1 if is_commands else 2)
        except ChangedError:
            with _or_warn("the log does not say that nothing was run"):
                record_change(desk, decision)
            raise
        with _or_warn("the command ran, but its result is not logged"):
            record(desk, decision, ended)
    return ended.status


@contextmanager
def _or_warn(what: str) -> Iterator[None]:
    try:
        yield
    except PolicykitError as cause:
        print(f"warning: {what}: {cause}", file=sys.stderr)


def _desk(arguments: argparse.Namespace) -> AbstractContextManager[Desk]:
    for key in _HOOKS_OWN.split() if arguments.server is not None else ():
        if (given := getattr(arguments, key)) and (key, given) != ("engine", "auto"):
            message = f"`{_flag(key)}` has no effect with `--server`, as the hook decides"
            raise error(message, help="give it to `policykit serve`")
    for key, needed in _NEEDS.items():
        if getattr(arguments, key) and not getattr(arguments, needed):
            raise error(f"`{_flag(key)}` needs `{_flag(needed)}`")
    if arguments.server is not None:
        file = arguments.token_file
        token = read_source(file).text if file else os.environ.get(TOKEN_VARIABLE, "")
        remote = Remote(arguments.server, token.strip(), arguments.ca_file, arguments.timeout)
        return nullcontext(remote_desk(remote))
    return local_desk(
        app=arguments.app and options.load(arguments, arguments.app),
        rules=options.rules(arguments),
        toggles=options.toggles(arguments),
        checkov=arguments.checkov,
        today=arguments.date,
        approval=options.approval(arguments),
        preflight=arguments.preflight,
        log=arguments.log,
        keep_output=arguments.keep_output,
    )


def _show(decision: Decision, jobs: Sequence[Job], arguments: argparse.Namespace) -> None:
    if arguments.format == "text":
        show_lines(findings_lines(decision.findings, style(), arguments.verbose))
        verdict = style()("allow", "green") if decision.allowed else style()("deny", "red")
        show_lines([f"{verdict}: {summary_text(decision.summary, proofs=False)}"])
    elif arguments.format == "json":
        show_json(decision_data(decision))
    elif arguments.format == "admission-review":
        print(json.dumps(admission_reply(str(admission_uid(jobs[0].payload)), decision), indent=2))
    else:
        section = Section("admit", Path(), decision.findings, fallback=arguments.files[0])
        listing = Listing((section,), decision.summary, decision.allowed)
        sys.stdout.write(render_listing(arguments.format, listing))


def _described(jobs: Sequence[Job], arguments: argparse.Namespace) -> list[Job]:
    """The options fill in what the files do not say."""
    uid = admission_uid(jobs[0].payload) if len(jobs) == 1 else None
    if arguments.format == "admission-review" and uid is None:
        raise error("`--format admission-review` answers one AdmissionReview, with a `uid`")
    if arguments.id and len(jobs) > 1:
        raise error("`--id` is that of one job, so name one file")
    given = {
        "id": arguments.id,
        "install": arguments.install_id,
        "type": job_type(arguments.type) if arguments.type else None,
        "component": arguments.component,
        "operation": arguments.operation,
        "role": arguments.role,
        "namespace": arguments.namespace,
        "account": arguments.account_id,
    }
    given = {key: value for key, value in given.items() if value}
    for job in jobs:
        for key, value in given.items():
            if getattr(job, key) not in (None, "", value):
                message = f"the job's {key} is `{getattr(job, key)}`, but the options say `{value}`"
                raise error(message, job.locate(()))
    return [replace(job, **given) for job in jobs]


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _seconds(text: str) -> float:
    if not (text.isascii() and text.replace(".", "", 1).isdigit() and 0 < float(text) <= 86_400):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds, up to a day")
    return float(text)
