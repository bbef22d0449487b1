"""Runs a command as if nothing stood in between, and notes how it ended."""

import hashlib
import os
import select
import selectors
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from msgspec import Struct

from policykit.admission.runner.remote import TOKEN_VARIABLE

_CHUNK = 64 * 1024
_TAIL_BYTES = 128 * 1024
_POLL_SECONDS = 0.2
_READS_AFTER_EXIT = 64
"""More than the pipes can hold. What comes later is from something that the command left behind."""


class Ended(Struct, frozen=True):
    status: int
    """As a shell gives it: 128 and the number of a signal, or 127 for a program not found."""
    output_digest: str
    output_bytes: int
    tail: bytes
    """The end of both streams, in the order in which they were read."""

    @property
    def is_cut(self) -> bool:
        return len(self.tail) == _TAIL_BYTES


def run_command(command: Sequence[str], stdin: bytes | None = None, stdout: int = 1) -> Ended:
    """`stdout` is the descriptor that gets the command's standard output."""
    whole, size, tail = hashlib.sha256(), 0, b""
    with ExitStack() as stack:
        given = None
        if stdin is not None:
            given = stack.enter_context(TemporaryFile())
            given.write(stdin), given.seek(0)
        at_terminal = _in_foreground()
        try:
            child = subprocess.Popen(
                command,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # The command is the vendor's, and must not report in the runner's name.
                env={name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE},
                process_group=None if at_terminal else 0,
            )
        except OSError as cause:
            tail = f"error: cannot run `{command[0]}`: {cause.strerror}\n".encode(errors="replace")
            _pass_on(2, tail)
            whole.update(tail)
            size = len(tail)
            status = 127 if isinstance(cause, FileNotFoundError) else 126
        else:
            with _forwarding(child, at_terminal), child:
                for chunk in _relayed(child, stdout):
                    whole.update(chunk)
                    size += len(chunk)
                    tail = (tail + chunk)[-_TAIL_BYTES:]
            status = child.returncode if child.returncode >= 0 else 128 - child.returncode
    return Ended(status, f"sha256:{whole.hexdigest()}", size, tail)


def _relayed(child: subprocess.Popen[bytes], stdout: int) -> Iterator[bytes]:
    with selectors.DefaultSelector() as selector:
        for pipe, target in ((child.stdout, stdout), (child.stderr, 2)):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, target)
        reads_left = _READS_AFTER_EXIT
        while selector.get_map() and reads_left:
            ended = child.poll() is not None
            ready = selector.select(0 if ended else _POLL_SECONDS)
            if ended:
                reads_left = reads_left - 1 if ready else 0
            for key, _ in ready:
                if chunk := os.read(key.fd, _CHUNK):
                    _pass_on(key.data, chunk)
                    yield chunk
                else:
                    selector.unregister(key.fd)


def _pass_on(descriptor: int, chunk: bytes) -> None:
    """A reader that has gone away is no reason to break off an apply."""
    with suppress(OSError):
        while chunk:
            try:
                chunk = chunk[os.write(descriptor, chunk) :]
            except BlockingIOError:
                select.select([], [descriptor], [])


def _in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


@contextmanager
def _forwarding(child: subprocess.Popen[bytes], at_terminal: bool) -> Iterator[None]:
    """Each signal arrives once: Terraform takes a second interrupt as an order to lose its state.

    A terminal sends its own to the command too. Elsewhere the command has a group to itself.
    """

    def forward(number: int, frame: object) -> None:
        with suppress(ProcessLookupError):
            if not at_terminal:
                os.killpg(child.pid, number)
            elif number not in (signal.SIGINT, signal.SIGQUIT):
                child.send_signal(number)

    numbers = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                restore.callback(signal.signal, number, signal.signal(number, forward))
        yield
