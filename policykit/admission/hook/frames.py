"""Messages between the hook's own processes: pickles, each after its length."""

import pickle
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

_LENGTH = struct.Struct("!I")
ORDER = struct.Struct("!Q")
"""To the nursery: a worker's number. With a socket it starts that worker, and without ends it."""


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


def read_frames(stream: BinaryIO) -> Iterator[Any]:
    """Waits for each message, until the other side has gone."""
    while header := stream.read(_LENGTH.size):
        yield pickle.loads(stream.read(*_LENGTH.unpack(header)))


def take_frames(buffer: bytearray) -> Iterator[Any]:
    """Removes the messages that have arrived whole."""
    while len(buffer) >= _LENGTH.size:
        end = _LENGTH.size + _LENGTH.unpack_from(buffer)[0]
        if len(buffer) < end:
            return
        message = pickle.loads(buffer[_LENGTH.size : end])
        del buffer[:end]
        yield message
