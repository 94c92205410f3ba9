"""The store's own suite, which `cargo test` runs on SQLite, here on PostgreSQL."""

import os
import subprocess

from e2e.support import ROOT
from e2e.team.postgres import Cluster


def test_the_store_suite_passes_on_postgresql(cluster: Cluster) -> None:
    # What `cargo run` sets for xtask would make the build scripts of dependencies run again.
    own = ("CARGO_PKG_", "CARGO_MANIFEST_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    commits = (f"{cluster.server_url}/postgres", "SELECT txid_current()")
    before = int(cluster.sql(*commits))
    subprocess.run(
        ["cargo", "test", "--workspace", "--test", "store", "--", "--test-threads=2"],
        cwd=ROOT,
        env={**env, "HOLDPOINT_TEST_POSTGRES": cluster.socket_url},
        check=True,
    )
    assert int(cluster.sql(*commits)) > before + 100, "the suite ran on another database"
