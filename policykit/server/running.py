"""Runs the hook until it is told to stop."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import uvicorn
import uvloop

from policykit.admission.hook.service import Hook
from policykit.admission.runner.remote import is_loopback
from policykit.server.app import MAX_REQUESTS, Application
from policykit.server.logs import json_logs
from policykit.server.routes import routes
from policykit.server.transport import (
    Connection,
    Listener,
    address,
    bind,
    refuse_exposure,
    tls_context,
)

# Longer than the 90 s after which the API server drops an idle connection itself.
_IDLE_SECONDS = 100
_DRAIN_SECONDS = 10
_LOGGER = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's own raises the signal again, which would end us before the last checkpoint."""
        yield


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
            uvloop.run(_run(hook, _server(app, hook, tls), listening, url, announce))


def _server(app: Application, hook: Hook, tls: ssl.SSLContext | None) -> _Server:
    config = uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=int(hook.options.timeout) + _DRAIN_SECONDS,
    )
    config.load()
    config.ssl = tls
    return _Server(config)


async def _run(
    hook: Hook, server: _Server, listening: socket.socket, url: str, announce: Callable[[str], None]
) -> None:
    def stop() -> None:
        server.force_exit = hook.stopping
        server.should_exit = hook.stopping = True

    def reload() -> None:
        reloads.add(task := asyncio.create_task(hook.reload()))
        task.add_done_callback(reloads.discard)

    reloads: set[asyncio.Task[str | None]] = set()
    for number, handler in {
        signal.SIGTERM: stop,
        signal.SIGINT: stop,
        signal.SIGHUP: reload,
    }.items():
        asyncio.get_running_loop().add_signal_handler(number, handler)
    fields = {"url": url, "log": hook.log.database.name, "mode": hook.options.conduct.mode}
    _LOGGER.info("listening", extra={"fields": fields | {"rules": hook.rulebook.edition.rules}})
    for fault in hook.rulebook.edition.faults:
        _LOGGER.warning("a part of the app did not load", extra={"fields": {"error": fault}})
    announce(url)
    async with hook.running():
        await server.serve([listening])
    _LOGGER.info("stopped")
