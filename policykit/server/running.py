"""Runs the hook until it is told to stop."""

import asyncio
import gc
import logging
import math
import signal
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import uvloop

from policykit.admission.hook.service import Hook
from policykit.admission.runner.remote import is_loopback
from policykit.core.files import MEGABYTE
from policykit.server.app import MAX_REQUESTS, Application
from policykit.server.connection import Connection
from policykit.server.logs import json_logs
from policykit.server.routes import routes
from policykit.server.transport import (
    BACKLOG,
    Listener,
    address,
    bind,
    refuse_exposure,
    tls_context,
)

_DRAIN_SECONDS = 10
_TLS_GOODBYE_SECONDS = 1
_TICK_SECONDS = 0.1
_KEPT_BYTES = 4 * MEGABYTE
_LOGGER = logging.getLogger(__name__)


class _Server:
    def __init__(self, app: Application, hook: Hook, tls: ssl.SSLContext | None) -> None:
        self._app, self._hook, self._tls = app, hook, tls
        self._live: set[Connection] = set()
        self._deadline = math.inf

    def stop(self) -> None:
        """Asked twice, it does not wait for what is under way."""
        patience = 0 if self._hook.stopping else self._hook.options.timeout + _DRAIN_SECONDS
        self._hook.stopping, self._deadline = True, time.monotonic() + patience

    async def serve(self, listening: socket.socket) -> None:
        server = await asyncio.get_running_loop().create_server(
            lambda: Connection(self._app, self._live),
            sock=listening,
            backlog=BACKLOG,
            ssl=self._tls,
            ssl_shutdown_timeout=_TLS_GOODBYE_SECONDS if self._tls else None,
        )
        while not self._hook.stopping:
            now = time.monotonic()
            for connection in list(self._live):
                connection.expire(now)
            await asyncio.sleep(_TICK_SECONDS)
        server.close()
        while self._live and time.monotonic() < self._deadline:
            for connection in self._live:
                connection.stop()
            await asyncio.sleep(_TICK_SECONDS)


def serve(
    opening: AbstractContextManager[Hook],
    listener: Listener,
    announce: Callable[[str], None],
    *,
    max_requests: int = MAX_REQUESTS,
) -> None:
    """Calls `announce` with its address. SIGHUP reloads; SIGTERM and SIGINT drain and return."""
    # What no token could put right is refused before a log is created.
    if listener.tls_cert is None:
        refuse_exposure(listener, has_tokens=False)
    tls = tls_context(listener)
    with json_logs(), opening as hook:
        refuse_exposure(listener, any(not t.revoked for t in hook.access.last.tokens.values()))
        may_be_open = is_loopback(listener.host) and listener.client_ca is None
        served = routes(may_be_open)
        app = Application(hook, served, may_be_open=may_be_open, most=max_requests)
        with bind(listener) as listening:
            url = address(listening, tls is not None)
            # What was imported lives for good, and scanning it would pause a request.
            gc.freeze()
            # Once glibc has freed a block this large, it keeps the memory of one plan for the next.
            bytes(_KEPT_BYTES)
            uvloop.run(_run(hook, _Server(app, hook, tls), listening, url, announce))


async def _run(
    hook: Hook, server: _Server, listening: socket.socket, url: str, announce: Callable[[str], None]
) -> None:
    def reload() -> None:
        reloads.add(task := asyncio.create_task(hook.reload()))
        task.add_done_callback(reloads.discard)

    reloads: set[asyncio.Task[str | None]] = set()
    for number, handler in {
        signal.SIGTERM: server.stop,
        signal.SIGINT: server.stop,
        signal.SIGHUP: reload,
    }.items():
        asyncio.get_running_loop().add_signal_handler(number, handler)
    fields = {"url": url, "log": hook.log.database.name, "mode": hook.options.conduct.mode}
    _LOGGER.info("listening", extra={"fields": fields | {"rules": hook.rulebook.edition.rules}})
    for fault in hook.rulebook.edition.faults:
        _LOGGER.warning("a part of the app did not load", extra={"fields": {"error": fault}})
    announce(url)
    async with hook.running():
        await server.serve(listening)
    _LOGGER.info("stopped")
