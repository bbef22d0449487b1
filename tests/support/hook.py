"""Runs a real `policykit serve` on a free loopback port.

with running(tmp_path, "--rules", rules, tls=certificates(tmp_path), client_ca=True) as hook:
    assert hook.post("/v1/admit", job).json["decision"] == "allow"
"""

import http.client
import ipaddress
import json
import os
import signal
import ssl
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from prometheus_client.parser import text_string_to_metric_families

from policykit.core import signing
from policykit.log import Filter, Log
from policykit.store import Database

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

    def admit(self, job):
        reply = self.post("/v1/admit", job)
        assert reply.status == 200, reply.body
        return reply.json

    def records(self, **wanted):
        with Database(self.log) as database:
            return [record.data for record in Log(database).records(Filter(**wanted))]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").body.decode())
        samples = (sample for family in families for sample in family.samples)
        return next(s.value for s in samples if (s.name, s.labels) == (name, labels))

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


def process_status(pid):
    """The fields of Linux's `stat` from the state on, or None for a process that has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
        return None if fields[0] in "ZX" else fields
    return None


def family(pid):
    """A process and its descendants, each before its children."""
    statuses = {int(path.name): process_status(path.name) for path in Path("/proc").glob("[0-9]*")}
    found = [pid]
    for parent in found:
        found += [child for child, its in statuses.items() if its and int(its[1]) == parent]
    return found


@contextmanager
def under_load(hook, job, clients=4):
    """Posts the job under new ids until the block or the hook ends. Gives the replies by id."""
    replies, over = {}, threading.Event()

    def post():
        with suppress(OSError, http.client.HTTPException), closing(hook.connect()) as connection:
            while not over.is_set():
                name = uuid.uuid4().hex
                connection.request("POST", "/v1/admit", json.dumps(job | {"id": name}).encode())
                replies[name] = json.loads(connection.getresponse().read())
            return True

    with ThreadPoolExecutor(clients) as threads:
        posting = [threads.submit(post) for _ in range(clients)]
        try:
            yield replies
        finally:
            over.set()
    lasted = all(one.result() for one in posting)
    assert lasted or hook.process.poll() is not None, "a request was dropped"


RULES = """package nuon

name := input.review.object.metadata.name

deny contains "this name is banned" if name == "banned"

warn contains "this name is odd" if name == "odd"

deny contains "never reached" if {
	name == "slow"
	some a in numbers.range(1, 3000)
	some b in numbers.range(1, 3000)
	some c in [1, 2, 3, 4]
	(a + b) + c < 0
}
"""


def rules_in(directory):
    """A file of `RULES`, whose findings have the rule id `names`."""
    (directory / "rules").mkdir(exist_ok=True)
    (path := directory / "rules" / "names.rego").write_text(RULES)
    return path


def job(name="fine", **fields):
    return {"payload": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}, **fields}


def review(name="fine", **request):
    request = {"uid": uuid.uuid4().hex, "object": job(name)["payload"], **request}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def workers(hook):
    """The grandchildren: a hook's children are nurseries."""
    statuses = {pid: process_status(pid) for pid in family(hook.process.pid)[1:]}
    return [pid for pid, its in statuses.items() if its and int(its[1]) != hook.process.pid]


def kill_workers(hook):
    for pid in workers(hook):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
