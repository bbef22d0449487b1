"""Sites to deploy to, and moto as their cloud."""

from contextlib import ExitStack, contextmanager
from datetime import date

import boto3
from moto.backends import get_backend
from moto.server import ThreadedMotoServer

from policykit.admission.gate import Gate
from policykit.app.install import Install
from policykit.checks.rules.selection import Rules
from policykit.fleet.iac import Site, adapter_for, deploy
from policykit.packages.infrastructure import Infrastructure, Tool

ACCOUNT = "123456789012"
SECRET = "dummy-secret-key"


@contextmanager
def moto():
    """The credentials of a mock of AWS on loopback."""
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        yield {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        }
    finally:
        server.stop()
        for service in ("iam", "s3", "sns"):  # What a server holds belongs to the process.
            get_backend(service).reset()


def aws(service, credentials):
    return boto3.client(service, "us-east-1", endpoint_url=credentials["AWS_ENDPOINT_URL"])


def site(root, tool, files, credentials=None, install="inl1", account=ACCOUNT, **declared):
    for name, text in files.items():
        (root / "package/infra").mkdir(parents=True, exist_ok=True)
        (root / "package/infra" / name).write_text(text)
    declared = {"name": "audit", "cloud": "aws", "path": "infra", **declared}
    return Site(
        package="baseline",
        directory=root / "package",
        infrastructure=Infrastructure(tool=Tool(tool), **declared),
        install=Install(install, account, "us-east-1", {"retention": "ninety"}),
        credentials=credentials or {},
        states=root / "states",
    )


def decide(jobs):
    with ExitStack() as cleanup:
        return Gate(None, Rules(), cleanup).decide(jobs, date(2030, 1, 1))


def deployed(site, **options):
    with adapter_for(site) as adapter:
        return deploy(adapter, decide, **options)


def drift(site):
    with adapter_for(site) as adapter:
        return changes(adapter.drift())


def changes(listed):
    return {change.address: change.action for change in listed}


def errors(deployment):
    return {f.rule for f in deployment.decision.findings if f.severity == "error"}
