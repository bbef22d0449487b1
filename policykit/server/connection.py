"""One client's connection: its requests are answered in order.

An ASGI server in its place takes longer than a small job's rules, and limits no request's head.
"""

import asyncio
import math
import time
from http import HTTPStatus
from typing import Protocol, cast

from policykit.server.incoming import UPLOAD_SECONDS, Incoming, Reader
from policykit.server.response import Response, head

# Longer than the 90 s after which the API server drops an idle connection itself.
_IDLE_SECONDS = 100
_MAX_UNREAD_BYTES = 512 * 1024


class Service(Protocol):
    def take(self, asked: Incoming, connection: "Connection") -> bool:
        """Is offered a request that is whole. If it takes it, it must later call `finish`."""

    async def answer(self, asked: Incoming, connection: "Connection") -> None:
        """Gets each other request, and must reply to it."""


class Connection(asyncio.Protocol):
    """It is in `live` until it has ended."""

    def __init__(self, service: Service, live: set["Connection"]) -> None:
        self._service, self._live = service, live
        self._loop = asyncio.get_running_loop()
        self._reader = Reader()
        self._idle_until = time.monotonic() + _IDLE_SECONDS
        self._waiter: asyncio.Future[None] | None = None
        self._lost = self._paused = self._backed_up = self._streaming = self._stopping = False
        self._answering = self._taken = False
        """Whether the first in the queue is with `answer`, or with `take`."""
        self.client: str | None = None
        """The name in a certificate that was verified."""

    async def read(self, request: Incoming) -> list[bytes]:
        """The next parts of a body. They are the last if the request is then `whole`."""
        if not request.whole and request.headers.pop(b"expect", b"").lower() == b"100-continue":
            self._write(b"HTTP/1.1 100 Continue\r\n\r\n")
        while not (request.unread or request.whole):
            if request.fault:
                raise request.fault
            await self._news()
        parts, request.unread = request.unread, []
        return parts

    def send(self, request: Incoming, response: Response) -> None:
        start, body = self._head(request, response), response.body
        shown = b"" if request.method == "HEAD" else body
        self._write(b"%b\r\ncontent-length: %d\r\n\r\n%b" % (start, len(body), shown))

    def finish(self, response: Response) -> None:
        """Replies to the request that was taken."""
        queue = self._reader.queue
        self.send(request := queue.popleft(), response)
        self._taken, self._idle_until = False, time.monotonic() + _IDLE_SECONDS
        if not request.keep_alive:
            self._stopping = True
            queue.clear()
        if queue or self._stopping or self._paused:
            self._wake()

    async def stream(self, request: Incoming, response: Response) -> None:
        self._streaming, request.keep_alive = True, False
        self._write(b"%b\r\n\r\n" % self._head(request, response))
        if request.method == "HEAD" or not response.stream:
            return
        async for part in response.stream:
            if self._lost:
                return
            self._write(part)
            self._idle_until = time.monotonic() + _IDLE_SECONDS
            await self._drain()

    def expire(self, now: float) -> None:
        """To be called now and then, which costs less than a timer for each request."""
        if now > self._reader.deadline:
            message = f"the request took more than {UPLOAD_SECONDS} s to arrive"
            self._reader.fail(HTTPStatus.REQUEST_TIMEOUT, message)
            self._wake()
        elif now > self._idle_until:
            self._transport.abort()

    def stop(self) -> None:
        """Ends it, once the request under way has its reply."""
        self._stopping = True
        self._wake()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        if certificate := transport.get_extra_info("peercert"):
            subject = dict(pair for part in certificate.get("subject", ()) for pair in part)
            self.client = subject.get("commonName") or certificate["serialNumber"]
        self._live.add(self)
        self._task = self._loop.create_task(self._serve())

    def connection_lost(self, exc: Exception | None) -> None:
        self._lost = True
        self._reader.fail(HTTPStatus.BAD_REQUEST, "the body was cut short")
        self._wake()
        if self._streaming:
            self._task.cancel()
        self._task.add_done_callback(lambda _: self._live.discard(self))

    def eof_received(self) -> bool:
        """A client that has posted all it had may still wait for the reply, unless this is TLS."""
        queue = self._reader.queue
        if not (queue and queue[-1].whole and queue[-1].method == "POST"):
            return False
        queue[-1].keep_alive = False
        return self._transport.get_extra_info("sslcontext") is None

    def pause_writing(self) -> None:
        self._backed_up = True

    def resume_writing(self) -> None:
        self._backed_up = False
        self._wake()

    def data_received(self, data: bytes) -> None:
        reader = self._reader
        reader.feed(data)
        queue = reader.queue
        if len(queue) == 1 and queue[0].whole:
            is_free = not (self._taken or self._answering or self._backed_up or self._stopping)
            if is_free and self._service.take(queue[0], self):
                self._taken, self._idle_until = True, math.inf
                return
        if len(queue) > 1 or sum(map(len, reader.arriving.unread)) > _MAX_UNREAD_BYTES:
            self._paused = True
            self._transport.pause_reading()
        self._wake()

    async def _serve(self) -> None:
        queue = self._reader.queue
        try:
            while True:
                while self._taken or not (queue or self._stopping):
                    await self._news(reading=not self._taken)
                if self._lost or not queue:
                    return
                self._answering, self._idle_until = True, math.inf
                await self._service.answer(request := queue[0], self)
                # To close on a client that is still sending would cost it the reply.
                while not (request.whole or request.fault or self._stopping):
                    await self._news()
                self._idle_until = time.monotonic() + _IDLE_SECONDS
                if self._backed_up:
                    await self._drain()
                if not (request.keep_alive and request.whole):
                    return
                queue.popleft()
                self._answering = False
        finally:
            self._transport.close()

    def _head(self, request: Incoming, response: Response) -> bytes:
        # A client that waits to be asked for its body will now send none.
        unsent = not request.whole and (request.fault or b"expect" in request.headers)
        request.keep_alive &= not (unsent or self._stopping)
        request.answered, request.unread = True, []
        now = int(time.time())
        return head(response.status, response.media_type, response.headers, request.keep_alive, now)

    async def _drain(self) -> None:
        while self._backed_up and not self._lost:
            await self._news(reading=False)

    def _news(self, reading: bool = True) -> asyncio.Future[None]:
        if reading and self._paused and not self._transport.is_closing():
            self._paused = False
            self._transport.resume_reading()
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)
