"""Hands questions to worker processes, and kills a worker that takes too long."""

import asyncio
import itertools
import os
import socket
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress

from msgspec import Struct

from policykit.admission.hook.frames import ORDER, frame, read_frames, take_frames
from policykit.admission.hook.model import Answer, Conduct, Edition, Lapse, Question, RuleSource
from policykit.core.errors import error

_TICK_SECONDS = 0.02
_LOAD_SECONDS = 120
_STOP_SECONDS = 5


class _Task(Struct, eq=False):
    question: bytes
    answer: asyncio.Future[Answer | Lapse]
    since: float
    """When it was asked, and later when a worker took it."""


class _Worker(asyncio.Protocol):
    def __init__(self, number: int, pool: "Pool") -> None:
        self.number = number
        self.transport: asyncio.Transport | None = None
        self._pool = pool
        self._buffer = bytearray()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        for answer in take_frames(self._buffer):
            self._pool.answered(self, answer)

    def connection_lost(self, exc: Exception | None) -> None:
        self._pool.dismiss(self, Lapse.CRASHED)


class Pool:
    """The workers of one set of rules.

    Only as many quick jobs run at once as there are processors. A job that turns out slow stops
    counting, so that others start beside it, on up to `size` workers.
    """

    def __init__(self, source: RuleSource, conduct: Conduct, size: int, timeout: float) -> None:
        """Blocks while the rules load. Raises `PolicykitError` if they do not."""
        self._size, self._timeout = size, timeout
        self._lanes = os.cpu_count() or 1
        self._numbers = itertools.count()
        self._waiting: deque[_Task] = deque()
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, _Task] = {}
        self._slow = 0
        self._hiring: set[asyncio.Task[None]] = set()
        self._ticker: asyncio.TimerHandle | None = None
        self._control, self._nursery = _start_nursery()
        self.edition = self._load(source, conduct)

    @property
    def alive(self) -> bool:
        return self._nursery.poll() is None

    def ask(self, question: Question, *, first: bool = False) -> asyncio.Future[Answer | Lapse]:
        loop = asyncio.get_running_loop()
        task = _Task(frame(question), loop.create_future(), time.monotonic())
        (self._waiting.appendleft if first else self._waiting.append)(task)
        self._dispatch()
        if self._ticker is None:
            self._ticker = loop.call_later(_TICK_SECONDS, self._tick)
        return task.answer

    def answered(self, worker: _Worker, answer: Answer) -> None:
        if task := self._busy.pop(worker, None):
            self._idle.append(worker)
            self._dispatch()
            _settle(task, answer)

    def dismiss(self, worker: _Worker, why: Lapse) -> None:
        if task := self._busy.pop(worker, None):
            _settle(task, why)
        elif worker in self._idle:
            self._idle.remove(worker)
        else:
            return
        with suppress(OSError):
            self._control.send(ORDER.pack(worker.number))
        if worker.transport:
            worker.transport.abort()
        self._dispatch()

    async def retire(self) -> None:
        """Answers what was asked, and then ends every process."""
        while self._busy or self._waiting:
            await asyncio.sleep(_TICK_SECONDS)
        await asyncio.to_thread(self.close)

    def close(self) -> None:
        self._control.close()
        try:
            self._nursery.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._nursery.kill()
            self._nursery.wait()

    def _load(self, source: RuleSource, conduct: Conduct) -> Edition:
        loaded: Edition | str = "the process that loads the rules crashed, or took too long"
        self._control.settimeout(_LOAD_SECONDS)
        with suppress(OSError, StopIteration), self._control.makefile("rb") as stream:
            self._control.sendall(frame((source, conduct)))
            loaded = next(read_frames(stream))
        if isinstance(loaded, str):
            self.close()
            raise error(loaded)
        self._control.setblocking(False)
        return loaded

    def _dispatch(self) -> None:
        while self._waiting and len(self._busy) < min(self._lanes + self._slow, self._size):
            task = self._waiting.popleft()
            task.since = time.monotonic()
            worker = self._idle.pop() if self._idle else _Worker(next(self._numbers), self)
            self._busy[worker] = task
            if worker.transport is None:
                self._hiring.add(hiring := asyncio.create_task(self._hire(worker, task)))
                hiring.add_done_callback(self._hiring.discard)
            elif not worker.transport.is_closing():
                worker.transport.write(task.question)

    async def _hire(self, worker: _Worker, task: _Task) -> None:
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(self._control, [ORDER.pack(worker.number)], [theirs.fileno()])
            connect = asyncio.get_running_loop().create_connection
            worker.transport, _ = await connect(lambda: worker, sock=ours)
        except OSError:
            self.dismiss(worker, Lapse.CRASHED)
        else:
            worker.transport.write(task.question)

    def _tick(self) -> None:
        now = time.monotonic()
        self._slow = sum(now - task.since > _TICK_SECONDS for task in self._busy.values())
        for worker in [w for w, task in self._busy.items() if now - task.since > self._timeout]:
            self.dismiss(worker, Lapse.TIMED_OUT)
        while self._waiting and now - self._waiting[0].since > self._timeout:
            _settle(self._waiting.popleft(), Lapse.NOT_STARTED)
        self._dispatch()
        self._ticker = None
        if self._busy or self._waiting:
            self._ticker = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)
        else:
            self._slow = 0


def _settle(task: _Task, answer: Answer | Lapse) -> None:
    if not task.answer.done():
        task.answer.set_result(answer)


def _start_nursery() -> tuple[socket.socket, subprocess.Popen[bytes]]:
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.nursery", str(theirs.fileno())],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
    return ours, process
