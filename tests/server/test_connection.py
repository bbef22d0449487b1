"""HTTP as clients really speak it, on a connection in this process."""

import asyncio
import math
import re

import pytest
import uvloop

from policykit.admission.hook.model import RefusedError
from policykit.server.connection import Connection
from policykit.server.response import Response

POST = b"POST /a%2Fb HTTP/1.1\r\nHost: localhost\r\n"
LAST = b"GET /last HTTP/1.1\r\nConnection: close\r\n\r\n"
DONE = (200, b"/last:")
TIME_PASSES = b""
HALF_CLOSE = None
TAKEN = b"POST /taken HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi"
LATE = [(102, b""), (200, b"/taken:hi")]


def echoed(asked, body):
    return Response(b"%b:%b" % (asked.path.encode(), body + asked.headers.get(b"x", b"")))


class Echo:
    def take(self, asked, connection):
        """Its reply comes late, so that whatever follows has arrived by then."""
        if asked.path != "/taken":
            return False
        connection._write(b"HTTP/1.1 102 Processing\r\n\r\n")
        response = echoed(asked, b"".join(asked.unread))
        asyncio.get_running_loop().call_later(0.02, connection.finish, response)
        return True

    async def answer(self, asked, connection):
        body = b""
        try:
            if asked.fault:
                raise asked.fault
            while asked.path != "/early" and (parts := await connection.read(asked)):
                body += b"".join(parts)
            response = echoed(asked, body)
        except RefusedError as cause:
            response = Response(b"", cause.status)
        connection.send(asked, response)


async def exchange(first, *later):
    """Each later piece is sent once the hook has spoken. Gives all it says until it hangs up."""
    live = set()
    loop = asyncio.get_running_loop()
    async with await loop.create_server(lambda: Connection(Echo(), live), "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(first)
        said = b""
        for piece in later:
            said += await reader.readuntil(b"\r\n\r\n")
            writer.write_eof() if piece is HALF_CLOSE else writer.write(piece)
            for connection in live if piece == TIME_PASSES else ():
                connection.expire(math.inf)
        said += await reader.read()
        writer.close()
        while live:
            await asyncio.sleep(0.001)
    replies = re.findall(rb"HTTP/1.1 (\d+) .*?\r\n\r\n(.*?)(?=HTTP/1.1 |\Z)", said, re.DOTALL)
    return [(int(status), body) for status, body in replies]


CASES = {
    "behind one that was taken": ([TAKEN, TAKEN + LAST], [*LATE, LATE[1], DONE]),
    "half sent behind one that was taken": ([TAKEN + LAST[:9], LAST[9:]], [*LATE, DONE]),
    "garbage behind one that was taken": ([TAKEN, b"\0"], [*LATE, (400, b"")]),
    "closed for writing while it is judged": ([TAKEN, HALF_CLOSE], LATE),
    "taken as the last": ([TAKEN.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)], LATE),
    "pipelined": (
        [(POST + b"Content-Length: 2\r\n\r\nhi") * 2 + LAST],
        [(200, b"/a/b:hi")] * 2 + [DONE],
    ),
    "chunked, with a trailer that is no header": (
        [POST + b"Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\nX: y\r\n\r\n" + LAST],
        [(200, b"/a/b:hi"), DONE],
    ),
    "asked for its body": (
        [POST + b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\n", b"hi" + LAST],
        [(100, b""), (200, b"/a/b:hi"), DONE],
    ),
    "answered before its body": (
        [b"POST /early HTTP/1.1\r\nContent-Length: 2000000\r\n\r\n", b"a" * 2_000_000 + LAST],
        [(200, b"/early:"), DONE],
    ),
    "offers HTTP/2": (
        [POST + b"Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\nhi" + LAST],
        [(200, b"/a/b:hi"), DONE],
    ),
    "large": (
        [POST + b"Content-Length: 3000000\r\n\r\n" + b"a" * 3_000_000 + LAST],
        [(200, b"/a/b:" + b"a" * 3_000_000), DONE],
    ),
    "HEAD": ([b"HEAD / HTTP/1.1\r\n\r\n" + LAST], [(200, b""), DONE]),
    "HTTP/1.0": ([b"GET / HTTP/1.0\r\n\r\n"], [(200, b"/:")]),
    "not HTTP": ([b"GET / HTTP/1.1\r\n\r\n\x16\x03\x01"], [(200, b"/:"), (400, b"")]),
    "two lengths": (
        [POST + b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n" + LAST],
        [(400, b"")],
    ),
    "CONNECT": ([b"CONNECT localhost:1 HTTP/1.1\r\n\r\n"], [(400, b"")]),
    "endless head": ([POST + b"X: " + b"a" * 65_500], [(431, b"")]),
    "long head in one piece": ([POST + b"X: " + b"a" * 66_000 + b"\r\n\r\n"], [(431, b"")]),
    "slow body": (
        [POST + b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\n", TIME_PASSES],
        [(100, b""), (408, b"")],
    ),
    "slow head": ([b"GET / HTTP/1.1\r\n\r\nGET /", TIME_PASSES], [(200, b"/:"), (408, b"")]),
    "idle": ([b"GET / HTTP/1.1\r\n\r\n", TIME_PASSES], [(200, b"/:")]),
}


@pytest.mark.parametrize("case", CASES)
def test_a_client_gets_its_replies_in_order(case):
    pieces, replies = CASES[case]
    assert uvloop.run(asyncio.wait_for(exchange(*pieces), 60)) == replies
