"""One thing to time, and the table of such things at two sizes."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median

from bench.support import print_table

MOST_ROUNDS = 7
# No further round starts after this long.
BUDGET_SECONDS = 0.7

# Does any untimed preparation and the work, and returns the milliseconds that the work took.
Round = Callable[[], float]


@dataclass
class Case:
    name: str
    round: Round
    floor: Round | None = None
    floor_name: str = ""


def stopwatch(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def timed(work: Callable[[], object]) -> Round:
    return lambda: stopwatch(work)


def typical(one_round: Round) -> float:
    deadline, times = time.monotonic() + BUDGET_SECONDS, [one_round()]
    while len(times) < MOST_ROUNDS and time.monotonic() < deadline:
        times.append(one_round())
    return median(times)


def compare(title: str, small: Iterable[Case], large: Iterable[Case]) -> list[str]:
    """Prints the cases' medians, and returns their names."""
    names, rows = [], []
    for few, many in zip(small, large, strict=True):
        times = [typical(few.round), typical(many.round)]
        floor = typical(many.floor) if many.floor else ""
        names.append(few.name)
        rows.append([few.name, *times, floor, many.floor_name])
    print_table([title, "Small, ms", "Large, ms", "Its floor, ms", "The floor"], rows)
    return names
