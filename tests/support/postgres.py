"""A real, throwaway PostgreSQL on loopback.

    from tests.support.postgres import location, postgres  # noqa: F401

`postgres` is the server, and `location` an empty database of each kind in turn.
"""

import atexit
import functools
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.outside import lacking
from tests.support.waiting import free_port

PASSWORD = "dummy-password"


class Server:
    def __init__(self):
        self._programs = _programs()
        # It refuses to run as root, and no other user can enter pytest's directories.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._home = Path(tempfile.mkdtemp(prefix="policykit-postgres-"))
        self._names = itertools.count()
        atexit.register(self._remove)
        (self._home / "password").write_text(PASSWORD)
        for path in (self._home, self._home / "password") if self._user else ():
            shutil.chown(path, self._user)
        self.port = free_port()
        options = ["-U", "tests", "-A", "password", "--pwfile=password", "-E", "UTF8"]
        self._run("initdb", *options, "--no-locale", "--no-sync")
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c shared_buffers=16MB"
        self._run("pg_ctl", "start", "-w", "-l", "server.log", "-o", options)

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash."""
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def url(self, database="postgres"):
        return f"postgresql://tests:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        return self.url(self._create("DATABASE"))

    def new_schema(self):
        """A URL that leads to an empty schema, which is much quicker to make than a database."""
        return f"{self.url()}?options=-csearch_path%3D{self._create('SCHEMA')}"

    def _create(self, kind):
        import psycopg

        name = f"test_{next(self._names)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE {kind} {name}")
        return name

    def _run(self, program, *words):
        done = subprocess.run(
            [self._programs / program, "-D", "data", *words],
            cwd=self._home,
            user=self._user,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def _remove(self):
        if (self._home / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._home)


def _programs():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else lacking("PostgreSQL is not installed")


@functools.cache
def server():
    """One for all the tests of this process. A test that stops it starts it again."""
    return Server()


@pytest.fixture
def postgres():
    return server()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    return str(tmp_path / "test.db") if request.param == "sqlite" else server().new_schema()
