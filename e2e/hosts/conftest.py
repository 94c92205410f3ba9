"""Each test gets a machine of its own."""

from collections.abc import Iterator

import pytest

from e2e.rig import Machine


@pytest.fixture
def machine() -> Iterator[Machine]:
    with Machine() as new:
        yield new
