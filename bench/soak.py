"""Mixed load on one daemon, watching its memory. HOLDPOINT_SOAK_MINUTES sets how long (1)."""

import os
import random
import time
from pathlib import Path

from bench.support import ONCE, daemon_pid, decide, print_table, resident_megabytes, submit
from e2e.support import World, scratch_world

MINUTES = float(os.environ.get("HOLDPOINT_SOAK_MINUTES", "1"))
CALLS_PER_SECOND = 100
POLICY = '[shell]\ndeny = ["rm *"]\n[log]\nmax_entries = 50000\n'


def one_call(world: World, number: int, chance: random.Random) -> None:
    """Nine in ten are allowed. The rest are denied, or are held and then answered or left."""
    session = f"session{number // 200}"
    fate = chance.choices(["allow", "deny", "approve", "refuse", "abandon"], [90, 4, 3, 2, 1])[0]
    program = {"allow": "cat", "deny": "rm"}.get(fate, "make")
    call = submit(world, session, f"{program} file{number}")
    progress = call.answer()
    if fate in ("approve", "refuse"):
        answer = ONCE if fate == "approve" else {"answer": "deny"}
        decision = decide(world, progress["waiting"]["request"], answer)
        decision.answer()
        decision.close()
        progress = call.answer()
    if fate != "abandon":
        assert (progress["done"]["state"] == "allowed") == (fate in ("allow", "approve"))
    call.close()


def main() -> None:
    chance, rows = random.Random(1), []
    calls = int(MINUTES * 60 * CALLS_PER_SECOND)
    with scratch_world() as world:
        world.set_policy(POLICY)
        pid, started = daemon_pid(world), time.monotonic()
        for number in range(1, calls + 1):
            one_call(world, number, chance)
            time.sleep(max(0, started + number / CALLS_PER_SECOND - time.monotonic()))
            if number % (calls // 6) == 0:
                files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
                rows.append(
                    [(time.monotonic() - started) / 60, number, resident_megabytes(pid), files]
                )
        assert "intact" in world.ok("log", "verify")
    print_table(["Minutes of mixed load", "Calls", "Resident MB", "Open files"], rows)


if __name__ == "__main__":
    main()
