"""A real command that waits at the gate, for the suites of the channels that answer it."""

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
