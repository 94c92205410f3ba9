"""The first call, the idle daemon, and the commands that read the log, from empty to a million."""

import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from bench.support import (
    Program,
    claude_payload,
    daemon_pid,
    print_table,
    proc_field,
    resident_megabytes,
    submit,
)
from e2e.support import World, scratch_world

ENTRIES = int(os.environ.get("HOLDPOINT_BENCH_ENTRIES", "1000000"))
IDLE_SECONDS = 10


def first_call(world: World) -> list[object]:
    payload = claude_payload(world, "Bash", {"command": "git status"}, "first")
    hook = Program([world.binary, "hook", "claude"], world.env, payload)
    ours, floor = [], []
    for _ in range(20):
        world.ok("stop")
        floor += [Program(["/bin/true"], world.env).milliseconds() for _ in range(10)]
        ours.append(hook.milliseconds())
    return [median(ours), median(ours) / median(floor)]


def wake_ups(pid: int) -> int:
    threads = Path(f"/proc/{pid}/task").glob("*/status")
    return sum(proc_field(status, "voluntary_ctxt_switches") for status in threads)


def idle(world: World) -> list[object]:
    pid = daemon_pid(world)
    # The runtime's spare threads end ten seconds after their last work.
    time.sleep(12)
    before = wake_ups(pid)
    time.sleep(IDLE_SECONDS)
    return [resident_megabytes(pid), wake_ups(pid) - before]


def fill(world: World, entries: int) -> None:
    """Logs real calls, so that the chain is sound."""
    world.pending()
    for number in range(entries):
        call = submit(world, f"session{number // 500}", f"grep -n word{number % 9973} src/lib.rs")
        call.answer()
        call.close()


def commands(world: World) -> dict[str, float]:
    policy = world.root / "next.toml"
    policy.write_text('[shell]\ndeny = ["grep -n word7 *"]\n')
    lines = [
        ["status"],
        ["pending"],
        ["grants"],
        ["sessions"],
        ["log"],
        ["log", "--grep", "absent"],
        ["log", "--json", "-n", "0"],
        ["log", "verify"],
        ["suggest"],
        ["replay", "--policy", str(policy)],
    ]
    os.chdir(world.project)
    label = {str(policy): "NEW"}
    return {
        " ".join(label.get(word, word) for word in line): Program(
            [world.binary, *line], world.env
        ).milliseconds()
        for line in lines
    }


def main() -> None:
    with scratch_world() as world:
        starts = [["an empty log", *first_call(world)]]
        resting = idle(world)
        fill(world, 1000)
        small = commands(world)
        fill(world, ENTRIES - 1000)
        large = commands(world)
        logged = json.loads(world.ok("log", "verify", "--json"))["entries"]
        starts.append([f"{logged:,} entries", *first_call(world)])
        with closing(sqlite3.connect(world.holdpoint / "state/store.sqlite")) as store:
            [(size,)] = store.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
        os.chdir("/")

    print_table(["First call, which starts the daemon", "Median ms", "x /bin/true"], starts)
    print_table(
        ["Idle daemon", "Resident MB", f"Wake-ups in {IDLE_SECONDS} s"],
        [["after a call", *resting]],
    )
    print_table(
        ["Command", "ms at 1,000 entries", f"ms at {logged:,} ({size >> 20} MB)"],
        [[name, small[name], large[name]] for name in small],
    )


if __name__ == "__main__":
    main()
