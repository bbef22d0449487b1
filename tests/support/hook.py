"""Runs a real `policykit serve` on a free loopback port.

with running(tmp_path, "--rules", rules, tls=certificates(tmp_path), client_ca=True) as hook:
    assert hook.post("/v1/admit", job).json["decision"] == "allow"
"""

import http.client
import ipaddress
import json
import ssl
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding

from policykit.core import signing

PATIENCE = 60


@dataclass(frozen=True)
class Certificates:
    """An authority, and what it issued to 127.0.0.1 and to a client named `apiserver`."""

    ca: Path
    cert: Path
    key: Path
    client_cert: Path
    client_key: Path

    def context(self, client=True):
        context = ssl.create_default_context(cafile=self.ca)
        if client:
            context.load_cert_chain(self.client_cert, self.client_key)
        return context


def certificates(directory):
    directory.mkdir(exist_ok=True)
    ca_key, now = signing.new_key(), datetime.now(UTC)

    def issue(name, key, *extensions):
        builder = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .issuer_name(x509.Name.from_rfc4514_string("CN=ca"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=1))
            .add_extension(x509.BasicConstraints(name == "ca", None), critical=True)
        )
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key())
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        for extension in (issuer, own, *extensions):
            builder = builder.add_extension(extension, critical=False)
        signed = builder.sign(ca_key, hashes.SHA256())
        (cert := directory / f"{name}.crt").write_bytes(signed.public_bytes(Encoding.PEM))
        (private := directory / f"{name}.key").write_bytes(signing.private_pem(key))
        return cert, private

    signs = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
    return Certificates(
        issue("ca", ca_key, signs)[0],
        *issue("hook", signing.new_key(), x509.SubjectAlternativeName(names)),
        *issue("apiserver", signing.new_key()),
    )


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Hook:
    url: str
    log: str
    process: subprocess.Popen
    stderr: Path
    context: ssl.SSLContext | None
    token: str | None = None

    def connect(self):
        place = urlsplit(self.url).netloc
        if self.context:
            return http.client.HTTPSConnection(place, timeout=PATIENCE, context=self.context)
        return http.client.HTTPConnection(place, timeout=PATIENCE)

    def request(self, method, path, body=None, headers=()):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        own = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        with closing(self.connect()) as connection:
            connection.request(method, path, data, own | dict(headers))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path, headers=()):
        return self.request("GET", path, None, headers)

    def post(self, path, body=None, headers=()):
        return self.request("POST", path, body, headers)

    def messages(self):
        return [json.loads(line) for line in self.stderr.read_text().splitlines()]

    def stop(self):
        """Gracefully. Gives the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE)


@contextmanager
def running(directory, *words, log=None, tls=None, client_ca=False):
    """The log is `directory/hook.db`, unless one is named."""
    log = str(log or directory / "hook.db")
    if tls:
        words += ("--tls-cert", tls.cert, "--tls-key", tls.key)
        words += ("--client-ca", tls.ca) if client_ca else ()
    command = [sys.executable, "-m", "policykit", "serve", "--port", "0", "--log", log, *words]
    stderr = directory / f"hook-{time.monotonic_ns()}.stderr"
    with (
        stderr.open("w") as errors,
        subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        try:
            line = process.stdout.readline()
            assert line.startswith("listening on "), stderr.read_text()
            yield Hook(line.split()[-1], log, process, stderr, tls and tls.context(client_ca))
        finally:
            process.kill()


def eventually(condition):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
