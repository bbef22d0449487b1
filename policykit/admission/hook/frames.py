"""Messages between the hook's own processes, each after its length."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import msgpack

_ENCODER = msgpack.Encoder()
_LENGTH = struct.Struct("!I")
ORDER = struct.Struct("!Q")
"""To the nursery: a worker's number. With a socket it starts that worker, and without ends it."""


def frame(message: bytes) -> bytes:
    return _LENGTH.pack(len(message)) + message


def packed(value: object) -> bytearray:
    """The frame of its MessagePack, without a copy."""
    _ENCODER.encode_into(value, message := bytearray(), _LENGTH.size)
    _LENGTH.pack_into(message, 0, len(message) - _LENGTH.size)
    return message


def read_frames(stream: BinaryIO) -> Iterator[bytes]:
    """Waits for each message, until the other side has gone."""
    while header := stream.read(_LENGTH.size):
        yield stream.read(*_LENGTH.unpack(header))


def take_frames(buffer: bytearray) -> Iterator[bytearray]:
    """Removes the messages that have arrived whole."""
    while len(buffer) >= _LENGTH.size:
        end = _LENGTH.size + _LENGTH.unpack_from(buffer)[0]
        if len(buffer) < end:
            return
        message = buffer[_LENGTH.size : end]
        del buffer[:end]
        yield message
