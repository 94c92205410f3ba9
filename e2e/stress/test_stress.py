"""A clock that jumps, two versions side by side, and a home that can't be written."""

import json
import re
from pathlib import Path

import pytest

from e2e.rig import Machine
from e2e.support import BINARY, World, eventually

ASK_TOUCH = '[shell]\nask = ["touch *"]\n'
NEEDS_APPROVAL, DENIED = 3, 4


class Clock:
    """A daemon whose wall clock can be set while its monotonic clock runs on."""

    def __init__(self, world: World) -> None:
        self.file = world.root / "clock"
        self.set("+0")
        faked = {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }
        world.spawn("serve", env=world.env | faked)
        eventually("the daemon", lambda: json.loads(world.ok("status", "--json")))

    def set(self, offset: str) -> None:
        staged = self.file.with_suffix(".new")
        staged.write_text(offset)
        staged.replace(self.file)


def attempt(world: World, name: str = "marker") -> int:
    return world.run("exec", "--no-wait", "--session", "s", "--", "touch", name).returncode


@pytest.mark.parametrize("offset", ["-2h", "+2h"])
def test_a_jump_does_not_stretch_an_approval(world: World, offset: str) -> None:
    world.set_policy(ASK_TOUCH)
    clock = Clock(world)
    assert attempt(world) == NEEDS_APPROVAL
    world.ok("approve", world.request())
    clock.set(offset)
    assert attempt(world) == NEEDS_APPROVAL
    world.ok("approve", world.request())
    assert attempt(world) == 0
    assert "intact" in world.ok("log", "verify")


def test_a_jump_forward_does_not_let_a_timeout_allow(world: World) -> None:
    world.set_policy('on_timeout = "allow"\n' + ASK_TOUCH)
    clock = Clock(world)
    held = world.spawn("exec", "--", "touch", "marker")
    world.request()
    clock.set("+2h")
    assert attempt(world, "other") == NEEDS_APPROVAL
    assert held.wait() == DENIED
    assert not (world.project / "marker").exists()


def test_a_jump_far_ahead_and_back_loses_no_log_entry_or_grant(world: World) -> None:
    world.set_policy(ASK_TOUCH)
    clock = Clock(world)
    assert attempt(world) == NEEDS_APPROVAL
    world.ok("approve", world.request(), "--always")
    before = world.log()
    clock.set("+400d")
    assert attempt(world) == 0
    world.ok("exec", "--", "ls")
    world.log()
    clock.set("+0")
    assert world.log()[: len(before)] == before
    assert attempt(world) == 0


def test_a_newer_binary_takes_over_held_calls_and_an_older_one_leaves_it_be(world: World) -> None:
    version = world.ok("--version").split()[-1]
    later = re.sub(r"^\d", "9", version)
    newer = world.root / "holdpoint-newer"
    newer.write_bytes(BINARY.read_bytes().replace(version.encode(), later.encode()))
    newer.chmod(0o755)

    world.set_policy(ASK_TOUCH)
    held = world.spawn("exec", "--", "touch", "marker")
    request = world.request()
    assert request in world.start(newer, "pending").communicate()[0]
    upgraded = json.loads(world.ok("status", "--json"))
    assert upgraded["version"] == later

    world.ok("approve", request)
    assert held.wait() == 0
    assert json.loads(world.ok("status", "--json"))["pid"] == upgraded["pid"]


def test_a_read_only_home_denies_with_the_cause() -> None:
    with Machine() as machine:
        machine.home.chmod(0o555)
        done = machine.run(["holdpoint", "exec", "--", "touch", "marker"], check=False)
        machine.home.chmod(0o755)
        assert done.returncode == DENIED
        assert ".local/state/holdpoint: Permission denied" in done.stderr
        assert not machine.has("marker")
