"""Real calls that wait at the gate, for the suites of the channels that answer them."""

import json
import subprocess

from e2e.support import PATIENCE_SECONDS, World, eventually


class Held:
    """`touch FILE…` under `holdpoint exec`. The first file shows whether it ran."""

    def __init__(self, world: World, file: str, *more: str, agent: str = "claude") -> None:
        self.world = world
        self.file = world.project / file
        known = {request["id"] for request in world.pending()}
        options = ["--agent", agent, "--session", "one"]
        self.process = world.spawn("exec", *options, "--", "touch", file, *more)
        [self.id] = eventually(
            f"a request for {file}", lambda: {request["id"] for request in world.pending()} - known
        )

    def assert_ran(self) -> None:
        assert self.process.wait(PATIENCE_SECONDS) == 0
        assert self.file.exists()

    def assert_denied(self) -> str:
        """Returns what the agent was told."""
        _, told = self.process.communicate(timeout=PATIENCE_SECONDS)
        assert self.process.returncode == 4, told
        assert not self.file.exists()
        return told

    def assert_waiting(self) -> None:
        assert self.id in [request["id"] for request in self.world.pending()]
        assert not self.file.exists()

    def channel(self) -> str:
        """Where the log says that it was answered."""
        entries = (entry for entry in self.world.log() if entry.get("request") == self.id)
        [answer] = (entry for entry in entries if entry["event"] == "answered")
        return str(answer["approver"]["channel"])


def hook(world: World, tool: str, **arguments: str) -> subprocess.Popen[str]:
    """A call as Claude Code makes it, held until it is answered."""
    payload = world.root / "payload.json"
    event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(world.project)}
    payload.write_text(json.dumps(event | {"tool_name": tool, "tool_input": arguments}))
    with payload.open() as stdin:
        return world.spawn("hook", "claude", "--hold", stdin=stdin)


def decision(call: subprocess.Popen[str]) -> str:
    output, _ = call.communicate(timeout=PATIENCE_SECONDS)
    return str(json.loads(output)["hookSpecificOutput"]["permissionDecision"])
