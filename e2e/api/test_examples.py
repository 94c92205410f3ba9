"""The examples do what they say."""

import json
import sys

import pytest

from e2e.api.server import server_url, token
from e2e.support import ROOT, World


@pytest.fixture(autouse=True)
def credentials(world: World) -> None:
    world.env["AGENT_TOKEN"] = token(world, "my-agent", "requester")
    world.env["APPROVER_TOKEN"] = token(world, "me", "approver")
    world.env["HOLDPOINT_URL"] = server_url(world)


def test_curl_takes_a_request_from_start_to_finish(world: World) -> None:
    script = world.start("sh", ROOT / "examples/curl.sh")
    output, errors = script.communicate()
    assert script.returncode == 0, errors
    asked, listed, replied, repeated = (
        json.loads(line) for line in output.splitlines() if not line.startswith("#")
    )
    assert asked["state"] == "pending"
    assert [request["permission"] for request in listed] == ["github/create_issue"]
    assert replied is True
    assert repeated["state"] == "allowed"


def test_python_runs_a_command_approved_across_a_restart(world: World) -> None:
    agent = world.start(sys.executable, ROOT / "examples/agent.py", "touch ran; make deploy")
    request = world.request()
    world.ok("stop")
    assert not (world.project / "ran").exists()
    world.ok("approve", request)
    agent.communicate()
    assert (world.project / "ran").exists()


def test_python_passes_a_denial_on(world: World) -> None:
    agent = world.start(sys.executable, ROOT / "examples/agent.py", "touch ran; make deploy")
    world.ok("deny", world.request(), "-m", "Ask me on Monday.")
    _, errors = agent.communicate()
    assert agent.returncode == 4
    assert "Ask me on Monday." in errors
    assert not (world.project / "ran").exists()
