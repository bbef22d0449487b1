"""The listening socket, and TLS."""

import socket
import ssl
from pathlib import Path

from msgspec import Struct

from policykit.admission.runner.remote import is_loopback
from policykit.core.errors import error

BACKLOG = 2048


class Listener(Struct, frozen=True, kw_only=True):
    """Where the hook listens. Port 0 takes any free one."""

    host: str = "127.0.0.1"
    port: int = 8080
    tls_cert: Path | None = None
    tls_key: Path | None = None
    client_ca: Path | None = None
    """Clients with a certificate from this authority may submit jobs."""


def refuse_exposure(listener: Listener, has_tokens: bool) -> None:
    lacks = {
        "TLS": listener.tls_cert is None,
        "authentication": not (has_tokens or listener.client_ca),
    }
    if not is_loopback(listener.host) and any(lacks.values()):
        lacking = " and ".join(name for name, lacked in lacks.items() if lacked)
        raise error(
            f"will not listen on `{listener.host}` without {lacking}",
            help="beyond loopback, pass `--tls-cert` and `--tls-key`, and either `--client-ca` "
            "or a `--log` in which `policykit token create` has made a token",
        )


def tls_context(listener: Listener) -> ssl.SSLContext | None:
    cert, key, authority = listener.tls_cert, listener.tls_key, listener.client_ca
    if not (cert or key or authority):
        return None
    if not (cert and key):
        raise error("TLS needs both `--tls-cert` and `--tls-key`")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    reading = f"{cert} and {key} as a PEM certificate and its unencrypted key"
    try:
        context.load_cert_chain(cert, key, password="")
        if authority:
            reading = f"{authority} as PEM certificates"
            context.load_verify_locations(authority)
            # Probes and clients with tokens have no certificate. One that is shown must verify.
            context.verify_mode = ssl.CERT_OPTIONAL
    except OSError as cause:
        raise error(f"cannot read {reading}: {cause.strerror}") from None
    return context


def bind(listener: Listener) -> socket.socket:
    host = "127.0.0.1" if listener.host.lower() == "localhost" else listener.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, listener.port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError) as cause:
        why = getattr(cause, "strerror", None) or cause
        raise error(f"cannot listen on {host}:{listener.port}: {why}") from None


def address(listening: socket.socket, secure: bool) -> str:
    host, port = listening.getsockname()[:2]
    return f"http{'s' * secure}://{f'[{host}]' if ':' in host else host}:{port}"
