"""Runs the same modules on a real OPA, started locally or at a URL."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from itertools import pairwise
from typing import Any
from urllib.parse import quote, urlsplit

from policykit.core.errors import PolicykitError, Problem, error
from policykit.core.extras import remedy
from policykit.core.source import Source
from policykit.engines.rego import builtins
from policykit.engines.rego import syntax as s
from policykit.engines.rego.budget import Limits
from policykit.engines.rego.compiler import parse_all
from policykit.engines.rego.errors import EvaluationError, forbidden_call
from policykit.engines.rego.metadata import Module, describe
from policykit.engines.rego.opa_process import (
    LocalServer,
    find_opa,
    local_server,
    located,
    safe_capabilities,
    vet,
)
from policykit.engines.rego.parser import parse_query
from policykit.engines.rego.tokens import Scanner
from policykit.engines.rego.values import UNDEFINED, Value

_START_SECONDS = 30


def available() -> bool:
    """Whether `connect()` has what it needs to start an OPA."""
    return find_opa() is not None and find_spec("opa_client") is not None


@contextmanager
def connect(url: str | None = None) -> Iterator["Opa"]:
    """Starts an OPA, or uses the one at `url`. What was uploaded is removed at the end."""
    if find_spec("opa_client") is None:
        raise error("running rules on OPA needs the `opa` extra", help=remedy("opa"))
    program = find_opa()
    with ExitStack() as cleanup:
        if url is None:
            client = _local_client(cleanup.enter_context(local_server(program)))
        else:
            client = _remote_client(url)
        cleanup.callback(client.close_connection)
        yield Opa(client, program, cleanup)


def _client(host: str, port: int, **options: object) -> Any:
    from opa_client.opa import OpaClient

    return OpaClient(host, port, retries=0, timeout=Limits().seconds, **options)


def _local_client(server: LocalServer) -> Any:
    client = _client("127.0.0.1", server.port, token=server.token)
    # A proxy named in the environment must not see the input.
    client._session.trust_env = False
    deadline = time.monotonic() + _START_SECONDS
    while not client.check_health():
        if server.process.poll() is not None or time.monotonic() > deadline:
            raise error("`opa run --server` did not start", help="OPA 1.0 or later is needed")
        time.sleep(0.02)
    return client


def _remote_client(url: str) -> Any:
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        if parts.scheme not in ("http", "https") or not (parts.hostname and port) or parts.username:
            raise ValueError
    except ValueError:
        raise error("the address of OPA must look like `http://HOST:PORT`") from None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    version = f"{parts.path}/v1".replace("//", "/").lstrip("/")
    return _client(host, port, version=version, ssl=parts.scheme == "https")


@contextmanager
def _requests(client: Any, kind: type[PolicykitError] = PolicykitError) -> Iterator[None]:
    """Turns what the client raises into errors for the user."""
    from opa_client import errors

    own = tuple(
        c for c in vars(errors).values() if isinstance(c, type) and issubclass(c, Exception)
    )
    try:
        yield
    except own as cause:
        raise kind(Problem(f"OPA refused a request: {cause}")) from None
    except (OSError, ValueError) as cause:
        message = f"OPA at {client.host}:{client.port} gave no answer ({type(cause).__name__})"
        raise kind(Problem(message)) from None


class Opa:
    """A running OPA. Each program lives under a key of its own in `data`, so none see another."""

    def __init__(self, client: Any, program: str | None, cleanup: ExitStack) -> None:
        self._client = client
        self._program = program
        self._capabilities = safe_capabilities(program) if program else ""
        self._cleanup = cleanup

    def compile_modules(
        self, sources: Sequence[Source], data: Mapping[str, Value] | None = None
    ) -> "OpaProgram":
        files = parse_all(sources)
        for file in files:
            _refuse_forbidden(file)
        if self._program and sources:
            vet(self._program, self._capabilities, sources)
        home = f"policykit_{secrets.token_hex(8)}"
        uploads = {f"{home}_{number}": source for number, source in enumerate(sources)}
        if data:
            with _requests(self._client):
                self._client.update_or_create_data(dict(data), home)
            self._cleanup.callback(self._remove, "delete_data", home)
        self._upload(uploads, home)
        return OpaProgram(self._client, home, uploads, tuple(map(describe, files)), data or {})

    def _upload(self, pending: Mapping[str, Source], home: str) -> None:
        """OPA compiles after each upload, so a module must wait for those that it calls."""
        from opa_client.errors import RegoParseError

        while pending:
            refused, problems = {}, []
            for name, source in pending.items():
                with _requests(self._client):
                    try:
                        self._client.update_policy_from_string(_moved(source, home), name, False)
                        self._cleanup.callback(self._remove, "delete_policy", name)
                    except RegoParseError as cause:
                        refused[name] = source
                        failures = cause.errors or [{"message": cause.message}]
                        problems += [_restored(f, {name: source}, home) for f in failures]
            if len(refused) == len(pending):
                raise PolicykitError(*problems)
            pending = refused

    def _remove(self, method: str, name: str) -> None:
        # A server that has gone away has nothing to clean, and must not hide the first error.
        with suppress(PolicykitError), _requests(self._client):
            getattr(self._client, method)(name)


class OpaProgram:
    """Modules loaded in a real OPA. Valid until the end of `connect()`."""

    def __init__(
        self,
        client: Any,
        home: str,
        uploads: dict[str, Source],
        modules: tuple[Module, ...],
        data: Mapping[str, Value],
    ) -> None:
        self.modules = modules
        self._client = client
        self._home = home
        self._uploads = uploads
        self._roots = [*(module.package for module in modules), *((name,) for name in data)]

    def evaluate(
        self, query: str, input: Value = UNDEFINED, *, strict_builtin_errors: bool = False
    ) -> Value:
        """As `Program.evaluate`, except that a query outside every package is an error."""
        path = parse_query(query)
        if not any(path[: len(root)] == root[: len(path)] for root in self._roots):
            raise EvaluationError(Problem(f"no loaded package holds `{query}`"))
        keys = (quote(str(key), safe="").replace(".", "%2E") for key in (self._home, *path))
        options = {"strict-builtin-errors": "true"} if strict_builtin_errors else None
        with _requests(self._client, EvaluationError):
            answer = self._ask("/".join(keys), input, options)
            if "result" not in answer:
                # A server that restarted has lost the modules: that must not read as no denials.
                for name in self._uploads:
                    self._client.get_policy(name)
        return answer.get("result", UNDEFINED)

    def _ask(self, path: str, input: Value, options: dict[str, str] | None) -> Value:
        from opa_client.errors import PolicyNotFoundError
        from requests import HTTPError

        try:
            if input is UNDEFINED:
                return self._client.get_data(path, options)
            return self._client.query_rule(input, path, query_params=options)
        except PolicyNotFoundError as cause:
            if cause.expression == "PolicyNotFoundError":
                return {}
            raise
        except HTTPError as cause:
            body = {} if cause.response is None else cause.response.json()
            failures = body.get("errors") or [body]
            problems = (_restored(failure, self._uploads, self._home) for failure in failures)
            raise EvaluationError(*problems) from None


def _restored(failure: Value, files: dict[str, Source], home: str) -> Problem:
    problem = located(failure, files)
    return Problem(problem.message.replace(f"data.{home}", "data"), problem.span)


def _moved(source: Source, home: str) -> str:
    """The module with its package, and every use of `data`, moved under `data.HOME`."""
    text, tokens = source.text, Scanner(source).tokens
    pieces, offset = [text[: tokens[1].start], f"{home}."], tokens[1].start
    for before, token in pairwise(tokens[1:]):
        if (token.kind, token.text) == ("name", "data") and before.kind != ".":
            pieces += [text[offset : token.end], f".{home}"]
            offset = token.end
    return "".join([*pieces, text[offset:]])


def _refuse_forbidden(file: s.File) -> None:
    """A server has no switch for these, and there may be no local program to vet with."""
    nodes: list[object] = [file.rules]
    for node in nodes:
        if isinstance(node, s.Call | s.Ref):
            name = ".".join(node.function if isinstance(node, s.Call) else s.dotted(node) or ())
            if name in builtins.forbidden():
                raise forbidden_call(name, file.source, node.at)
        if isinstance(node, tuple):
            nodes += node
