"""The hook's end of a nursery, and of each worker that it forks."""

import asyncio
import itertools
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import msgpack

from policykit.admission.hook.frames import ORDER, frame, packed, read_frames, take_frames
from policykit.admission.hook.model import Conduct, Edition, RuleSource
from policykit.admission.hook.questions import Question
from policykit.core.errors import error

_LOAD_SECONDS = 120
_STOP_SECONDS = 5


class Nursery:
    def __init__(self, source: RuleSource, conduct: Conduct) -> None:
        """Blocks while the rules load. Raises `PolicykitError` if they do not."""
        self._numbers = itertools.count()
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.nursery", str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
        self.edition = self._load(source, conduct)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def fork(self, channel: socket.socket) -> int:
        number = next(self._numbers)
        socket.send_fds(self._control, [ORDER.pack(number)], [channel.fileno()])
        return number

    def kill(self, number: int) -> None:
        # If the nursery has gone, so have its workers.
        with suppress(OSError):
            self._control.send(ORDER.pack(number))

    def close(self) -> None:
        self._control.close()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _load(self, source: RuleSource, conduct: Conduct) -> Edition:
        loaded: Edition | str = "the process that loads the rules crashed, or took too long"
        self._control.settimeout(_LOAD_SECONDS)
        with suppress(OSError, StopIteration), self._control.makefile("rb") as stream:
            self._control.sendall(frame(pickle.dumps((source, conduct))))
            loaded = pickle.loads(next(read_frames(stream)))
        if isinstance(loaded, str):
            self.close()
            raise error(loaded)
        self._control.setblocking(False)
        return loaded


class Worker(asyncio.Protocol):
    """Calls `report` with the answers to each batch, and with None when it has gone."""

    def __init__(
        self, nursery: Nursery, report: Callable[["Worker", Sequence[bytes] | None], None]
    ) -> None:
        self._nursery, self._report = nursery, report
        self._number: int | None = None
        self._transport: asyncio.Transport | None = None
        self._unsent, self._received = bytearray(), bytearray()
        self._decoder = msgpack.Decoder(list[bytes])
        self._starting = asyncio.create_task(self._start())

    def ask(self, batch: Sequence[Question]) -> None:
        message = packed(batch)
        if self._transport is None:
            self._unsent = message
        elif not self._transport.is_closing():
            self._transport.write(message)

    def kill(self) -> None:
        self._starting.cancel()
        if self._number is not None:
            self._nursery.kill(self._number)
        if self._transport:
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self._received += data
        for message in take_frames(self._received):
            self._report(self, self._decoder.decode(message))

    def connection_lost(self, exc: Exception | None) -> None:
        self._report(self, None)

    async def _start(self) -> None:
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                self._number = self._nursery.fork(theirs)
            connect = asyncio.get_running_loop().create_connection
            self._transport, _ = await connect(lambda: self, sock=ours)
        except OSError:
            self._report(self, None)
            return
        if not self._transport.is_closing():
            self._transport.write(self._unsent)
        self._unsent = bytearray()
