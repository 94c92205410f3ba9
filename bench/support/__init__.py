"""Timing whole processes, talking to the daemon's sockets, and printing results."""

import json
import os
import socket
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from e2e.support import World


@dataclass
class Program:
    """One run of a program, with a file as its standard input."""

    argv: Sequence[str | Path]
    env: Mapping[str, str]
    stdin: Path = Path(os.devnull)
    exit_code: int = 0

    def milliseconds(self) -> float:
        """From starting it to its exit, which must be with `exit_code`."""
        with self.stdin.open() as stdin, open(os.devnull, "w") as discard:
            streams = [stdin.fileno(), discard.fileno(), discard.fileno()]
            actions = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(streams)]
            started = time.perf_counter()
            pid = os.posix_spawn(self.argv[0], tuple(self.argv), self.env, file_actions=actions)
            _, status = os.waitpid(pid, 0)
            elapsed = time.perf_counter() - started
        code = os.waitstatus_to_exitcode(status)
        assert code == self.exit_code, f"{self.argv} ended with {code}"
        return elapsed * 1000


def interleaved(rivals: Mapping[str, Sequence[Program]], rounds: int) -> dict[str, list[float]]:
    """Times the rivals in turn, so that a busy moment slows all of them. Each cycles its runs."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name, runs in rivals.items():
            times[name].append(runs[number % len(runs)].milliseconds())
    return times


def percentile(values: Sequence[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints a Markdown table."""
    cells = [[f"{c:.2f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    for row in [list(headings), ["-" * width for width in widths], *cells]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    print(flush=True)


def claude_payload(world: World, tool: str, arguments: Mapping[str, str], name: str) -> Path:
    """A file with what Claude Code sends to its hook before a call."""
    payload = {
        "session_id": "bench",
        "transcript_path": str(world.home / "transcript.jsonl"),
        "cwd": str(world.project),
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": tool,
        "tool_input": arguments,
        "tool_use_id": f"toolu_{name}",
    }
    path = world.root / f"{name}.json"
    path.write_text(json.dumps(payload))
    return path


class Line:
    """One message to a socket of the daemon, and its answers."""

    def __init__(self, world: World, name: str, message: object) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(world.holdpoint / "state" / name))
        self.socket.sendall(f"- {json.dumps(message)}\n".encode())
        self.answers = self.socket.makefile()

    def answer(self) -> Any:
        return json.loads(self.answers.readline())["Ok"]

    def close(self) -> None:
        self.answers.close()
        self.socket.close()


def submit(world: World, session: str, command: str, on_ask: str = "hold") -> Line:
    call = {
        "agent": "bench",
        "session": session,
        "tool": "shell",
        "cwd": str(world.project),
        "intents": [{"kind": "shell", "command": command}],
    }
    message = {"submit": {"submission": {"call": call, "on_ask": on_ask}, "origin": {}}}
    return Line(world, "requester/socket", message)


def decide(world: World, request: str, answer: Mapping[str, str]) -> Line:
    approver = {"name": "bench", "channel": "bench", "authority": "local"}
    operation = {"decide": {"id": request, "answer": answer}}
    return Line(
        world, "approver.socket", {"perform": {"operation": operation, "approver": approver}}
    )


ONCE = {"answer": "approve", "scope": "once"}


def answer_to_release(world: World, command: str) -> float:
    """Milliseconds from sending the approval of a held `command` until its release."""
    held = submit(world, "timed", command)
    request = held.answer()["waiting"]["request"]
    started = time.perf_counter()
    answer = decide(world, request, ONCE)
    assert held.answer()["done"]["state"] == "allowed"
    elapsed = time.perf_counter() - started
    answer.close()
    held.close()
    return elapsed * 1000


def daemon_pid(world: World) -> int:
    """Starts the daemon if need be."""
    world.pending()
    return int(json.loads(world.ok("status", "--json"))["pid"])


def proc_field(status: Path, name: str) -> int:
    line = next(line for line in status.read_text().splitlines() if line.startswith(f"{name}:"))
    return int(line.split()[1])


def resident_megabytes(pid: int, field: str = "VmRSS") -> float:
    return proc_field(Path(f"/proc/{pid}/status"), field) / 1024
