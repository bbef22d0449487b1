"""Runs rules and proofs on the fleet in another process, so that they slow no decision."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from http import HTTPStatus
from multiprocessing.connection import Connection, Pipe
from typing import TypeVar

from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.threads import Threads
from policykit.core.errors import PolicykitError, Problem
from policykit.fleet.model import SECURITY_TEAM, Principal
from policykit.fleet.tables import Fleet
from policykit.store import Access, Database

T = TypeVar("T")

_QUEUE_SECONDS = 60
_NICENESS = 10


class Apart:
    """One piece of work at a time, which must pickle. The process starts with the first."""

    def __init__(self, location: str, seconds: float) -> None:
        self._location, self._seconds = location, seconds
        self._thread = Threads(1, seconds + _QUEUE_SECONDS)
        self._pipe: Connection | None = None
        self._started = ExitStack()

    async def run(self, work: Callable[[Fleet], T], principal: Principal = SECURITY_TEAM) -> T:
        return await self._thread.run(partial(self._call, work, principal))

    def close(self) -> None:
        self._thread.close()
        self._started.close()

    def _call(self, work: Callable[[Fleet], T], principal: Principal) -> T:
        self._pipe = pipe = self._pipe or self._start()
        try:
            pipe.send((self._location, principal, work))
            if not pipe.poll(self._seconds):
                raise self._stopped(f"this took more than {self._seconds:g} s")
            result: T | PolicykitError = pipe.recv()
        except (EOFError, OSError):
            raise self._stopped("the process that did this work crashed") from None
        if isinstance(result, PolicykitError):
            raise result
        return result

    def _start(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
        for stop in (ours.close, process.wait, process.kill):
            self._started.callback(stop)
        return ours

    def _stopped(self, why: str) -> RefusedError:
        self._pipe = None
        self._started.close()
        return RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, why)


def _serve(pipe: Connection) -> None:
    """Until the hook is gone."""
    os.nice(_NICENESS)
    fleet_at = cache(lambda location: Fleet(Database(location, Access.WRITE)))
    with suppress(EOFError, ConnectionError):
        while True:
            location, principal, work = pipe.recv()
            try:
                pipe.send(work(fleet_at(location).acting_as(principal)))
            except PolicykitError as cause:
                # A span would bring its whole file along.
                pipe.send(type(cause)(*(Problem(str(one)) for one in cause.problems)))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
