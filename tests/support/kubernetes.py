"""A real kube-apiserver and etcd on loopback, with no kubelet and no controllers."""

import json
import secrets
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPSConnection

from policykit.core import signing
from tests.support.hook import PATIENCE, Reply
from tests.support.outside import program
from tests.support.waiting import eventually


@dataclass(frozen=True)
class Cluster:
    port: int
    context: ssl.SSLContext
    token: str

    def request(self, method, path, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.token}"} | {
            name.replace("_", "-"): value
            for name, value in {"Content_Type": "application/json", **headers}.items()
        }
        connection = HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=self.context)
        with closing(connection):
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def create(self, manifest, query="", **headers):
        path = f"{collection(manifest)}?fieldValidation=Strict&{query}"
        return self.request("POST", path, manifest, **headers)

    def delete(self, manifest):
        return self.request("DELETE", address(manifest))

    def is_ready(self):
        try:
            return self.request("GET", "/readyz").status == 200
        except OSError:
            return False


def collection(manifest):
    version, namespace = manifest["apiVersion"], manifest["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{manifest['kind'].lower()}s"


def address(manifest):
    return f"{collection(manifest)}/{manifest['metadata']['name']}"


@contextmanager
def api_server(directory, tls, *options):
    """`tls` is from `tests.support.hook.certificates`."""
    etcd, server = program("etcd"), program("kube-apiserver")
    client, peer, port = _free_ports(3)
    token = secrets.token_hex(16)
    (tokens := directory / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    (key := directory / "accounts.key").write_bytes(signing.private_pem(own := signing.new_key()))
    (public := directory / "accounts.pub").write_bytes(signing.public_pem(own.public_key()))
    store = f"http://127.0.0.1:{client}"
    commands = {
        etcd: {
            "data-dir": directory / "etcd",
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": f"http://127.0.0.1:{peer}",
            "unsafe-no-fsync": "true",
        },
        server: {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "tls-cert-file": tls.cert,
            "tls-private-key-file": tls.key,
            "token-auth-file": tokens,
            "service-account-issuer": "https://localhost",
            "service-account-key-file": public,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.0.0.0/24",
            "allow-privileged": "true",
            "disable-admission-plugins": "ServiceAccount",
            "endpoint-reconciler-type": "none",
        },
    }
    with ExitStack() as stack:
        log = stack.enter_context((directory / "cluster.log").open("w"))
        started = []
        for name, flags in commands.items():
            words = [name, *(f"--{flag}={value}" for flag, value in flags.items())]
            words += options if name == server else ()
            started.append(stack.enter_context(subprocess.Popen(words, stdout=log, stderr=log)))
            stack.callback(started[-1].kill)
        cluster = Cluster(port, tls.context(client=False), token)
        eventually(lambda: cluster.is_ready() or any(one.poll() is not None for one in started))
        assert cluster.is_ready(), (directory / "cluster.log").read_text()[-2000:]
        yield cluster


def _free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]
