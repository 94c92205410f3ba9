"""What the browser tests share."""

import json
import subprocess
import urllib.request
from typing import Any

import pytest
from playwright.sync_api import Locator, Page

from e2e.api.server import server_url, token
from e2e.support import World

on_every_screen = pytest.mark.parametrize("screen", ["desktop", "phone"])


def hold(world: World, *arguments: str) -> subprocess.Popen[str]:
    """Starts `./deploy ARGUMENTS`, which asks, and once it runs creates a file for each."""
    script = world.project / "deploy"
    if not script.exists():
        script.write_text('#!/bin/sh\ntouch "$@"\n')
        script.chmod(0o755)
    return world.spawn("exec", "--", "./deploy", *arguments)


def press(scope: Page | Locator, name: str) -> None:
    scope.get_by_role("button", name=name, exact=True).click()


def visit(page: Page, name: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=name).click()


class Agent:
    """Submits calls over HTTP, without waiting."""

    def __init__(self, world: World, name: str = "bot") -> None:
        self.secret = token(world, name, "requester")
        self.url = server_url(world)
        self.cwd = str(world.project)

    def submit(self, intent: dict[str, Any], **fields: Any) -> dict[str, Any]:
        call = {"tool": "tool", "cwd": self.cwd, "intents": [intent], "wait": False, **fields}
        headers = {"Authorization": f"Bearer {self.secret}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/calls", json.dumps(call).encode(), headers)
        with urllib.request.urlopen(request) as response:
            return dict(json.load(response))

    def run(self, command: str, **fields: Any) -> dict[str, Any]:
        return self.submit({"kind": "shell", "command": command}, **fields)
