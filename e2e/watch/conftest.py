"""`holdpoint watch` in a tmux server of its own."""

from collections.abc import Iterator

import pytest

from e2e.support import World
from e2e.watch.terminal import Terminal


@pytest.fixture
def terminal(world: World, request: pytest.FixtureRequest) -> Iterator[Terminal]:
    """80x24, unless a test passes another size."""
    world.set_policy('preset = "require-approval"\n')
    terminal = Terminal(world, *getattr(request, "param", (80, 24)))
    try:
        terminal.shows("Nothing is waiting")
        yield terminal
    finally:
        terminal.tmux("kill-server")
