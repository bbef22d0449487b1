"""Decides whether runner jobs may run. A file holds a job, or a bare plan or manifests.

examples:
  terraform show -json plan.out | policykit admit - --app app/ --component database
  policykit admit rendered.yaml --rules rules/ --type helm_chart
"""

import argparse
import json
import sys
from pathlib import Path

from msgspec.structs import replace

import policykit
from policykit.admission.reply import admission_reply
from policykit.admission.wire import decision_data
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import error
from policykit.jobs.kubernetes import admission_uid
from policykit.jobs.reader import job_type, read_job, read_job_stream
from policykit.output import CI_FORMATS, render_listing
from policykit.output.diagnostics import findings_lines, summary_text
from policykit.output.listing import Listing, Section


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="`-` is standard input")
    parser.add_argument("--app", metavar="DIR", type=Path, help="whose policies and roles apply")
    options.add_format(parser, *CI_FORMATS, "admission-review")
    options.add_verbose(parser)
    parser.add_argument("--checkov", action="store_true", help="add Checkov's results on a plan")
    bare = parser.add_argument_group("what a bare plan or manifest belongs to")
    bare.add_argument("--type", help=", ".join(policykit.JobType))
    bare.add_argument("--component", metavar="NAME")
    bare.add_argument("--operation", help="deploy, teardown, provision and so on")
    bare.add_argument("--role", help="its id, name, ARN or email (default: the configured one)")
    bare.add_argument("--namespace", help="for manifests that name none")
    toggles = parser.add_argument_group("roles that the customer has switched on or off")
    toggles.add_argument("--enable", metavar="ROLE", action="append", default=[])
    toggles.add_argument("--disable", metavar="ROLE", action="append", default=[])
    options.add_rules(parser)
    options.add_install(parser)


def run(arguments: argparse.Namespace) -> int:
    jobs = [_job(name, arguments) for name in arguments.files]
    uid = admission_uid(jobs[0].payload) if len(jobs) == 1 else None
    if arguments.format == "admission-review" and uid is None:
        raise error("`--format admission-review` answers one AdmissionReview, with a `uid`")
    decision = policykit.admit(
        *jobs,
        app=arguments.app and options.load(arguments, arguments.app),
        rules=options.rules(arguments),
        toggles=dict.fromkeys(arguments.enable, True) | dict.fromkeys(arguments.disable, False),
        checkov=arguments.checkov,
        today=arguments.date,
    )
    word = "allow" if decision.allowed else "deny"
    if arguments.format == "text":
        show_lines(findings_lines(decision.findings, style(), arguments.verbose))
        verdict = style()(word, "green" if decision.allowed else "red")
        show_lines([f"{verdict}: {summary_text(decision.summary, proofs=False)}"])
    elif arguments.format == "json":
        show_json(decision_data(decision))
    elif arguments.format == "admission-review":
        print(json.dumps(admission_reply(str(uid), decision), indent=2))
    else:
        section = Section("admit", Path(), decision.findings, fallback=arguments.files[0])
        listing = Listing((section,), decision.summary, decision.allowed)
        sys.stdout.write(render_listing(arguments.format, listing))
    return 0 if decision.allowed else 1


def _job(name: str, arguments: argparse.Namespace) -> policykit.Job:
    """The options fill in what the file does not say."""
    job = read_job_stream(sys.stdin.buffer, "<stdin>") if name == "-" else read_job(Path(name))
    given = {
        "install": arguments.install_id,
        "type": job_type(arguments.type) if arguments.type else None,
        "component": arguments.component,
        "operation": arguments.operation,
        "role": arguments.role,
        "namespace": arguments.namespace,
        "account": arguments.account_id,
    }
    given = {key: value for key, value in given.items() if value}
    for key, value in given.items():
        if getattr(job, key) not in (None, value):
            message = f"the job's {key} is `{getattr(job, key)}`, but the options say `{value}`"
            raise error(message, job.locate(()))
    return replace(job, **given)
