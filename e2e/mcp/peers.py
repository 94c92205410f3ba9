"""Starts gateways, the official clients and servers."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from e2e.support import TOOLS, World, eventually

HERE = Path(__file__).parent
CLIENTS = {
    "typescript": [str(TOOLS / "node/bin/node"), str(HERE / "client.ts")],
    "python": [sys.executable, str(HERE / "client.py")],
}
SDK_SERVER = [sys.executable, str(HERE / "server.py")]


class Agent:
    """An official client in a process of its own."""

    def __init__(self, world: World, language: str, target: Sequence[str]) -> None:
        self.process = world.start(*CLIENTS[language], *target, stdin=subprocess.PIPE, stderr=None)

    def begin(self, verb: str, name: str = "", **arguments: object) -> None:
        assert self.process.stdin
        print(json.dumps([verb, name, arguments]), file=self.process.stdin, flush=True)

    def report(self) -> Any:
        """What became of the next order to end."""
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())

    def do(self, verb: str, name: str = "", **arguments: object) -> Any:
        self.begin(verb, name, **arguments)
        return self.report()

    def call(self, tool: str, **arguments: object) -> str:
        return words(self.do("call", tool, **arguments))

    def tools(self) -> set[str]:
        return {tool["name"] for tool in self.do("tools")["result"]["tools"]}


def words(report: Mapping[str, Any]) -> str:
    """The text of a tool's result, or of an error."""
    if "error" in report:
        return str(report["error"])
    return "\n".join(block.get("text", "") for block in report["result"]["content"])


def listen(world: World, *options: str) -> str:
    """Starts a gateway on a free port, and returns its URL."""
    log = world.root / f"gateway-{len(world.children)}.log"
    with log.open("w") as stderr:
        world.spawn("mcp", "--listen", "0", *options, stderr=stderr)
    return eventually("the gateway", lambda: re.search(r"http://\S+/mcp", log.read_text()))[0]


def token(world: World, name: str) -> str:
    return world.ok("token", "create", name, "--role", "requester").strip()


def connect(world: World, language: str, front: str, *options: str) -> Agent:
    """A client of a new gateway, over `front`: stdio or http."""
    if front == "stdio":
        return Agent(world, language, [str(world.binary), "mcp", *options])
    return Agent(world, language, [listen(world, *options), token(world, "agent")])


def serve_http(world: World, port: int = 0) -> int:
    """Starts the SDK's server over HTTP, and returns its port."""
    server = world.start(*SDK_SERVER, str(port), stderr=None)
    assert server.stdout
    return int(server.stdout.readline())
