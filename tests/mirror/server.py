"""A PostgreSQL server of the tests' own, on a Unix socket only."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

from tests.support.needs import need

PASSWORD = "hunter2secret"


class Server:
    def __init__(self):
        found = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        self._bin = (
            Path(need(found, "a PostgreSQL server: apt-get install postgresql")).resolve().parent
        )
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._numbers = count()

    def __enter__(self):
        self._folder = Path(
            tempfile.mkdtemp(prefix="pg", dir="/tmp")
        )  # a socket's path must be short
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        self._run(
            "initdb",
            "-U",
            "app",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run(
            "pg_ctl",
            "start",
            "-l",
            "log",
            "-o",
            f"-k {self._folder} -p 5432 -c listen_addresses= -c fsync=off",
        )

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    def new_database(self):
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://app:{PASSWORD}@/{database}?host={self._folder}&port=5432"

    def _run(self, program, *words):
        command = [self._bin / program, "-D", "data", *words]
        subprocess.run(
            command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True
        )


def has_pgvector(url):
    with psycopg.connect(url) as db:
        return db.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount > 0


def need_pgvector(url):
    need(has_pgvector(url), "an initdb on the PATH whose server has pgvector: see .ci/run")
