"""Start-up of `holdpoint run` beside plain bubblewrap, and its search beside `find`."""

from contextlib import chdir
from statistics import median

from bench.support import Program, interleaved, print_table
from bench.support.used import grow
from e2e.support import scratch_world

POLICY = '[read]\ndeny = ["**/*.csv", "private/**"]\n\n[write]\ndeny = ["Cargo.lock"]\n'
BUBBLEWRAP = "/usr/bin/bwrap --unshare-user --unshare-pid --ro-bind / / --proc /proc true"
FIND = "/usr/bin/find . -name .env -o -name *.csv"


def main() -> None:
    rows = []
    with scratch_world() as world, chdir(world.project):
        world.set_policy(POLICY)
        for name in [".env", "data.csv", "Cargo.lock"]:
            (world.project / name).touch()
        assert world.run("run", "--", "cat", ".env").returncode == 1
        rivals = {
            "holdpoint run": [Program([world.binary, "run", "--", "true"], world.env)],
            "bubblewrap alone": [Program(BUBBLEWRAP.split(), world.env)],
            "find alone": [Program(FIND.split(), world.env)],
        }
        for start, end, rounds in [(0, 200, 60), (200, 100_000, 15)]:
            grow(world.project, start, end)
            rows.append([f"{end:,}", *map(median, interleaved(rivals, rounds).values())])
    print_table(["Files in the project", *(f"{name}, ms" for name in rivals)], rows)


if __name__ == "__main__":
    main()
