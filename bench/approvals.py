"""From an answer to its call's release, beside the two synced writes that it needs; and the memory
that 10,000 held calls take."""

import os
import resource
import time
from statistics import median

from bench.support import (
    answer_to_release,
    daemon_pid,
    percentile,
    print_table,
    resident_megabytes,
    submit,
)
from e2e.support import scratch_world

ROUNDS = 1000
HELD = 10_000


def two_synced_writes(descriptor: int) -> float:
    started = time.perf_counter()
    for _ in range(2):
        os.write(descriptor, bytes(4096))
        os.fsync(descriptor)
    return (time.perf_counter() - started) * 1000


def main() -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with scratch_world() as world, (world.root / "floor").open("wb") as floor:
        pid = daemon_pid(world)
        rounds = [
            (two_synced_writes(floor.fileno()), answer_to_release(world, f"make target{n}"))
            for n in range(ROUNDS)
        ]
        times = {
            "two synced writes": [r[0] for r in rounds],
            "answer to release": [r[1] for r in rounds],
        }

        before, held = resident_megabytes(pid), []
        for number in range(HELD):
            held.append(submit(world, f"session{number % 100}", f"cargo test case{number}"))
            assert "waiting" in held[-1].answer()
        holding = resident_megabytes(pid)
        times[f"the same, with {HELD:,} held"] = [
            answer_to_release(world, f"make target{n}") for n in range(ROUNDS)
        ]
        started = time.perf_counter()
        assert len(world.ok("pending").splitlines()) == HELD + 1
        listing = time.perf_counter() - started
        peak = resident_megabytes(pid, "VmHWM")

    rows = [[name, median(ms), percentile(ms, 99)] for name, ms in times.items()]
    print_table(["Approvals", "Median ms", "p99 ms"], rows)
    print_table(
        ["Daemon", "Resident MB"],
        [
            ["none held", before],
            [f"{HELD:,} held", holding],
            [f"peak, after listing them in {listing:.2f} s", peak],
        ],
    )


if __name__ == "__main__":
    main()
