"""The official clients, through the gateway, against the real filesystem and everything servers."""

import pytest

from e2e.mcp.peers import CLIENTS, Agent, connect, words
from e2e.support import World

every_client = pytest.mark.parametrize("language", CLIENTS)
every_front = pytest.mark.parametrize("front", ["stdio", "http"])


@every_client
@every_front
def test_allowed_denied_and_approved_calls(world: World, language: str, front: str) -> None:
    world.set_policy("""
        tainted_write = "allow"
        tool.allow = ["filesystem/*"]
        tool.deny = ["filesystem/move_file"]
        write.ask = ["release/**"]
        [[rule]]
        effect = "deny"
        read = "**/*.csv"
        reason = "Customer data. Use the fixtures."
    """)
    (world.project / "release").mkdir()
    (world.project / "customers.csv").write_text("private")
    agent = connect(world, language, front, "--", "mcp-server-filesystem", str(world.project))

    tools = agent.tools()
    assert "write_file" in tools
    assert "move_file" not in tools
    assert "Denied" in agent.call("move_file", source="release", destination="moved")

    agent.call("write_file", path="notes.txt", content="allowed")
    assert (world.project / "notes.txt").read_text() == "allowed"

    refusal = agent.call("read_text_file", path="release/../customers.csv")
    assert "Customer data. Use the fixtures." in refusal
    assert "private" not in refusal

    held = world.project / "release/version"
    agent.begin("call", "write_file", path=str(held), content="2.0")
    request = world.request()
    assert agent.call("read_text_file", path="notes.txt") == "allowed"
    assert "+2.0" in world.ok("show", request)
    assert not held.exists()
    world.ok("approve", request)
    report = agent.report()
    assert "Successfully wrote" in words(report)
    assert report["progress"]
    assert held.read_text() == "2.0"


@every_client
@every_front
def test_everything_passes_through(world: World, language: str, front: str) -> None:
    world.set_policy('preset = "full-access"')
    direct = Agent(world, language, ["mcp-server-everything"])
    agent = connect(world, language, front, "--", "mcp-server-everything")

    for verb, name in [
        ("call", "get-tiny-image"),
        ("call", "no-such-tool"),
        ("read", "demo://resource/static/document/features.md"),
        ("prompt", "simple-prompt"),
        ("tools", ""),
    ]:
        assert agent.do(verb, name) == direct.do(verb, name)
    assert "sampled by the client" in agent.call("trigger-sampling-request", prompt="hi")
    assert "elicited" in agent.call("trigger-elicitation-request")


@every_client
@every_front
def test_both_servers_behind_one_endpoint(world: World, language: str, front: str) -> None:
    world.set_policy("""
        preset = "full-access"
        tool.deny = ["all/get-env", "all/resource:*/architecture.md"]
        [mcp.servers.files]
        command = "mcp-server-filesystem"
        args = ["."]
        [mcp.servers.all]
        command = "mcp-server-everything"
    """)
    agent = connect(world, language, front)

    tools = agent.tools()
    assert {"files__write_file", "all__echo"} <= tools
    assert "all__get-env" not in tools
    agent.call("files__write_file", path="a", content="b")
    assert (world.project / "a").read_text() == "b"
    assert "sampled by the client" in agent.call("all__trigger-sampling-request", prompt="hi")
    assert agent.do("prompt", "all__simple-prompt")["result"]["messages"]
    assert agent.do("read", "demo://resource/dynamic/text/7")["result"]["contents"]
    assert "Denied" in agent.do("read", "demo://resource/static/document/architecture.md")["error"]
