"""A scratch home with a project in it, and the real holdpoint running there."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parent.parent
# `cargo xtask` sets both. The tools are in node/bin, node_modules/.bin and python/bin.
BINARY = Path(os.environ["HOLDPOINT_BIN"])
TOOLS = Path(os.environ["HOLDPOINT_TOOLS"])
PATIENCE_SECONDS = 90


def eventually(what: str, probe: Callable[[], T | None]) -> T:
    """Returns the first true value that `probe` gives."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return found


class World:
    """One user's machine. Commands run in its project, with only `env` as their environment."""

    def __init__(self, root: Path, binary: Path = BINARY) -> None:
        self.root = root
        self.binary = binary
        self.home = root / "home"
        self.project = self.home / "project"
        self.holdpoint = self.home / "holdpoint"
        self.env = {
            "HOME": str(self.home),
            "HOLDPOINT_HOME": str(self.holdpoint),
            "LANG": "C.UTF-8",
            "PATH": f"{TOOLS}/node_modules/.bin:{TOOLS}/node/bin:/usr/local/bin:/usr/bin:/bin",
            "USER": "dev",
        }
        self.children: list[subprocess.Popen[str]] = []
        self.project.mkdir(parents=True)
        self.holdpoint.mkdir()
        subprocess.run(["git", "init", "-q"], cwd=self.project, env=self.env, check=True)

    def set_policy(self, text: str) -> None:
        (self.holdpoint / "policy.toml").write_text(text)

    def start(self, *argv: str | Path, **options: Any) -> subprocess.Popen[str]:
        """Starts any program, with its output piped unless `options` say otherwise."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.project, "env": self.env, **pipes, **options}
        child = subprocess.Popen(argv, text=True, **options)
        self.children.append(child)
        return child

    def spawn(self, *arguments: str, **options: Any) -> subprocess.Popen[str]:
        """Starts holdpoint."""
        return self.start(self.binary, *arguments, **options)

    def run(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.binary, *arguments],
            input=stdin,
            cwd=self.project,
            env=self.env,
            text=True,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )

    def ok(self, *arguments: str) -> str:
        """The output of a run that must succeed."""
        done = self.run(*arguments)
        assert done.returncode == 0, done
        return done.stdout

    def pending(self) -> list[dict[str, Any]]:
        return list(json.loads(self.ok("pending", "--json")))

    def requests(self, count: int) -> list[str]:
        """Waits until exactly `count` requests are pending, and returns their ids, oldest first."""
        [pending] = eventually(
            f"{count} requests", lambda: [found] if len(found := self.pending()) == count else None
        )
        return [request["id"] for request in pending]

    def request(self) -> str:
        return self.requests(1)[0]

    def log(self) -> list[dict[str, Any]]:
        """The whole audit log, oldest first."""
        return [json.loads(line) for line in self.ok("log", "--json", "-n", "0").splitlines()]

    def close(self) -> None:
        for child in self.children:
            child.kill()
            child.wait()
        self.run("stop")


@contextmanager
def scratch_world() -> Iterator[World]:
    """A world whose processes and files are gone afterwards."""
    root = Path(tempfile.mkdtemp(prefix="holdpoint-")).resolve()
    world = World(root)
    try:
        yield world
    finally:
        world.close()
        shutil.rmtree(root, ignore_errors=True)
