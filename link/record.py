"""Rewrites order.txt: the functions that Callgrind sees the hook and the daemon run.

`build.rs` has the linker put those side by side. A list that has gone stale only costs some speed.
"""

import re
import subprocess
import tempfile
from pathlib import Path

from bench.hook import COMMANDS
from bench.support import claude_payload, daemon_pid
from e2e.support import BINARY, World, eventually, scratch_world


def pattern(symbol: str) -> str:
    """`symbol` without the hashes that differ from build to build."""
    symbol = symbol.partition(".llvm.")[0]
    if symbol.startswith("_R"):
        return re.sub(r"Cs\w+?_", "Cs*_", symbol) + "*"
    return re.sub(r"17h[0-9a-f]{16}E.*", "17h*", symbol)


def own_functions() -> set[str]:
    symbols = subprocess.check_output(["nm", "--defined-only", "--just-symbols", BINARY], text=True)
    assert symbols, f"{BINARY} is stripped"
    return set(symbols.split())


def functions_run(world: World, asks: bool) -> tuple[set[str], set[str]]:
    """Those of the hook, and those of the daemon that its first call starts."""
    traces = Path(tempfile.mkdtemp(dir=world.root))
    callgrind = ["valgrind", "--tool=callgrind", "--demangle=no", "--trace-children=yes"]
    callgrind.append(f"--callgrind-out-file={traces}/%p")
    hooks = []
    for command in COMMANDS:
        with claude_payload(world, "Bash", {"command": command}, "payload").open() as payload:
            hooks.append(world.start(*callgrind, BINARY, "hook", "claude", stdin=payload))
        assert hooks[-1].wait() == 0
    if asks:
        for number, answer in enumerate([["approve"], ["approve", "--always"], ["deny"]]):
            held = world.spawn("exec", "--", "touch", str(world.home / str(number)))
            world.ok(*answer, world.request())
            held.wait()
        world.log()
    daemon = daemon_pid(world)
    world.ok("stop")

    def functions(pids: list[int]) -> set[str]:
        text = "".join((traces / str(pid)).read_text() for pid in pids)
        return set(re.findall(r"^c?fn=\(\d+\) ([^'\n]+)", text, re.MULTILINE))

    eventually("the daemon's trace", lambda: "totals:" in (traces / str(daemon)).read_text())
    return functions([hook.pid for hook in hooks[1:]]), functions([daemon])


def main() -> None:
    own = own_functions()
    with scratch_world() as world:
        hook, daemon = functions_run(world, asks=False)
        _, asking = functions_run(world, asks=True)
        address = f"--address=unix:dir={world.root}"
        bus = world.start("dbus-daemon", "--session", "--print-address", address)
        assert bus.stdout
        world.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
        _, on_a_desktop = functions_run(world, asks=False)

    order: dict[str, None] = {}
    for functions in [hook, daemon, asking, on_a_desktop]:
        order |= dict.fromkeys(sorted(map(pattern, functions & own)))
    Path(__file__).with_name("order.txt").write_text("".join(f"{line}\n" for line in order))


if __name__ == "__main__":
    main()
