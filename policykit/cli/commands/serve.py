"""Runs the admission hook: decides on jobs over HTTP as `admit` does, and logs each decision.

examples:
  policykit serve --app app/ --log hook.db
  curl localhost:8080/v1/admit --data-binary @job.json

SIGHUP reloads the rules, as does a change to their files. SIGTERM stops it gracefully.
"""

import argparse
import math
import os
from contextlib import suppress
from pathlib import Path

from policykit.cli import options
from policykit.core.errors import error
from policykit.log import DEFAULT_LOG


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--app", metavar="DIR", type=Path, help="whose policies and roles apply")
    help = "warn allows every job, and says what it would have denied (default: enforce)"
    parser.add_argument("--mode", choices=["enforce", "warn"], default="enforce", help=help)
    parser.add_argument("--checkov", action="store_true", help="as for `admit`; raise --timeout")
    parser.add_argument("--preflight", action="store_true", help="as for `admit`")
    log = parser.add_argument_group("the log")
    help = f"a SQLite file or a postgresql:// URL (default: {DEFAULT_LOG})"
    log.add_argument("--log", metavar="URL-or-path", default=DEFAULT_LOG, help=help)
    log.add_argument("--key", metavar="FILE", type=Path, help="a private key, to sign checkpoints")
    help = "how often to sign one, besides when stopping (default: 60)"
    log.add_argument("--checkpoint-every", metavar="SECONDS", type=_seconds, default=60, help=help)
    help = "keep the text that jobs print, and not only its digest"
    log.add_argument("--keep-output", action="store_true", help=help)
    _add_listening(parser.add_argument_group("listening"))
    _add_limits(parser.add_argument_group("limits"))
    options.add_toggles(parser.add_argument_group("roles that the customer has switched on or off"))
    drift = parser.add_argument_group("for drift checks and dry runs, as `fleet drift` takes them")
    for name in ("--credentials", "--exports", "--states"):
        drift.add_argument(name, metavar="DIR", type=Path, help="as for `fleet drift`")
    options.add_rules(parser)
    options.add_approval(parser)
    options.add_install(parser)


def run(arguments: argparse.Namespace) -> int:
    if not hasattr(os, "fork"):
        raise error("the hook runs on Linux or macOS", help="on Windows, use WSL or a container")
    from policykit.admission.hook.model import Conduct
    from policykit.admission.hook.service import HookOptions
    from policykit.api.serving import open_hook, rule_files
    from policykit.core.signing import read_private_key
    from policykit.fleet.drift import DriftSources
    from policykit.server.running import serve
    from policykit.server.transport import Listener

    source = rule_files(
        app=arguments.app,
        rules=options.named_rules(arguments),
        lock=arguments.lock,
        trust=arguments.trust,
        install=options.install(arguments),
        cloud=arguments.cloud,
        scps=arguments.scp,
        approval=arguments.approval,
        approval_keys=arguments.approval_key,
        toggles=options.toggles(arguments),
        today=arguments.date,
        checkov=arguments.checkov,
        preflight=arguments.preflight,
        log=arguments.log,
    )
    install, account = arguments.install_id, arguments.account_id
    chosen = HookOptions(
        conduct=Conduct(mode=arguments.mode, install=install, account=account),
        timeout=arguments.timeout,
        workers=arguments.workers,
        keep_output=arguments.keep_output,
        key=arguments.key and read_private_key(arguments.key),
        checkpoint_seconds=arguments.checkpoint_every,
    )
    drift = DriftSources(
        credentials=arguments.credentials, exports=arguments.exports, states=arguments.states
    )
    serve(
        open_hook(source, arguments.log, chosen, drift),
        Listener(**{name: getattr(arguments, name) for name in Listener.__struct_fields__}),
        lambda url: print(f"listening on {url}", flush=True),
        max_requests=arguments.max_requests,
    )
    return 0


def _add_listening(group: argparse._ArgumentGroup) -> None:
    help = "any but loopback needs TLS, and a token or --client-ca (default: 127.0.0.1)"
    group.add_argument("--host", default="127.0.0.1", help=help)
    group.add_argument("--port", type=int, default=8080, help="0 takes a free one (default: 8080)")
    help = "the hook's certificate, as PEM"
    group.add_argument("--tls-cert", metavar="FILE", type=Path, help=help)
    help = "that certificate's private key"
    group.add_argument("--tls-key", metavar="FILE", type=Path, help=help)
    help = "clients with a certificate from this authority may submit jobs"
    group.add_argument("--client-ca", metavar="FILE", type=Path, help=help)


def _add_limits(group: argparse._ArgumentGroup) -> None:
    help = "a job whose rules take longer is stopped and denied (default: 8)"
    group.add_argument("--timeout", metavar="SECONDS", type=_seconds, default=8, help=help)
    help = "the most processes that judge jobs at once (default: 16)"
    group.add_argument("--workers", metavar="N", type=_count, default=16, help=help)
    help = "further requests get 429 (default: 256)"
    group.add_argument("--max-requests", metavar="N", type=_count, default=256, help=help)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def _count(text: str) -> int:
    if text.isdecimal() and int(text):
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
