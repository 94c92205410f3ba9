"""Every pairing of transports, with a server that also speaks the version without a handshake."""

import pytest

from e2e.mcp.peers import CLIENTS, SDK_SERVER, connect, serve_http, words
from e2e.support import World, eventually

# The Python client takes the newest version on offer. The TypeScript one has only handshakes.
every_client = pytest.mark.parametrize("language", CLIENTS)
every_front = pytest.mark.parametrize("front", ["stdio", "http"])


@every_client
@every_front
@pytest.mark.parametrize("back", ["stdio", "http"])
def test_a_call_that_elicits_is_approved_once_and_progress_passes(
    world: World, language: str, front: str, back: str
) -> None:
    world.set_policy('preset = "full-access"\ntool.ask = ["s/greet"]')
    if back == "http":
        server = ["--url", f"http://127.0.0.1:{serve_http(world)}/mcp"]
    else:
        server = ["--", *SDK_SERVER]
    agent = connect(world, language, front, "--name", "s", *server)

    agent.begin("call", "greet")
    world.ok("approve", world.request())
    report = agent.report()
    assert words(report) == "hello elicited"
    assert language != "python" or report["version"] == "2026-07-28"

    agent.begin("call", "wait_for", file="naïve", step=5)
    eventually("its progress", (world.project / "reported-5").exists)
    # The list tells the client that this argument must also travel in a header.
    agent.tools()
    agent.begin("call", "touch", file="naïve")
    progress = {words(report): report["progress"] for report in (agent.report(), agent.report())}
    assert progress == {"touched naïve": [], "step 5": [5]}


@every_client
def test_credentials_stay_in_the_gateway_and_a_crashed_server_is_reached_again(
    world: World, language: str
) -> None:
    port = serve_http(world)
    world.env["UPSTREAM_KEY"] = "of-the-gateway"
    world.set_policy(f"""
        preset = "full-access"
        [mcp.servers.s]
        url = "http://127.0.0.1:{port}/mcp"
        headers.Authorization = "Bearer ${{UPSTREAM_KEY}}"
    """)
    agent = connect(world, language, "http")
    assert agent.call("credential") == "Bearer of-the-gateway"

    assert "may or may not have taken effect" in agent.call("crash")
    world.children[0].wait()
    assert "did not run" in agent.call("credential")
    serve_http(world, port)
    assert agent.call("credential") == "Bearer of-the-gateway"


def test_servers_of_two_eras_are_served_in_the_older(world: World) -> None:
    world.set_policy(f"""
        preset = "full-access"
        mcp.servers.new.url = "http://127.0.0.1:{serve_http(world)}/mcp"
        mcp.servers.old.command = "mcp-server-everything"
    """)
    agent = connect(world, "python", "stdio")
    report = agent.do("call", "new__greet")
    assert (words(report), report["version"]) == ("hello elicited", "2025-11-25")
    assert agent.call("old__echo", message="hi") == "Echo: hi"


def test_two_new_servers_are_served_without_a_handshake(world: World) -> None:
    world.set_policy(f"""
        preset = "full-access"
        mcp.servers.a.url = "http://127.0.0.1:{serve_http(world)}/mcp"
        mcp.servers.b = {{ command = "{SDK_SERVER[0]}", args = ["{SDK_SERVER[1]}"] }}
    """)
    agent = connect(world, "python", "http")
    assert {"a__touch", "b__touch"} <= agent.tools()
    for server in "ab":
        report = agent.do("call", f"{server}__touch", file=server)
        assert (words(report), report["version"]) == (f"touched {server}", "2026-07-28")
