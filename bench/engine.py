"""The policy engine in process, with the parsing of each command, beside cedar-policy.

HOLDPOINT_CORPUS may name a JSON Lines file of {"input": COMMAND} to time in place of the built-in
commands. The first run builds Cedar, which takes some minutes.
"""

import json
import os
import subprocess
from pathlib import Path
from statistics import median

from bench.hook import COMMANDS
from bench.support import percentile, print_table
from e2e.support import scratch_world

CRATE = Path(__file__).parent / "engine"
RULE_COUNTS = [10, 100, 10_000]


def microseconds(engine: str, rules: int, project: Path, inputs: list[str]) -> list[float]:
    argv = [str(CRATE / "target/release/engine-bench"), engine, str(rules), str(project)]
    done = subprocess.run(
        argv, input=json.dumps(inputs), text=True, stdout=subprocess.PIPE, check=True
    )
    return list(json.loads(done.stdout))


def main() -> None:
    build = ["cargo", "build", "--quiet", "--release", "--target-dir", "target"]
    subprocess.run(build, cwd=CRATE, check=True)
    commands = COMMANDS
    if corpus := os.environ.get("HOLDPOINT_CORPUS"):
        commands = [json.loads(line)["input"] for line in Path(corpus).read_text().splitlines()]
    rows = []
    with scratch_world() as world:
        for rules in RULE_COUNTS:
            ours = microseconds("holdpoint", rules, world.project, commands)
            tool = microseconds("holdpoint-tool", rules, world.project, ["git/task1_status"])
            cedar = median(microseconds("cedar", rules, world.project, commands))
            typical = median(ours)
            worst = percentile(ours, 99)
            rows.append([rules, typical, worst, cedar, cedar / typical, median(tool)])
    print_table(
        ["rules", "median µs", "p99 µs", "Cedar median µs", "times faster", "MCP tool µs"], rows
    )


if __name__ == "__main__":
    main()
