"""The process that holds one loaded set of rules, and forks the workers that use it.

A worker that is killed is thus replaced at once, and with the same rules, whatever has since
happened to their files. When the hook's process goes, however it goes, so do all of these.
"""

import gc
import os
import pickle
import signal
import socket
import stat
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from msgspec import msgpack

from policykit.admission.hook.frames import ORDER, frame, packed, read_frames
from policykit.admission.hook.judging import Judge
from policykit.admission.hook.questions import Question
from policykit.core.errors import PolicykitError

# Parsing a large plan makes many objects and no cycle.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(control: socket.socket) -> None:
    # A service manager signals every process at once. The hook ends these when it has drained.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    with ExitStack() as cleanup, suppress(ConnectionError, StopIteration):
        with control.makefile("rb") as stream:
            source, conduct = pickle.loads(next(read_frames(stream)))
        try:
            rules = source.load(cleanup)
        except PolicykitError as cause:
            control.sendall(frame(pickle.dumps(str(cause))))
            return
        judge = Judge(rules, conduct)
        judge.warm_up()
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        control.sendall(frame(pickle.dumps(rules.edition)))
        _take_orders(control, judge)


def _take_orders(control: socket.socket, judge: Judge) -> None:
    workers: dict[int, int] = {}
    lifeline, held = os.pipe()
    try:
        while (received := socket.recv_fds(control, ORDER.size, 1))[0]:
            (number,), channels = ORDER.unpack(received[0]), received[1]
            if not channels:
                _end(workers.pop(number, None))
            elif pid := os.fork():
                # Each has a group of its own, so that the programs it runs end with it.
                with suppress(OSError):
                    os.setpgid(pid, pid)
                workers[number] = pid
                os.close(channels[0])
            else:
                os.close(held)
                _work(channels[0], lifeline, judge)
    finally:
        for pid in workers.values():
            _end(pid)


def _end(pid: int | None) -> None:
    if pid is None:
        return
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def _work(descriptor: int, lifeline: int, judge: Judge) -> NoReturn:
    try:
        os.setpgid(0, 0)
        _disown_sockets(but=descriptor)
        threading.Thread(target=_die_with_nursery, args=(lifeline,), daemon=True).start()
        channel = socket.socket(fileno=descriptor)
        batches = map(msgpack.Decoder(list[Question]).decode, read_frames(channel.makefile("rb")))
        for batch in batches:
            judge.answer(batch, lambda answers: channel.sendall(packed(answers)))
    finally:
        # No traceback, which might quote a job, and none of the nursery's cleaning up.
        os._exit(1)


def _disown_sockets(but: int) -> None:
    """Two workers on one inherited connection to OPA could read each other's answers."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
        with suppress(OSError):
            if descriptor not in (1, 2, but) and stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                os.dup2(nothing, descriptor, inheritable=False)


def _die_with_nursery(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
