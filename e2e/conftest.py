"""Fixtures that every suite shares."""

import shutil
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from e2e.support import BINARY, TOOLS, World, scratch_world


@pytest.fixture
def world() -> Iterator[World]:
    with scratch_world() as scratch:
        yield scratch


@pytest.fixture(scope="session")
def public_binary() -> Iterator[Path]:
    """A copy of holdpoint that every user can run, wherever the checkout is."""
    with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
        Path(folder).chmod(0o755)
        yield Path(shutil.copy(BINARY, Path(folder) / "holdpoint"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A skipped test has shown nothing, so it fails."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
