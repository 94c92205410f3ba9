"""The history page's queries on a log of a million entries, beside the same on a thousand."""

import json
import sqlite3
import statistics
import time
import urllib.request
from contextlib import closing
from typing import Any

from bench.support import print_table
from e2e.api.server import server_url, token
from e2e.support import World, scratch_world

ROUNDS = 5
QUERIES = {
    "the newest page": "/log?limit=50",
    "a page deep in the log": "/log?limit=50&before=500",
    "a search with many matches": "/log?limit=50&text=project",
    "one step of a search with none": "/log?limit=50&text=absent",
    "the chart and the causes": "/log/statistics",
}


def fill_log(world: World, entries: int) -> None:
    """Copies one real entry. The copies break the hash chain, which no query here reads."""
    world.ok("exec", "--", "ls", str(world.project))
    world.ok("stop")
    with closing(sqlite3.connect(world.holdpoint / "state/store.sqlite")) as store, store:
        store.execute(
            "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers LIMIT ?) "
            "INSERT INTO log SELECT n, at, event, verdict, agent, session_id, project, words, "
            "hash, body FROM numbers, (SELECT * FROM log WHERE seq = 1)",
            (entries - 1,),
        )
        store.execute(
            "UPDATE named_values SET value = json_set(value, '$.seq', ?) WHERE name = 'log_newest'",
            (entries,),
        )


def measure(entries: int) -> list[float]:
    with scratch_world() as world:
        fill_log(world, entries)
        headers = {"Authorization": f"Bearer {token(world, 'bench', 'approver')}"}
        url = server_url(world)

        def get(path: str) -> Any:
            with urllib.request.urlopen(urllib.request.Request(url + path, None, headers)) as reply:
                return json.load(reply)

        def milliseconds(path: str, to_the_end: bool = False) -> float:
            started = time.perf_counter()
            page = get(path)
            while to_the_end and page["next"]:
                page = get(f"{path}&before={page['next']}")
            return (time.perf_counter() - started) * 1000

        assert get("/log")["newest"] >= entries
        medians = [
            statistics.median(milliseconds(path) for _ in range(ROUNDS))
            for path in QUERIES.values()
        ]
        return [*medians, milliseconds("/log?text=absent", to_the_end=True)]


names = [*QUERIES, "that search, through the whole log"]
print_table(
    ["History, ms", "1,000 entries", "1,000,000 entries"],
    list(zip(names, measure(1000), measure(1_000_000), strict=True)),
)
