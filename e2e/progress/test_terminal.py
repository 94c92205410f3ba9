"""Long work shows its progress on a terminal, and nowhere else."""

import json
import os
import pty
import select
import signal
import termios
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from e2e.support import PATIENCE_SECONDS, World

ERASE_LINE = b"\x1b[2K"


class Terminal:
    def __init__(self) -> None:
        self.screen, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (24, 100))
        self.shown = b""

    def await_text(self, text: str) -> None:
        while text.encode() not in self.shown:
            assert select.select([self.screen], [], [], PATIENCE_SECONDS)[0], self.shown
            self.shown += os.read(self.screen, 1 << 16)

    def last_line(self) -> bytes:
        """What is left on the line, once the program has ended."""
        os.write(self.device, b"<end>")
        self.await_text("<end>")
        return self.shown.split(ERASE_LINE)[-1].removesuffix(b"<end>").strip()


@pytest.fixture
def terminal(world: World) -> Iterator[Terminal]:
    world.env["TERM"] = "xterm"
    terminal = Terminal()
    yield terminal
    os.close(terminal.screen)
    os.close(terminal.device)


@contextmanager
def frozen_daemon(world: World) -> Iterator[None]:
    """Makes any work long."""
    world.ok("exec", "--", "ls")
    pid = json.loads(world.ok("status", "--json"))["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize(
    ("command", "task"),
    [
        ("log verify", "Verifying the log"),
        ("log --grep ls", "Searching the log"),
        ("log --json -n 0", "Reading the log"),
        ("replay", "Reading the log"),
        ("suggest", "Reading the log"),
        ("pending", "Waiting for the daemon"),
    ],
)
def test_a_wait_shows_on_a_terminal_alone(
    world: World, terminal: Terminal, command: str, task: str
) -> None:
    with frozen_daemon(world):
        piped = world.spawn(*command.split())
        watched = world.spawn(*command.split(), stderr=terminal.device)
        terminal.await_text(task)
    output, errors = piped.communicate()
    assert (piped.returncode, errors) == (0, "")
    assert output and watched.communicate()[0] == output
    assert terminal.last_line() == b""


def test_a_batch_into_a_file_counts_its_calls(world: World, terminal: Terminal) -> None:
    reading, writing = os.pipe()
    with (world.root / "verdicts").open("w") as verdicts:
        batch = world.spawn(
            "check", "--batch", stdin=reading, stdout=verdicts, stderr=terminal.device
        )
    os.write(writing, b'{"kind": "shell", "input": "ls"}\n' * 3)
    terminal.await_text("Calls judged: 3")
    os.close(writing)
    os.close(reading)
    assert (batch.wait(), terminal.last_line()) == (0, b"")
