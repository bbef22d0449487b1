"""Works on rollouts until it is stopped, and takes over from workers that die.

example:
  policykit fleet worker --db postgresql://db/fleet --credentials creds/ --states /shared/states
"""

import argparse
import logging
import os
import signal
from threading import Event
from typing import NoReturn

from policykit.cli.commands.fleet import common
from policykit.log import DEFAULT_LOG


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = f"the fleet's database (default: {DEFAULT_LOG})"
    parser.add_argument("--db", metavar="URL-or-path", default=DEFAULT_LOG, help=help)
    common.add_directories(parser)
    help = "how long another worker may be silent before its work is taken over (default: 15)"
    parser.add_argument("--patience", metavar="SECONDS", type=float, default=15, help=help)


def run(arguments: argparse.Namespace) -> NoReturn:
    from policykit.api.rollouts import rollout_worker  # The other subcommands need none of it.

    log = logging.getLogger("policykit.worker")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    stopping = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    rollout_worker(
        db=arguments.db,
        credentials=arguments.credentials,
        states=arguments.states,
        patience=arguments.patience,
        until=stopping.is_set,
    )
    # Python would wait for the thread of a workflow, which waits for batches that are now others'.
    os._exit(0)
