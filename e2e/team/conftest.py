"""One PostgreSQL cluster for the suite, and a database in it for each test."""

from collections.abc import Iterator

import pytest

from e2e.team.postgres import Cluster, scratch_cluster
from e2e.team.replicas import Team, scratch_team


@pytest.fixture(scope="session")
def shared_cluster() -> Iterator[Cluster]:
    with scratch_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster: Cluster) -> Cluster:
    """Running, even if an earlier test failed while it was stopped."""
    if not shared_cluster.is_running():
        shared_cluster.start()
    return shared_cluster


@pytest.fixture
def team(cluster: Cluster) -> Iterator[Team]:
    with scratch_team(cluster.new_database()) as scratch:
        yield scratch
