"""The hook with its durable log, beside `opa run --server` on the same rules and inputs."""

import json
import os
import random
import socket
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from benchmarks.admitting import _plan
from benchmarks.timing import peer
from policykit.api.logs import verify_log
from policykit.log import Log
from policykit.log.chain import drafted
from policykit.store import Access, Database
from tests.support.hook import Hook, family, process_status, running, under_load
from tests.support.waiting import eventually

_HERE = Path(__file__).parent
_CONTAINER = {
    "name": "web",
    "image": "example.com/web:1.2",
    "securityContext": {"runAsNonRoot": True},
    "resources": {"limits": {"memory": "256Mi"}},
}
_DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "web", "namespace": "shop", "labels": {"app": "web"}},
    "spec": {
        "selector": {"matchLabels": {"app": "web"}},
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [_CONTAINER]}},
    },
}
_SMALL = {"id": "@id@", "install": "acme", "type": "kubernetes_manifest", "payload": _DEPLOYMENT}


@dataclass(frozen=True)
class _Run:
    requests: int
    rate: float
    p99_ms: float
    cpu_ms: float

    def __str__(self) -> str:
        return f"{self.rate:,.0f}/s, p99 {self.p99_ms:.1f} ms, {self.cpu_ms:.2f} ms of CPU each"


@dataclass(frozen=True)
class _Target:
    server: Hook
    path: str
    body: object

    def load(self, connections: int, seconds: int = 3) -> _Run:
        (body := self.server.stderr.with_suffix(".json")).write_text(json.dumps(self.body))
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=20s"]
        script = ["-s", _HERE / "load.lua", self.server.url + self.path, body, uuid.uuid4().hex]
        before = _cpu_seconds(self.server)
        done = subprocess.run([peer("wrk"), *options, *script], capture_output=True, check=True)
        requests, micros, p99, failed = map(float, done.stdout.splitlines()[-1].split())
        if failed or not requests:
            raise RuntimeError(f"{self.path} answered {requests:.0f} and failed {failed:.0f}")
        cpu = (_cpu_seconds(self.server) - before) / requests
        return _Run(int(requests), requests / micros * 1e6, p99 / 1000, cpu * 1000)


def _cpu_seconds(server: Hook) -> float:
    statuses = filter(None, map(process_status, family(server.process.pid)))
    return sum(int(ticks) for its in statuses for ticks in its[11:15]) / os.sysconf("SC_CLK_TCK")


def _megabytes(server: Hook) -> float:
    """Of all its processes, with shared pages counted once."""
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in family(server.process.pid))
    return sum(int(text.split("Pss:")[1].split()[0]) for text in texts) / 1024


@contextmanager
def _opa(scratch: Path, rule: Path, package: str) -> Iterator[Hook]:
    """`data.asked` has only the messages, so that OPA spends nothing on writing out helpers."""

    def answers() -> bool:
        with suppress(OSError):
            return server.get("/health").status == 200
        return False

    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = [f"--addr={address}", "--skip-version-check", "--log-level=error"]
    heads = (f"{head} := data.{package}.{head}\n" for head in ("deny", "warn"))
    (asked := scratch / "asked.rego").write_text(f"package asked\n{''.join(heads)}")
    command = [peer("opa"), "run", "--server", *options, rule, asked]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            server = Hook(f"http://{address}", "", process, scratch / "opa", None)
            eventually(answers)
            yield server
        finally:
            process.kill()


def _side_by_side(ours: _Target, theirs: _Target, connections: int) -> str:
    """They take turns, after a warm-up, and must say the same of the input."""
    found = ours.server.post(ours.path, ours.body).json["findings"]
    result = theirs.server.post(theirs.path, theirs.body).json["result"]
    violated = {finding["message"] for finding in found if finding["verdict"] == "violated"}
    if violated != {*result["deny"], *result["warn"]}:
        raise RuntimeError("the hook and OPA disagree")
    rounds = [(ours.load(connections, n), theirs.load(connections, n)) for n in (1, 3, 3, 3)][1:]
    failures = ("timeout", "crash", "log")
    if any(ours.server.metric("policykit_failures_total", cause=cause) for cause in failures):
        raise RuntimeError("the hook answered a job that it had not judged and stored")
    hook, opa = (sorted(runs, key=lambda run: run.rate)[1] for runs in zip(*rounds, strict=True))
    ratio = median(a.rate / b.rate for a, b in rounds)
    return f"{connections} at once: {hook}; opa: {opa}; {ratio:.2f}x"


def requests(scratch: Path) -> Iterator[str]:
    plan = json.loads(_plan(scratch, 500).read_text())
    large = _SMALL | {"type": "terraform_module", "payload": plan}
    review = {"review": {"object": _DEPLOYMENT}}
    # One connection comes last, as its p99 is worse once the log is large.
    for what, rule, package, job, input, widths in (
        ("a small job", _HERE / "review.rego", "nuon", _SMALL, review, (16, 64, 200, 1)),
        ("500 resources", _HERE / "changes.rego", "nuon", large, {"plan": plan}, (1, 4)),
        ("500 resources, gathered in a set", _HERE / "plan.rego", "main", large, plan, (1, 4)),
    ):
        with running(scratch, "--rules", rule) as hook, _opa(scratch, rule, package) as opa:
            ours = _Target(hook, "/v1/admit", job | {"install": rule.stem})
            theirs = _Target(opa, "/v1/data/asked", {"id": "@id@", "input": input})
            yield from (f"serve {what}, {_side_by_side(ours, theirs, n)}" for n in widths)


def commits(scratch: Path) -> Iterator[str]:
    """The log with no HTTP and no rules, which no hook can be faster than."""
    with running(scratch, "--rules", _HERE / "review.rego") as hook:
        _Target(hook, "/v1/admit", _SMALL).load(64, 10)
    with Database(hook.log, Access.WRITE) as database:
        log = Log(database)
        entry = log.page(limit=1).records[0].entry
        for size in (1, 8, 32):
            jobs = (replace(entry.job, id=uuid.uuid4().hex) for _ in count())
            drafts = (drafted(replace(entry, job=job)) for job in jobs)
            batches = [list(islice(drafts, size)) for _ in range(1000)]
            started = time.perf_counter()
            for batch in batches:
                log.commit(batch)
            rate = size * len(batches) / (time.perf_counter() - started)
            yield f"the log alone, {size} to a commit: {rate:,.0f} records/s"


def memory(scratch: Path) -> Iterator[str]:
    with running(scratch, "--rules", _HERE / "review.rego") as hook:
        served, sizes = 0, []
        while served < 100_000:
            served += _Target(hook, "/v1/admit", _SMALL).load(16, 5).requests
            sizes.append(f"{_megabytes(hook):.0f} MB after {served:,}")
    spread = [*sizes[: -1 : len(sizes) // 4 + 1], sizes[-1]]
    yield f"serve, memory by requests: {', '.join(spread)}"


def kills(scratch: Path, times: int = 50) -> Iterator[str]:
    chance, allowed = random.Random(0), set()
    for _ in range(times):
        with (
            running(scratch, "--rules", _HERE / "review.rego") as hook,
            under_load(hook, _SMALL, clients=8) as replies,
        ):
            eventually(lambda replies=replies: replies)
            time.sleep(chance.uniform(0, 0.5))
            hook.process.kill()
            hook.process.wait()
        allowed |= {name for name, reply in replies.items() if reply["decision"] == "allow"}
    with Database(hook.log) as database:
        missing = allowed - {record.entry.job.id for record in Log(database).records()}
    chain = "verifies" if verify_log(hook.log).intact else "IS BROKEN"
    yield f"serve, {times} kills: {len(allowed):,} answered, {len(missing)} missing; chain {chain}"
