"""A desktop for each test."""

from collections.abc import Iterator

import pytest

from e2e.desktop.rig import Desktop, Dunst, Panel
from e2e.support import World


@pytest.fixture
def desktop(world: World) -> Iterator[Desktop]:
    world.set_policy('preset = "require-approval"\n')
    desktop = Desktop(world)
    yield desktop
    desktop.close()


@pytest.fixture
def dunst(desktop: Desktop) -> Dunst:
    return Dunst(desktop)


@pytest.fixture
def panel(desktop: Desktop) -> Panel:
    return Panel(desktop)
