"""A PostgreSQL cluster of our own, in a scratch folder and on loopback."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

PASSWORD = "correct-horse-battery"


def free_port() -> int:
    """A port below the range that the kernel hands out, so that it stays free over a restart."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def issue_certificate(folder: Path) -> None:
    """Writes `ca.pem`, and the `cert.pem` and `key.pem` that it vouches for as localhost."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{request} {options}".split(), cwd=folder, check=True, capture_output=True)


class Cluster:
    """Over TCP it asks for a password, and offers TLS that `folder/ca.pem` vouches for."""

    def __init__(self, folder: Path, durable: bool) -> None:
        self.folder = folder
        self.port = free_port()
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.server_url = f"postgres://holdpoint:{PASSWORD}@localhost:{self.port}"
        self.socket_url = f"postgres://holdpoint@{quote(str(folder), safe='')}:{self.port}"
        self.account: dict[str, Any] = {}
        (folder / "password").write_text(PASSWORD)
        issue_certificate(folder)
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, *folder.iterdir()):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = "-U holdpoint --pwfile password --auth-host scram-sha-256 --auth-local trust"
        options += " -E UTF8 --no-locale --no-sync"
        self.run("initdb", "data", *options.split())
        with (folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"""
                listen_addresses = '127.0.0.1'
                port = {self.port}
                unix_socket_directories = '{folder}'
                max_connections = 300
                fsync = {durable}
                ssl = on
                ssl_cert_file = '{folder}/cert.pem'
                ssl_key_file = '{folder}/key.pem'
            """)

    def run(self, program: str, *arguments: str) -> str:
        done = subprocess.run(
            [self.programs / program, *arguments],
            cwd=self.folder,
            env={"PGDATA": str(self.folder / "data"), "PATH": "/usr/bin:/bin"},
            text=True,
            capture_output=True,
            **self.account,
        )
        assert done.returncode == 0, done
        return str(done.stdout)

    def start(self) -> None:
        self.run("pg_ctl", "start", "--wait", "--timeout=120", "--log=postgres.log")

    def stop(self, mode: str = "immediate") -> None:
        """`immediate` is a crash, which the next start recovers from."""
        self.run("pg_ctl", "stop", "--wait", "--timeout=120", f"--mode={mode}")

    def is_running(self) -> bool:
        return (self.folder / "data/postmaster.pid").exists()

    def sql(self, url: str, statement: str) -> str:
        return self.run("psql", url, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement).strip()

    def new_database(self) -> str:
        """The URL of an empty database, which replaces the last."""
        for statement in ("DROP DATABASE IF EXISTS team WITH (FORCE)", "CREATE DATABASE team"):
            self.sql(f"{self.server_url}/postgres", statement)
        return f"{self.server_url}/team"


@contextmanager
def scratch_cluster(durable: bool = False) -> Iterator[Cluster]:
    """Unless it is `durable`, it outlasts its own crash but not the machine's."""
    folder = Path(tempfile.mkdtemp(prefix="holdpoint-postgres-", dir="/tmp"))
    try:
        cluster = Cluster(folder, durable)
        cluster.start()
        try:
            yield cluster
        finally:
            if cluster.is_running():
                cluster.stop()
    finally:
        shutil.rmtree(folder)
