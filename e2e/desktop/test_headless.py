"""With no bus, or nobody on it, the daemon works and both sides are told how to answer."""

import signal

from e2e.desktop.rig import Desktop, Dunst, await_report
from e2e.held import Held
from e2e.support import World, eventually


def assert_answerable(world: World) -> None:
    world.set_policy('preset = "require-approval"\n')
    held = Held(world, "made\x1b[2K")
    command = f"holdpoint approve {held.id}"
    log = world.holdpoint / "state/daemon.log"
    eventually("the daemon's log", lambda: command in log.read_text())
    assert "made⟨U+001B⟩[2K" in log.read_text()
    assert held.process.stderr
    assert any(command in line for line in held.process.stderr)

    world.ok("approve", held.id)
    held.assert_ran()


def test_without_a_bus(world: World) -> None:
    assert_answerable(world)
    await_report(world, "notifications", "no session bus")
    await_report(world, "tray", "no session bus")


def test_with_the_address_of_a_bus_that_has_gone(world: World) -> None:
    world.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={world.root}/gone"
    assert_answerable(world)
    await_report(world, "notifications", "no session bus")


def test_with_nobody_on_the_bus(world: World, desktop: Desktop) -> None:
    assert_answerable(world)
    await_report(world, "notifications", "no notification server")
    await_report(world, "tray", "no tray host")


def test_with_a_notification_server_that_hangs(world: World, dunst: Dunst) -> None:
    dunst.process.send_signal(signal.SIGSTOP)
    assert_answerable(world)
