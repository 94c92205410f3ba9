"""From a real command to its effect, through the icon in the real xfce4-panel."""

import subprocess

import pytest

from e2e.desktop.rig import Desktop, Dunst, Panel, await_report
from e2e.held import Held
from e2e.support import World, eventually


def test_the_hosts_own_menu_approves(world: World, desktop: Desktop, panel: Panel) -> None:
    held = Held(world, "made")
    panel.has_status("NeedsAttention")
    panel.submenu("touch made")

    def click_through() -> bool:
        """The panel gives no sign of having drawn the icon, so a click may come too early."""
        desktop.run("xdotool", "key", "Escape", "Escape", "mousemove", "16", "16", "click", "1")
        desktop.run("xdotool", "sleep", "0.3", "key", "--delay", "150", "Down", "Right", "Down")
        desktop.run("xdotool", "sleep", "0.15", "key", "Return", "sleep", "0.3")
        return not world.pending()

    eventually("the click", click_through)
    held.assert_ran()
    assert held.channel() == "tray"
    panel.has_status("Active")


def test_each_request_has_a_submenu(world: World, desktop: Desktop, dunst: Dunst) -> None:
    first, second = Held(world, "a_b\u202e"), Held(world, "second")
    # The host comes after the daemon, as it may at a login.
    await_report(world, "tray", "no tray host")
    panel = Panel(desktop)
    await_report(world, "tray", "shown")
    dunst.shows(2)

    assert panel.submenu("a__b⟨U+202E⟩").labels()[:2] == [
        f"claude wants to run a command ({first.id})",
        "in ~/project",
    ]
    panel.click(panel.submenu("second")["Deny"])
    second.assert_denied()
    dunst.shows(1)

    dunst.click("Approve", first.id)
    first.assert_ran()
    panel.has_status("Active")
    panel.submenu("Nothing is waiting")


def test_a_session_approval_shows_what_it_saves(world: World, panel: Panel) -> None:
    held = Held(world, "made")
    menu = panel.submenu("touch made")
    for pattern in world.pending()[0]["verdict"]["remember"]:
        assert menu.find(f"{pattern['kind']} {pattern['pattern']}")
    panel.click(menu["For this session"])
    held.assert_ran()
    world.ok("exec", "--agent", "claude", "--session", "one", "--", "touch", "made")


def test_a_late_click_never_answers_another_request(world: World, panel: Panel) -> None:
    # With more than the menu lists, each answer moves every request up a place and leaves the
    # menu with the same shape.
    waiting = [Held(world, f"file-{number:02}") for number in range(13)]
    panel.submenu("and 3 more")
    late = panel.submenu("file-00")["Approve once"]
    world.ok("deny", waiting[0].id)
    panel.submenu("file-10")

    with pytest.raises(subprocess.CalledProcessError):
        panel.click(late)
    panel.click(panel.submenu("file-02")["Approve once"])
    waiting[2].assert_ran()
    waiting[1].assert_waiting()


def test_a_long_call_can_only_be_reviewed(world: World, desktop: Desktop, panel: Panel) -> None:
    held = Held(world, "made", *(f"file-{number}" for number in range(60)))
    menu = panel.submenu("touch made")
    assert menu.labels()[-2:] == ["Deny", "Review…"]
    assert not menu.find("Approve")
    panel.click(menu["Review…"])
    [link] = eventually("the browser", desktop.opened)
    assert held.id in link


def test_no_tray_shows_no_icon(world: World, panel: Panel, dunst: Dunst) -> None:
    world.spawn("serve", "--no-tray")
    eventually("the daemon", lambda: "is running" in world.ok("status"))
    Held(world, "made")
    dunst.shows(1)
    await_report(world, "tray", "--no-tray")
    assert panel.items() == []
